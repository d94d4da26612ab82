package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"mqttaudit/internal/topic"
)

// MaxExpectations is the most entries under `expect:`.
const MaxExpectations = 1000

// Expectation is data that must keep arriving.
type Expectation struct {
	Filter string   `yaml:"filter"`
	Every  Duration `yaml:"every"`
	// From is the client or bridge that sends it, as a pattern; optional.
	From string `yaml:"from"`
}

func (e Expectation) check() error {
	switch err := topic.Validate(e.Filter); {
	case e.Filter == "":
		return errors.New("this entry under expect has no filter" + quoteHash)
	case err != nil:
		return fmt.Errorf("filter %q: %w", e.Filter, err)
	case topic.Claims(e.Filter), strings.HasPrefix(e.Filter, "$SYS"):
		return fmt.Errorf("filter %q: expect takes the topics that clients publish to, with no $share, $queue or $SYS", e.Filter)
	case time.Duration(e.Every) < time.Second:
		return fmt.Errorf("%q needs the longest pause that is normal, of 1s or more, such as every: 5m", e.Filter)
	}
	return nil
}

// Expected lists the filters under `expect:`.
func (p *Policy) Expected() (filters []string) {
	for _, e := range p.Expect {
		filters = append(filters, e.Filter)
	}
	return filters
}

// IsRequired reports whether a client that matches the entry must be connected.
func (e *ClientEntry) IsRequired() bool {
	byRole := e.Role == Historian || e.Role == Alarm || e.Role == Bridge
	return cmp.Or(e.Required, answerOf(byRole)) == Yes
}

// Requires reports whether a client matches a required entry.
func (p *Policy) Requires(id string) bool {
	e := p.Entry(id)
	return e != nil && e.IsRequired()
}

// Answer is yes or no, or empty if it was left out.
type Answer string

// The answers.
const (
	Yes Answer = "yes"
	No  Answer = "no"
)

func answerOf(yes bool) Answer {
	if yes {
		return Yes
	}
	return No
}

// UnmarshalText reads yes and no as people and spreadsheets write them.
func (a *Answer) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "":
		*a = ""
	case "true", "yes", "y", "on", "1", "x", "required":
		*a = Yes
	case "false", "no", "n", "off", "0", "optional":
		*a = No
	default:
		return fmt.Errorf("%q does not say whether the client is required: use true or false", text)
	}
	return nil
}
