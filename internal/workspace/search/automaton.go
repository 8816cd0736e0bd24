package search

// Package regexp follows every way through an expression anew for each character. This file does that once for
// each situation that occurs, and keeps the outcome in a table. The method is known as a lazy DFA.

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxTableBytes roughly bounds the memory of an automaton. A full table learns no more steps.
const maxTableBytes = 8 << 20

// A stateID is the offset of a state's row in [automaton.table].
type stateID int32

const (
	// unknownStep marks a step that has not been worked out yet.
	unknownStep stateID = -1
	// matchEnded marks a step before which a match has ended.
	matchEnded stateID = -2
	// firstState is that at the start of a line.
	firstState stateID = 0
)

// A step is the reading of one character in a state.
type step struct {
	from      stateID
	character rune
}

// An automaton tells whether lines match a program. It is for one goroutine at a time.
type automaton struct {
	program *syntax.Prog
	// re is the same expression, for lines that need a step which a full table lacks.
	re *regexp.Regexp
	// columnOf gives the ASCII characters that the program cannot tell apart one column of the table. No line has
	// a line feed, so that column is for the end of the line.
	columnOf [utf8.RuneSelf]uint8
	columns  int

	// table has the outcomes of the steps with ASCII characters, and otherSteps has the rest.
	table      []stateID
	otherSteps map[step]stateID
	states     []state
	idOf       map[string]stateID
	usedBytes  int
}

func newAutomaton(program *syntax.Prog, re *regexp.Regexp) *automaton {
	a := &automaton{program: program, re: re, otherSteps: map[step]stateID{}, idOf: map[string]stateID{}}
	columnFor := map[string]uint8{}
	for c := range rune(utf8.RuneSelf) {
		traits := fmt.Appendln(nil, c == '\n', syntax.IsWordChar(c))
		for i := range program.Inst {
			if accepts(&program.Inst[i], c) {
				traits = fmt.Appendln(traits, i)
			}
		}
		if _, isKnown := columnFor[string(traits)]; !isKnown {
			columnFor[string(traits)] = uint8(len(columnFor))
		}
		a.columnOf[c] = columnFor[string(traits)]
	}
	a.columns = len(columnFor)
	a.idFor(state{previous: noCharacter})
	return a
}

// firstEnd returns an offset in a line at which its first match can end, or -1 if there is none. The result means
// nothing once ctx has ended. The line must be UTF-8 without a line feed.
func (a *automaton) firstEnd(ctx context.Context, line []byte) int {
	at := firstState
	for i := 0; ; {
		at, i = a.readKnown(at, line, i)
		c, size := noCharacter, 0
		if i < len(line) {
			c, size = utf8.DecodeRune(line[i:])
		}
		next := a.lookUp(step{at, c})
		if next == unknownStep {
			if a.usedBytes > maxTableBytes || ctx.Err() != nil {
				return a.endByRegexp(ctx, line)
			}
			next = a.learn(step{at, c})
		}
		switch {
		case next == matchEnded:
			return i
		case c == noCharacter:
			return -1
		}
		at, i = next, i+size
	}
}

// endByRegexp is [automaton.firstEnd] without the table.
func (a *automaton) endByRegexp(ctx context.Context, line []byte) int {
	if match := a.re.FindReaderIndex(cancellableReader{ctx, bytes.NewReader(line)}); match != nil {
		return match[1]
	}
	return -1
}

// A cancellableReader ends with its context.
type cancellableReader struct {
	ctx  context.Context
	line *bytes.Reader
}

func (r cancellableReader) ReadRune() (rune, int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return r.line.ReadRune()
}

// readKnown reads on from offset i while the table leads to a state. Nearly all of a search's time is spent here.
func (a *automaton) readKnown(at stateID, line []byte, i int) (stateID, int) {
	table := a.table
	for ; i < len(line) && line[i] < utf8.RuneSelf; i++ {
		next := table[int(at)+int(a.columnOf[line[i]])]
		if next < 0 {
			break
		}
		at = next
	}
	return at, i
}

// cell returns the place of a step in the table, or nil if its character is not ASCII.
func (a *automaton) cell(s step) *stateID {
	switch {
	case s.character == noCharacter:
		s.character = '\n'
	case s.character >= utf8.RuneSelf:
		return nil
	}
	return &a.table[int(s.from)+int(a.columnOf[s.character])]
}

func (a *automaton) lookUp(s step) stateID {
	if cell := a.cell(s); cell != nil {
		return *cell
	}
	if next, isKnown := a.otherSteps[s]; isKnown {
		return next
	}
	return unknownStep
}

// learn works out a step, and keeps its outcome.
func (a *automaton) learn(s step) stateID {
	const bytesPerOtherStep = 32
	from := a.states[int(s.from)/a.columns]
	next := matchEnded
	if to, hasMatched := advance(a.program, from, s.character); !hasMatched {
		next = a.idFor(to)
	}
	if cell := a.cell(s); cell != nil {
		*cell = next
	} else {
		a.otherSteps[s] = next
		a.usedBytes += bytesPerOtherStep
	}
	return next
}

// idFor adds a state to the table if it is new.
func (a *automaton) idFor(s state) stateID {
	const bytesPerState, bytesPerCell, bytesPerInstruction = 100, 4, 8
	key := s.key()
	id, isKnown := a.idOf[key]
	if !isKnown {
		id = stateID(len(a.table))
		a.idOf[key] = id
		a.states = append(a.states, s)
		a.table = append(a.table, slices.Repeat([]stateID{unknownStep}, a.columns)...)
		a.usedBytes += bytesPerState + bytesPerCell*a.columns + bytesPerInstruction*len(s.waiting)
	}
	return id
}
