package gitfs

import (
	"errors"
	"strings"
	"testing"
)

func TestBudget(t *testing.T) {
	_, first := newRepository(t, "sha1")
	_, second := newRepository(t, "sha1")
	index, err := first.index(BudgetSize)
	if err != nil {
		t.Fatal(err)
	}
	b := NewBudget(index.size * 3 / 2)
	for _, repo := range []*Repository{first, second, first} {
		if _, err := b.Index(repo); err != nil || len(b.indexes) != 1 {
			t.Errorf("with room for one index, %d are kept: %v", len(b.indexes), err)
		}
	}
	if err := b.Hold("a", index.size); err != nil {
		t.Errorf("an index did not make way: %v", err)
	}
	_, err = b.Index(first)
	for _, err := range []error{err, b.Hold("b", index.size)} {
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("beyond the budget: %v", err)
		}
	}
	if err := b.Hold("a", 0); err != nil {
		t.Fatal(err)
	}
	b.ForgetIndexes()
	if _, err := b.Index(first); err != nil {
		t.Errorf("after the release: %v", err)
	}
}

// Version 4 spells each name as a change to the one before, so a small file can hold long names.
func TestNamesOfAnIndexCount(t *testing.T) {
	names := make([]string, 1000)
	names[0] = strings.Repeat("a", 256<<10)
	raw := indexOf(4, names)
	if _, err := parseIndex(raw, 20, 1<<20); !errors.Is(err, ErrTooLarge) {
		t.Errorf("an index of %d bytes: %v", len(raw), err)
	}
}
