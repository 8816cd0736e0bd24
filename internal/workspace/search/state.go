package search

// This file runs a compiled expression for one character.

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

// noCharacter stands before and after a line, as [syntax.EmptyOpContext] wants it.
const noCharacter rune = -1

// A state is all that matters of the part of a line that has been read.
type state struct {
	// waiting has the instructions at which the matches that have begun would go on, in order.
	waiting []uint32
	// previous is noCharacter, or a character that is part of a word just if the last one was.
	previous rune
}

// key returns a text that only equal states share.
func (s state) key() string {
	key := []byte{byte(s.previous)}
	for _, pc := range s.waiting {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	return string(key)
}

// advance returns the state after the character c, or reports that a match has ended before it.
func advance(program *syntax.Prog, from state, c rune) (to state, hasMatched bool) {
	to.previous = ' '
	if syntax.IsWordChar(c) {
		to.previous = 'a'
	}
	holding := syntax.EmptyOpContext(from.previous, c)
	isSeen := make([]bool, len(program.Inst))
	// A new match may begin at any place.
	pending := append(slices.Clone(from.waiting), uint32(program.Start))
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if isSeen[pc] {
			continue
		}
		isSeen[pc] = true
		switch instruction := &program.Inst[pc]; instruction.Op {
		case syntax.InstMatch:
			return state{}, true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, instruction.Out, instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, instruction.Out)
		case syntax.InstEmptyWidth:
			if needed := syntax.EmptyOp(instruction.Arg); holding&needed == needed {
				pending = append(pending, instruction.Out)
			}
		default:
			if accepts(instruction, c) {
				to.waiting = append(to.waiting, instruction.Out)
			}
		}
	}
	slices.Sort(to.waiting)
	to.waiting = slices.Compact(to.waiting)
	return to, false
}

// accepts reports whether an instruction reads a character, and takes this one.
func accepts(instruction *syntax.Inst, c rune) bool {
	switch instruction.Op {
	case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
		return instruction.MatchRune(c)
	}
	return false
}
