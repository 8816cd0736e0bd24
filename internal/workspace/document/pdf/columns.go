package pdf

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxSplits bounds how often a part of a page is split again.
	maxSplits = 6
	// maxGutters bounds the places at which a gutter is looked for.
	maxGutters = 40
	// proseWidth is the least width, in ems, of a full line in a column of prose.
	proseWidth = 9
	// minColumnLines is the least height of a column.
	minColumnLines = 3
	// gutterMargin is how far left of the start of a phrase a gutter is looked for, in points.
	gutterMargin = 2
)

// splitColumns divides phrases into blocks in reading order: what is above a pair of columns, each of
// the columns, and what is below. A table stays in one block.
func splitColumns(phrases []phrase, depth int) [][]phrase {
	if len(phrases) == 0 {
		return nil
	}
	if depth == maxSplits {
		return [][]phrase{phrases}
	}
	rows := rowsOf(phrases)
	var best split
	for _, x := range gutters(phrases) {
		for _, s := range splitsAt(rows, x) {
			if s.end-s.start > best.end-best.start && s.isColumns() {
				best = s
			}
		}
	}
	if best.end == 0 {
		return [][]phrase{phrases}
	}
	above, below := slices.Concat(rows[:best.start]...), slices.Concat(rows[best.end:]...)
	first, second := best.left, best.right
	if isRightToLeft(first...) && isRightToLeft(second...) {
		first, second = second, first
	}
	var blocks [][]phrase
	for _, piece := range [][]phrase{above, first, second, below} {
		blocks = append(blocks, splitColumns(piece, depth+1)...)
	}
	return blocks
}

// gutters returns the places just left of where most phrases start.
func gutters(phrases []phrase) []float64 {
	starts := map[float64]int{}
	for _, p := range phrases {
		starts[math.Floor(p.left)-gutterMargin]++
	}
	var places []float64
	for x, count := range starts {
		if count > 1 {
			places = append(places, x)
		}
	}
	slices.SortFunc(places, func(a, b float64) int { return cmp.Or(starts[b]-starts[a], cmp.Compare(a, b)) })
	return places[:min(len(places), maxGutters)]
}

// A split is a run of rows that an upright line divides without touching a phrase.
type split struct {
	start, end  int
	left, right []phrase
}

// splitsAt returns the longest runs of rows that have no phrase across x.
func splitsAt(rows []row, x float64) []split {
	var splits []split
	for start := 0; start < len(rows); start++ {
		end := start
		for end < len(rows) && !rows[end].crosses(x) {
			end++
		}
		if end-start >= minColumnLines {
			splits = append(splits, newSplit(rows, start, end, x))
		}
		start = end
	}
	return splits
}

func (r row) crosses(x float64) bool {
	return slices.ContainsFunc(r, func(p phrase) bool { return p.left < x && p.right > x })
}

// newSplit divides rows[start:end] at x. It leaves out a first or last row that stands apart, such as
// a running head or a page number.
func newSplit(rows []row, start, end int, x float64) split {
	if standApart(rows[start], rows[start+1]) {
		start++
	}
	if standApart(rows[end-2], rows[end-1]) {
		end--
	}
	s := split{start: start, end: end}
	for _, p := range slices.Concat(rows[start:end]...) {
		if p.left < x {
			s.left = append(s.left, p)
		} else {
			s.right = append(s.right, p)
		}
	}
	return s
}

func standApart(upper, lower row) bool {
	const maxLineDistance = 2.5 // in ems
	p, q := upper.widest(), lower.widest()
	return p.baseline-q.baseline > maxLineDistance*min(p.size, q.size)
}

// isColumns tells columns, which are read one after the other, from a table, which is read row by row.
func (s split) isColumns() bool {
	// These are shares of the rows of one side.
	const mostlyProse, partlyProse, mostlyAligned = 0.75, 0.4, 0.8
	left, right := rowsOf(s.left), rowsOf(s.right)
	if min(len(left), len(right)) < minColumnLines {
		return false
	}
	prose := min(proseShare(left), proseShare(right))
	if !s.isDrawnApart() {
		// A table is drawn row by row, but some programs draw columns so too. Only plain prose is split.
		return prose > mostlyProse && min(len(left), len(right)) > minColumnLines+1
	}
	if prose > partlyProse {
		return true
	}
	// The values of a form are also drawn apart from their labels, but on the same lines.
	return areSideBySide(left, right) && max(alignedShare(left, right), alignedShare(right, left)) < mostlyAligned
}

// areSideBySide reports whether two sides have some height in common.
func areSideBySide(left, right []row) bool {
	top := min(left[0][0].baseline, right[0][0].baseline)
	return top > max(left[len(left)-1][0].baseline, right[len(right)-1][0].baseline)
}

// alignedShare returns the share of rows that have about the baseline of one of the others.
func alignedShare(rows, others []row) float64 {
	const tolerance = 0.3 // in ems
	aligned := 0
	for _, r := range rows {
		isLevel := func(other row) bool { return math.Abs(r[0].baseline-other[0].baseline) < tolerance*r[0].size }
		if slices.ContainsFunc(others, isLevel) {
			aligned++
		}
	}
	return float64(aligned) / float64(len(rows))
}

// isDrawnApart reports whether one side is drawn before the other, but for a stray line or two.
func (s split) isDrawnApart() bool {
	type drawn struct {
		order  int
		isLeft bool
	}
	var all []drawn
	for i, p := range slices.Concat(s.left, s.right) {
		all = append(all, drawn{p.order, i < len(s.left)})
	}
	slices.SortStableFunc(all, func(a, b drawn) int { return a.order - b.order })
	changes := 0
	for i := 1; i < len(all); i++ {
		if all[i].isLeft != all[i-1].isLeft {
			changes++
		}
	}
	const rowsPerChange, maxChanges = 10, 4
	return changes <= min(1+(s.end-s.start)/rowsPerChange, maxChanges)
}

// proseShare returns the share of rows that start with a full line of prose: a wide cell, about as wide
// as most.
func proseShare(rows []row) float64 {
	var widths []float64
	for _, r := range rows {
		first := r.cells(cellGap)[0]
		if first.width() > proseWidth*first.size {
			widths = append(widths, first.width())
		}
	}
	slices.Sort(widths)
	// A full line has this share of the upper quartile of the widths.
	const fullShare = 0.8
	full := 0
	for _, width := range widths {
		if width > fullShare*widths[len(widths)*3/4] {
			full++
		}
	}
	return float64(full) / float64(len(rows))
}
