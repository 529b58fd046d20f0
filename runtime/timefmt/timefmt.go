// Package timefmt writes times as results show them, and reads spans of time as people type them.
package timefmt

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

const (
	// lastSecond is the end of the year 9999, beyond which a time has no RFC 3339 form.
	lastSecond    = 253402300799
	maxSpanLength = 40
	day           = 24 * time.Hour
)

// Format writes a time in UTC, with milliseconds.
func Format(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// FormatUnix writes a time that is in Unix seconds, or returns nil for 0.
func FormatUnix(seconds uint64) *string {
	if seconds == 0 {
		return nil
	}
	return new(Format(time.Unix(int64(min(seconds, lastSecond)), 0)))
}

// ParseSpan reads a positive span such as 90m, 7d or 1d12h.
func ParseSpan(text string) (span time.Duration, ok bool) {
	if len(text) > maxSpanLength {
		return 0, false
	}
	if days, rest, found := strings.Cut(text, "d"); found {
		count, err := strconv.ParseUint(days, 10, 16)
		if err != nil {
			return 0, false
		}
		span, text = time.Duration(count)*day, cmp.Or(rest, "0")
	}
	rest, err := time.ParseDuration(text)
	// A sum that overflows is negative.
	if err != nil || rest < 0 || span+rest <= 0 {
		return 0, false
	}
	return span + rest, true
}
