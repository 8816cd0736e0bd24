package audit

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

// A Transcript is the file with one command, its output and its exit code. A nil one records nothing.
type Transcript struct {
	call Call
	file *os.File
	sum  hash.Hash
	// out writes to both file and sum. It keeps its first error for Flush to report.
	out *bufio.Writer
}

// Transcribe creates a transcript, and writes the command to it. After an error, the command must not run.
func (c Call) Transcribe(command string) (*Transcript, error) {
	if c.log == nil {
		return nil, nil
	}
	c.log.mu.Lock()
	c.log.transcripts++
	name := fmt.Sprintf("%s_%03d.log", c.log.prefix, c.log.transcripts)
	c.log.mu.Unlock()
	f, err := createPrivate(name)
	if err != nil {
		return nil, explainRefusal(err)
	}
	t := &Transcript{call: c, file: f, sum: sha256.New()}
	t.out = bufio.NewWriter(io.MultiWriter(f, t.sum))
	prompt := "$ "
	for line := range strings.SplitSeq(c.log.Blank.String(command), "\n") {
		t.writeLine(prompt + escapeControls(line))
		prompt = "> "
	}
	if err := t.out.Flush(); err != nil {
		return nil, explainRefusal(errors.Join(err, f.Close()))
	}
	return t, nil
}

// escapeControls spells out, as in Go, each character that could end a line or control a terminal.
func escapeControls(line string) string {
	var b strings.Builder
	for _, r := range line {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Name returns the file's name, without its folder.
func (t *Transcript) Name() string {
	if t == nil {
		return ""
	}
	return filepath.Base(t.file.Name())
}

// Finish writes the command's output and exit code, closes the file, and records its hash in the
// log. The lines of both streams come without their line ends.
func (t *Transcript) Finish(stdout, stderr iter.Seq[string], exitCode int) error {
	if t == nil {
		return nil
	}
	t.writeStream("stdout", stdout)
	t.writeStream("stderr", stderr)
	t.writeLine(fmt.Sprintf("--- exit code: %d ---", exitCode))
	flushErr := t.out.Flush()
	if err := errors.Join(flushErr, t.file.Close()); err != nil {
		return err
	}
	return t.call.log.write(record{Event: eventOutput, Call: t.call.number, Tool: t.call.tool}, []Field{
		{"exit_code", strconv.Itoa(exitCode)},
		{"file", t.Name()},
		{"sha256", fmt.Sprintf("%x", t.sum.Sum(nil))},
	})
}

func (t *Transcript) writeStream(name string, lines iter.Seq[string]) {
	t.writeLine("--- " + name + " ---")
	for line := range lines {
		line = escapeControls(t.call.log.Blank.String(line))
		// A backslash keeps output from passing for a heading or a command.
		if strings.HasPrefix(line, "---") || strings.HasPrefix(line, "$ ") || strings.HasPrefix(line, `\`) {
			line = `\` + line
		}
		t.writeLine(line)
	}
}

func (t *Transcript) writeLine(line string) { _, _ = t.out.WriteString(line + "\n") }
