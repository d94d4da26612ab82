package policy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/show"
)

// List is a list of strings that may be written as a single one.
type List []string

// Duration is a length of time that also accepts d and w. It serves as a flag too.
type Duration time.Duration

const maxDuration = 100 * 365 * 24 * time.Hour

var durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+) *`)

var durationUnits = map[string]time.Duration{
	"ms": time.Millisecond, "s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
}

// Set reads a duration such as 90s, 1h30m, 7d or "2 weeks".
func (d *Duration) Set(text string) error {
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "0" {
		*d = 0
		return nil
	}
	var total float64
	for {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return fmt.Errorf("%q is not a duration: give a number and a unit, such as 90s, 15m, 24h, 7d or 2w", text)
		}
		unit, known := durationUnits[part[2]]
		if !known {
			unit, known = durationUnits[strings.TrimSuffix(part[2], "s")]
		}
		number, _ := strconv.ParseFloat(part[1], 64)
		total += number * float64(unit)
		if !known || total > float64(maxDuration) {
			return fmt.Errorf("%q is not a duration: the units are ms, s, m, h, d and w, and the most is 100 years", text)
		}
		rest = rest[len(part[0]):]
		if rest == "" || rest == "0" {
			*d = Duration(total)
			return nil
		}
	}
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error { return d.Set(string(text)) }

func (d Duration) String() string { return show.Duration(time.Duration(d)) }

// Flag writes it as a flag's value, rounded up to a second.
func (d Duration) Flag() string {
	return (time.Duration(d) + time.Second - 1).Truncate(time.Second).String()
}

// Type names the value in a flag's help.
func (Duration) Type() string { return "duration" }

// Date is a day, at midnight UTC.
type Date time.Time

var (
	dateSeparators = regexp.MustCompile(`[-/.,\s]+`)
	timeOfDay      = regexp.MustCompile(`(?i)[T ]+\d{1,2}:\d\d.*$`)
)

// UnmarshalText reads a date in any common spelling that has only one meaning.
func (d *Date) UnmarshalText(text []byte) error {
	day := timeOfDay.ReplaceAllString(strings.TrimSpace(string(text)), "")
	layouts := []string{"2006 1 2", "20060102", "2 1 2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	if !strings.Contains(day, ".") { // nobody writes the month first with dots
		layouts = append(layouts, "1 2 2006")
	}
	var found time.Time
	for _, layout := range layouts {
		t, err := time.Parse(layout, dateSeparators.ReplaceAllString(day, " "))
		if err != nil {
			continue
		}
		if !found.IsZero() && !t.Equal(found) {
			return fmt.Errorf("%q could be %s or %s: write it in that form", text, found.Format(time.DateOnly), t.Format(time.DateOnly))
		}
		found = t
	}
	if found.IsZero() && day != "" {
		return fmt.Errorf("%q is not a date: write it as 2099-06-30", text)
	}
	*d = Date(found)
	return nil
}
