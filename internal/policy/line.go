package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Line writes the entry as one line of a policy, without its dash.
func (e *ClientEntry) Line() string { return flow(e.fields(brief)) }

// Line writes the entry as one line of a policy, without its dash.
func (e *WildcardEntry) Line() string { return flow(e.fields(brief)) }

func flow(fields []string) string { return "{" + strings.Join(fields, ", ") + "}" }

func (e *ClientEntry) fields(quote func(string) string) []string {
	return given(
		"id", quote(e.ID), "username", quote(e.Username), "address", quote(e.Address.String()),
		"role", string(e.Role), "owner", quote(e.Owner), "required", map[Answer]string{Yes: "true", No: "false"}[e.Required],
	)
}

func (e *WildcardEntry) fields(quote func(string) string) []string {
	fields := given(
		"client", quote(e.Client), "username", quote(e.Username), "filter", strconv.Quote(e.Filter),
		"owner", quote(e.Owner), "purpose", quote(e.Purpose),
	)
	if e.MaxRate > 0 {
		fields = append(fields, "max_rate: "+strconv.FormatFloat(e.MaxRate, 'f', -1, 64))
	}
	if expires := time.Time(e.Expires); !expires.IsZero() {
		fields = append(fields, "expires: "+expires.Format(time.DateOnly))
	}
	return fields
}

// given pairs up keys and values, and leaves out the empty ones.
func given(keysAndValues ...string) (fields []string) {
	for pair := range slices.Chunk(keysAndValues, 2) {
		if pair[1] != "" && pair[1] != `""` {
			fields = append(fields, fmt.Sprintf("%s: %s", pair[0], pair[1]))
		}
	}
	return fields
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z][\w.-]*( \w[\w.-]*)*$`)
	yamlWord  = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// brief quotes a value only if YAML could misread it.
func brief(value string) string {
	if plainText.MatchString(value) && !yamlWord.MatchString(value) {
		return value
	}
	return strconv.Quote(value)
}
