package numfmt

import (
	"fmt"
	"math"
	"strings"
	"time"
)

const day = 24 * time.Hour

// A Calendar says how a file counts days.
type Calendar int

const (
	// From1900 is Excel's usual calendar. Day 1 is 1 January 1900, and it has a 29 February 1900,
	// which did not exist.
	From1900 Calendar = iota
	// From1899 is LibreOffice's. It lacks that day, and agrees with From1900 from March 1900 on.
	From1899
	// From1904 is that of old Macs. Day 0 is 1 January 1904.
	From1904
)

// ApplyToISO returns a date that is stored as text in the same form as one that is stored as a number.
func (f Format) ApplyToISO(stored string) string {
	date, clock, hasBoth := strings.Cut(strings.TrimSuffix(stored, "Z"), "T")
	if whole, fraction, _ := strings.Cut(clock, "."); strings.Trim(fraction, "0") == "" {
		clock = whole
	}
	switch {
	case !hasBoth:
		return date
	case clock == "00:00:00" && !f.hasTime:
		return date
	}
	return strings.TrimSpace(date + " " + clock)
}

// milliseconds returns a number of days in milliseconds, and in whole seconds unless the format has fractions.
func (f Format) milliseconds(days float64) int64 {
	if f.hasMilliseconds {
		return int64(math.Round(days * float64(day.Milliseconds())))
	}
	return int64(math.Round(days*day.Seconds())) * 1000
}

// clock returns a number of days as hours, minutes and seconds, such as 36:00:00.
func (f Format) clock(days float64) string {
	total := f.milliseconds(math.Abs(days))
	text := fmt.Sprintf("%02d:%02d:%02d", total/3_600_000, total/60_000%60, total/1000%60)
	if f.hasMilliseconds {
		text += fmt.Sprintf(".%03d", total%1000)
	}
	if days < 0 {
		return "-" + text
	}
	return text
}

// dateTime returns a number of days since the calendar's start as an ISO date, a time, or both.
func (f Format) dateTime(days float64, calendar Calendar) string {
	// The calendar from 1900 counts a 29 February that the year did not have.
	const daysInYear, falseLeapDay = 366, 60
	// A small number in a time's format is a sum of times, not a day of the first year.
	if !f.hasDate && math.Abs(days) < daysInYear {
		return f.clock(days)
	}
	start := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case calendar == From1904:
		start = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	case days >= 0 && days < 1:
		return f.clock(days)
	case calendar == From1900 && days >= 1 && days < falseLeapDay:
		start = start.Add(day)
	}
	elapsed := f.milliseconds(days)
	moment := time.UnixMilli(start.UnixMilli() + elapsed).UTC()
	switch {
	case f.hasMilliseconds:
		return moment.Format(time.DateTime + ".000")
	case f.hasTime, elapsed%day.Milliseconds() != 0:
		return moment.Format(time.DateTime)
	}
	return moment.Format(time.DateOnly)
}
