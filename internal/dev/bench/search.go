//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A query is a call of the tool grep or glob. Its exported fields are the arguments.
type query struct {
	Pattern    string `json:"pattern"`
	Literal    bool   `json:"literal,omitempty"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Output     string `json:"output,omitempty"`

	tool string
	// ripgrepFlags make ripgrep do the same search.
	ripgrepFlags []string
}

// queries each have few enough hits to be answered in full. One that matches more lines asks for their counts.
var queries = []query{
	{tool: "grep", Pattern: "ErrShortWrite", Literal: true, ripgrepFlags: []string{"-n", "-F"}},
	{tool: "grep", Pattern: `func \(\w+ \*\w+\) ReadFrom\(`, ripgrepFlags: []string{"-n"}},
	{tool: "grep", Pattern: "quicksort", IgnoreCase: true, ripgrepFlags: []string{"-n", "-i"}},
	{tool: "grep", Pattern: `\w+\s\d{6,}\s\w+`, Output: "count", ripgrepFlags: []string{"-c"}},
	{tool: "glob", Pattern: "**/*_windows.go", ripgrepFlags: []string{"--files", "-g"}},
}

// search measures the file tools on the source of Go's standard library, against ripgrep.
func (b *bench) search(ctx context.Context) (*table, error) {
	source, err := goSource(ctx)
	if err != nil {
		return nil, err
	}
	session, err := b.open(ctx, b.termjail("termjail", source, "--read-only", "--tools", "files"))
	if err != nil {
		return nil, err
	}
	defer session.close()
	all := &table{columns: timeColumns}
	for _, q := range queries {
		t, err := b.compareQuery(ctx, session, q)
		if err != nil {
			return nil, err
		}
		all.title = t.title
		all.rows = append(all.rows, t.rows...)
	}
	return all, nil
}

// compareQuery times one query, and fails unless ripgrep and termjail find the same lines.
func (b *bench) compareQuery(ctx context.Context, s *session, q query) (*table, error) {
	const rounds = 41
	var theirHits, ourHits []string
	runRipgrep := func() (time.Duration, error) {
		args := slices.Concat([]string{"--hidden", "--no-require-git"}, q.ripgrepFlags, []string{q.Pattern})
		cmd := b.command(ctx, b.dir, "rg", args...)
		cmd.Dir = s.workspace
		began := time.Now()
		output, err := cmd.Output()
		took := time.Since(began)
		theirHits = hitsIn(string(output))
		return took, err
	}
	runTool := func() (time.Duration, error) {
		text, took, err := s.call(ctx, q.tool, q)
		ourHits = hitsIn(text)
		return took, err
	}
	t, err := b.compare(ctx, "Searching the source of Go's standard library", rounds, []*subject{
		{name: "ripgrep", mustSucceed: true, runOnce: runRipgrep},
		{name: fmt.Sprintf("%s `%s`", q.tool, q.Pattern), mustSucceed: true, runOnce: runTool},
	})
	if err != nil {
		return nil, err
	}
	if !slices.Equal(ourHits, theirHits) {
		return nil, fmt.Errorf("for %s termjail finds %q, and ripgrep %q", q.Pattern, ourHits, theirHits)
	}
	t.rows[1].name += fmt.Sprintf(", the same %d hits", len(ourHits))
	return t, nil
}

// hitsIn returns the PATH:LINE, PATH:COUNT or PATH of each hit in a search's output, sorted.
func hitsIn(output string) (hits []string) {
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "[") {
			continue // a note from termjail
		}
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		hits = append(hits, strings.Join(fields[:min(len(fields), 2)], ":"))
	}
	slices.Sort(hits)
	return hits
}
