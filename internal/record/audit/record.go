package audit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

const (
	formatVersion = 1
	timeLayout    = "2006-01-02T15:04:05.000Z"

	// maxValueLength and maxNameLength bound what is recorded of a field, in bytes.
	maxValueLength = 8 << 10
	maxNameLength  = 80

	// hashStart and hashEnd surround the hash at the end of a line of the chain.
	hashStart = `,"hash":"`
	hashEnd   = `"}`
)

// These are the events that a record can have.
const (
	eventStart   = "START"   // the log was opened
	eventTool    = "TOOL"    // a call began
	eventOutput  = "OUTPUT"  // a command's transcript is complete
	eventResult  = "RESULT"  // a call ended
	eventConnect = "CONNECT" // the proxy gave a verdict
	eventHeld    = "HELD"    // a change to protected files waits for the user
	eventAnswer  = "ANSWER"  // the user has answered a question
	eventUse     = "USE"     // a command has used a credential, or was refused one
	eventEnd     = "END"     // the log was closed
)

// A Field is an argument of a call, or a part of its result.
type Field struct{ Name, Value string }

// A record is one event, as the chain has it.
type record struct {
	Version int    `json:"version"`
	Time    string `json:"time"`
	Event   string `json:"event"`
	// Call is the number of the call that the event belongs to, or zero.
	Call    int               `json:"call,omitempty"`
	Tool    string            `json:"tool,omitempty"`
	Outcome string            `json:"outcome,omitempty"`
	Fields  map[string]string `json:"fields,omitempty"`
	// Line is the hash of the event's line in the session log.
	Line string `json:"line"`
	// Previous is the hash of the record before. In the first record, it is the hash of the files' prefix.
	Previous string `json:"previous"`
}

// sessionLine returns the record's line in the session log, without a line end. Fields are given
// apart, since they keep their order there.
func (r record) sessionLine(fields []Field) string {
	line := "[" + r.Time + "] " + r.Event
	if r.Call != 0 {
		line = strings.TrimSpace(line + " " + quoteName(r.Tool) + " " + r.Outcome)
	}
	for _, f := range fields {
		value := f.Value
		// A call's arguments come from the model, and are always quoted.
		if r.Event == eventTool || !isNumberOrBool(value) {
			value = strconv.Quote(value)
		}
		line += " " + quoteName(f.Name) + "=" + value
	}
	if r.Call != 0 {
		line += " #" + strconv.Itoa(r.Call)
	}
	return line
}

// chainLine returns the record's line in the chain, without a line end, and its hash. The hash is
// the last member of the JSON object, and covers the bytes before it.
func (r record) chainLine() (line, hash string) {
	object, _ := json.Marshal(r) // it holds only text and numbers
	hashed := object[:len(object)-len("}")]
	hash = digest(hashed)
	return string(hashed) + hashStart + hash + hashEnd, hash
}

// truncateValue cuts a very long value, and adds its length and hash.
func truncateValue(value string) string {
	if len(value) <= maxValueLength {
		return value
	}
	start := strings.ToValidUTF8(value[:maxValueLength], "")
	return fmt.Sprintf("%s… (%d bytes, sha256 %s)", start, len(value), digest([]byte(value)))
}

// quoteName quotes the name of a tool or a field, if it could otherwise pass for other parts of a line.
func quoteName(name string) string {
	needsQuotes := func(r rune) bool { return r <= ' ' || r > '~' || r == '=' || r == '"' }
	if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, needsQuotes) {
		return fmt.Sprintf("%.*q", maxNameLength, name)
	}
	return name
}

func isNumberOrBool(value string) bool {
	_, err := strconv.Atoi(value)
	return err == nil || value == "true" || value == "false"
}

// digest returns the SHA-256 of data, in hexadecimal.
func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
