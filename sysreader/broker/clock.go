package broker

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	clockPattern = `(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d))?`
	zonePattern  = `(?:[.,]\d+)?(?: ?(?P<half>[AP]M))?(?: ?(?P<zone>Z|[A-Z]{3,4}|[+-]\d\d:?\d\d)\b)?`
	monthPattern = `(?P<m>\pL[\pL\pM]{2,}|\d\d?[月월])\.?`
	atPattern    = `(?:T|[-_,:@ ]+)`
)

// dateForms has the orders in which a date is written. In the one with a and b, either may be the day.
var dateForms = []*regexp.Regexp{
	regexp.MustCompile(`(?P<Y>20\d\d)[-/.]?(?P<m>[01]\d)[-/.]?(?P<d>[0-3]\d)` + atPattern + clockPattern + zonePattern),
	regexp.MustCompile(`\b(?P<Y>20\d\d)[-/.]?(?P<m>[01]\d)[-/.]?(?P<d>[0-3]\d)[-_T ]?(?P<H>\d\d)[-.]?(?P<M>\d\d)[-.]?(?P<S>\d\d)` + zonePattern + `\b`),
	regexp.MustCompile(`\b(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<Y>20\d\d)` + atPattern + clockPattern + zonePattern),
	regexp.MustCompile(`\b(?P<a>\d\d?)[-/](?P<b>\d\d?)[-/](?P<Y>20\d\d)` + atPattern + clockPattern + zonePattern),
	regexp.MustCompile(`\b(?P<d>\d\d?)[-/ ]` + monthPattern + `(?:[-/ ](?P<Y>20\d\d))?` + atPattern + clockPattern + zonePattern),
	regexp.MustCompile(monthPattern + ` +(?P<d>\d\d?),?(?: (?P<Y>20\d\d))?` + atPattern + clockPattern + zonePattern + `(?: (?P<Y>20\d\d)\b)?`),
}

// epochForm is seconds since 1970, or thousandths, millionths or billionths of them.
var epochForm = regexp.MustCompile(`\b[12]\d{9}(?:\d{3}){0,3}\b`)

// monthNames has how each month starts, in the languages of Europe that agree on it.
var monthNames = [12]string{
	"jan ene gen sty led oca tammi янв", "feb fév fev lut úno şub helmi фев", "mar mär mrt már bře maalis мар",
	"apr avr abr ápr kwi dub nis huhti апр", "may mai mei mag maj máj kvě touko мая май", "jun juin giu jún cze čen haz kesä июн",
	"jul juil lug júl čec tem heinä июл", "aug aoû ago sie srp ağu elo авг", "sep set sze wrz zář eyl syys сен",
	"oct okt ott out paź říj eki loka окт", "nov kas marras ноя", "dec dez déc des dic gru pro ara joulu дек",
}

// monthOf takes a number or a name, and gives 0 for one that it does not know.
func monthOf(name string) (month int) {
	if number, err := strconv.Atoi(strings.TrimRight(name, "月월")); err == nil {
		return number
	}
	name = strings.ToLower(name)
	longest := 0
	for i, starts := range monthNames {
		for start := range strings.FieldsSeq(starts) {
			if len(start) > longest && strings.HasPrefix(name, start) {
				month, longest = i+1, len(start)
			}
		}
	}
	return month
}

// Clock reads one log's timestamps, to the second. One without a zone, or with only its name, is local time.
type Clock struct {
	Latest time.Time // no line is much later; it supplies a missing year
	// last is the latest text up to the end of its seconds, as most lines repeat that.
	last string
	at   time.Time
}

// Find returns the time that is written somewhere in a text, or the zero time.
func (c *Clock) Find(text string) time.Time {
	if c.last != "" && strings.HasPrefix(text, c.last) {
		return c.at
	}
	if d := c.findDate(text); !d.at.IsZero() {
		if d.secondsEnd > 0 {
			c.last, c.at = strings.Clone(text[:d.secondsEnd]), d.at
		}
		return d.at
	}
	longest := "" // a shorter one may be the time since the machine started
	for _, digits := range epochForm.FindAllString(text, -1) {
		if len(digits) > len(longest) {
			longest = digits
		}
	}
	return epochTime(longest[:min(len(longest), epochDigits)])
}

const epochDigits = 10

func epochTime(digits string) time.Time {
	seconds, err := strconv.ParseUint(digits, 10, 33)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0)
}

// date is a date and time in a text.
type date struct {
	at                     time.Time
	start, secondsEnd, end int
}

func (c *Clock) findDate(text string) date {
	for _, form := range dateForms {
		m := form.FindStringSubmatchIndex(text)
		if m == nil {
			continue
		}
		parts := map[string]string{}
		for i, name := range form.SubexpNames() {
			if m[2*i] >= 0 {
				parts[name] = text[m[2*i]:m[2*i+1]]
			}
		}
		if at := c.timeOf(parts); !at.IsZero() {
			return date{at: at, start: m[0], secondsEnd: m[2*form.SubexpIndex("S")+1], end: m[1]}
		}
	}
	return date{}
}

// timeOf takes the groups of a date's form. It does not guess which of two numbers is the day.
func (c *Clock) timeOf(parts map[string]string) time.Time {
	number := func(name string) int {
		n, _ := strconv.Atoi(parts[name])
		return n
	}
	month, day, hour := monthOf(parts["m"]), number("d"), number("H")
	if a, b := number("a"), number("b"); max(a, b) > 12 || a == b && a > 0 {
		month, day = min(a, b), max(a, b)
	}
	switch parts["half"] {
	case "AM":
		hour %= 12
	case "PM":
		hour = hour%12 + 12
	}
	if month < 1 || month > 12 || day < 1 || day > 31 || hour > 23 || number("M") > 59 || number("S") > 60 {
		return time.Time{}
	}
	in := func(year int) time.Time {
		return time.Date(year, time.Month(month), day, hour, number("M"), number("S"), 0, zoneOf(parts["zone"]))
	}
	if year := number("Y"); year != 0 {
		return in(year)
	}
	if at := in(c.Latest.Year()); at.Sub(c.Latest) <= 48*time.Hour {
		return at
	}
	return in(c.Latest.Year() - 1)
}

func zoneOf(zone string) *time.Location {
	if zone == "Z" || zone == "UTC" || zone == "GMT" {
		return time.UTC
	}
	if t, err := time.Parse("-0700", strings.Replace(zone, ":", "", 1)); err == nil {
		_, offset := t.Zone()
		return time.FixedZone("", offset)
	}
	return time.Local
}
