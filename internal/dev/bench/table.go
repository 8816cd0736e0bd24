//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const megabyte = 1_000_000

// timeColumns are the columns of a table from bench.compare.
var timeColumns = []string{"Measured", "Ratio"}

// A table holds the results of one measurement.
type table struct {
	title string
	// columns has the headings, less that of the first column, which holds the rows' names.
	columns  []string
	rows     []row
	failures []string
}

// A row may have fewer cells than its table has columns.
type row struct {
	name  string
	cells []string
}

func (t *table) addRow(name string, cells ...string) { t.rows = append(t.rows, row{name, cells}) }

// addSubject adds a subject's median time and its ratio to the baseline's, or else its failure.
func (t *table) addSubject(s, baseline *subject) {
	if s.err != nil {
		t.addFailure(s.name, s.err)
		return
	}
	ratio := ""
	if baseline.median() > 0 {
		ratio = formatRatio(s.median(), baseline.median())
	}
	t.addRow(s.name, formatTime(s.median()), ratio)
}

func (t *table) addFailure(name string, err error) {
	onOneLine := strings.Join(strings.Fields(err.Error()), " ")
	t.failures = append(t.failures, fmt.Sprintf("No figure for %s: %.120s", name, onOneLine))
}

func formatTime(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

func formatRatio(d, baseline time.Duration) string {
	return fmt.Sprintf("%.2f×", float64(d)/float64(baseline))
}

func formatSize(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/megabyte) }

// print writes the table as Markdown, lined up for a terminal.
func (t *table) print(w io.Writer) {
	fmt.Fprintf(w, "\n%s\n\n", t.title)
	heading := []row{{"", t.columns}, {"-", slices.Repeat([]string{"-"}, len(t.columns))}}
	aligned := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	for _, r := range slices.Concat(heading, t.rows) {
		cells := make([]string, len(t.columns))
		copy(cells, r.cells)
		fmt.Fprintf(aligned, "| %s\t| %s\t|\n", r.name, strings.Join(cells, "\t| "))
	}
	_ = aligned.Flush() // there is nowhere to report a failure to print
	for _, failure := range t.failures {
		fmt.Fprintf(w, "\n%s\n", failure)
	}
}
