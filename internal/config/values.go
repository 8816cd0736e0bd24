package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/termjail/termjail/internal/hostenv/mirrors"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// unlimited is how the user turns a limit off. The parsers return zero for it.
const unlimited = "-1"

// A value is what the user gave to a setting: its single value, or one item of its list.
type value struct {
	setting *setting
	text    string
	// origin names the flag, the variable or the line of the config file, for messages.
	origin string
	// dir is the folder that a relative path starts from. "" is the current folder.
	dir string
}

// isGiven is false for the zero value.
func (v value) isGiven() bool { return v.setting != nil }

// addTo appends v to a list. It returns an error, always nil, to suit the table of settings.
func (v value) addTo(list *[]value) error {
	*list = append(*list, v)
	return nil
}

// storeIn is like addTo, for a setting that has a single value.
func (v value) storeIn(single *value) error {
	*single = v
	return nil
}

// parseInto stores what parse makes of a value.
func parseInto[T any](field *T, v value, parse func(string) (T, error)) (err error) {
	*field, err = parse(v.text)
	return err
}

// wrap puts the value and its origin before an error's text.
func (v value) wrap(err error) error { return &valueError{value: v, cause: err} }

// shown returns the value's text for a message.
func (v value) shown() string {
	// Each of these may hold a secret, if only by mistake.
	name, _, hasValue := strings.Cut(v.text, "=")
	switch v.setting.name {
	case "env":
		if hasValue {
			return name + "=…"
		}
	case "credential":
		if hasValue {
			return name + "=…"
		}
		return "…"
	case "git-remote", "git-push":
		return mirrors.WithoutSecrets(v.text)
	}
	return v.text
}

// A valueError says what is wrong with one value.
type valueError struct {
	value value
	cause error
}

func (e *valueError) Error() string {
	return fmt.Sprintf("%s %s: %v", e.value.origin, quoted(e.value.shown()), e.cause)
}

func (e *valueError) Unwrap() error { return e.cause }

// errorf is like [fmt.Errorf], and then wrap.
func (v value) errorf(format string, args ...any) error { return v.wrap(fmt.Errorf(format, args...)) }

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, errors.New("give true or false")
}

// parseLimit reads a positive number followed by one of the units, and returns their product. It returns
// zero for no limit.
func parseLimit(text string, units map[string]float64) (limit int64, ok bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if strings.TrimSuffix(text, ".0") == unlimited {
		return 0, true
	}
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	unit := units[text[len(digits):]] // an unknown unit is zero, which makes the product too small
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	product := math.Round(number * unit)
	if err != nil || math.IsNaN(product) || product < 1 || product >= math.MaxInt64 {
		return 0, false
	}
	return int64(product), true
}

// parseSeconds reads a time limit, in which a bare number counts seconds.
func parseSeconds(text string) (time.Duration, error) {
	n, ok := parseLimit(text, map[string]float64{
		"":   float64(time.Second),
		"ms": float64(time.Millisecond),
		"s":  float64(time.Second),
		"m":  float64(time.Minute),
		"h":  float64(time.Hour),
	})
	if !ok {
		return 0, errors.New("give a number of seconds above 0, or -1 for no limit")
	}
	return time.Duration(n), nil
}

// sizeUnits returns the bytes in each unit of size, such as "m", "mb" and "mib", which are all powers of
// 1024. A number without a unit counts bareUnit bytes.
func sizeUnits(bareUnit float64) map[string]float64 {
	units := map[string]float64{"": bareUnit, "b": 1}
	for i, letter := range []string{"k", "m", "g", "t"} {
		for _, suffix := range []string{"", "b", "i", "ib"} {
			units[letter+suffix] = math.Pow(1024, float64(i+1))
		}
	}
	return units
}

// parseMiB reads a limit on size, in which a bare number counts MiB. It returns bytes.
func parseMiB(text string) (int64, error) {
	n, ok := parseLimit(text, sizeUnits(mebibyte))
	if !ok {
		return 0, errors.New("give a number of MiB above 0, or -1 for no limit")
	}
	return n, nil
}

// parseSize reads a limit on size, in which a bare number counts bytes. It refuses less than a MiB, which
// is too little for anything, and most likely means that the unit was forgotten.
func parseSize(text string) (int64, error) {
	n, ok := parseLimit(text, sizeUnits(1))
	isTooSmall := n != 0 && n < mebibyte
	if !ok || isTooSmall {
		return 0, errors.New("give a size of at least 1M, like 512M or 4G, or -1 for no limit")
	}
	return n, nil
}

// parseCount reads a limit that is a whole number. It may end in ".0".
func parseCount(text string) (int, error) {
	text = strings.TrimSuffix(strings.TrimSpace(text), ".0")
	if text == unlimited {
		return 0, nil
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return 0, errors.New("give a whole number above 0, or -1 for no limit")
	}
	return int(n), nil
}

// splitWords splits a list of names at commas and at white space.
func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// addNames adds the names in text to list. Each must be a known one.
func addNames[T ~string](list *[]T, text string, known []T) error {
	for _, word := range splitWords(text) {
		name, err := oneOf(word, known)
		if err != nil {
			return err
		}
		*list = appendNew(*list, name)
	}
	return nil
}

// oneOf returns the known name that text is, or else an error that lists them. text may have any letter case, and a
// dash for an underscore.
func oneOf[T ~string](text string, known []T) (T, error) {
	name := T(strings.ToLower(strings.TrimSpace(text)))
	for _, spelling := range []T{name, T(strings.ReplaceAll(string(name), "-", "_"))} {
		if slices.Contains(known, spelling) {
			return spelling, nil
		}
	}
	choices := withoutBackquotes(codeList(known))
	if near := Nearest(name, known); near != "" {
		return "", fmt.Errorf("did you mean %s? The choices are: %s", near, choices)
	}
	return "", fmt.Errorf("the choices are: %s", choices)
}
