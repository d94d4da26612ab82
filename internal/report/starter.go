package report

import (
	"fmt"
	"strconv"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// Setting is a policy key and its values.
type Setting struct {
	Key    string
	Values []string
}

// Starter writes a policy from what an audit found. Clients and wildcards are
// commented out: being there today must not make the forgotten laptop known.
func Starter(r *model.Result, settings []Setting) []byte {
	var b strings.Builder
	comment := func(text string) {
		for _, line := range wrap(show.Text(text), 98) {
			b.WriteString("# " + line + "\n")
		}
	}
	comment("mqttaudit policy, started from what was on the broker on " + r.End.Format("2006-01-02") + ". " +
		"An entry counts only once you have confirmed it by removing the # before its lines.")
	b.WriteString("\n# site: Plant A\n")
	for _, s := range settings {
		var quoted []string
		for _, value := range s.Values {
			if value != "" {
				quoted = append(quoted, strconv.Quote(value))
			}
		}
		if len(quoted) == 1 && s.Key != "branches" {
			fmt.Fprintf(&b, "%s: %s\n", s.Key, quoted[0])
		} else if len(quoted) > 0 {
			fmt.Fprintf(&b, "%s: [%s]\n", s.Key, strings.Join(quoted, ", "))
		}
	}

	b.WriteString("\n")
	comment("The clients that belong here. In an id, * matches any run of characters. " +
		"The roles are historian, hmi, alarm, dashboard, engineering, gateway, bridge and other; those below are guesses.")
	if v := r.Coverage.Clients; !v.Complete {
		comment(v.Missing + " " + v.Remedy)
	}
	b.WriteString("clients:\n")
	for _, c := range r.Clients {
		if c.Self || c.Gone || c.ID == "" {
			continue
		}
		role := c.Role
		if role == "" {
			role = "other"
		}
		fmt.Fprintf(&b, "#  - id: %q   # %s\n#    role: %s\n#    owner: \"\"\n", c.ID, show.Text(strings.TrimSpace(c.State()+" "+c.Address)), role)
	}

	b.WriteString("\n")
	comment("The owner register. An approval is valid once it names an owner and a purpose. It may also have max_rate (messages a second) and expires (2099-06-30).")
	if v := r.Coverage.Subscriptions; !v.Complete {
		comment(v.Missing + " " + v.Remedy)
	}
	b.WriteString("wildcards:\n")
	for _, sub := range r.Subscriptions {
		if !sub.Self && topic.HasWildcard(sub.Filter) {
			note := "draws " + sub.Words()
			if sub.Inferred {
				note = "inferred from traffic: replace it with the filter in the client's settings"
			}
			fmt.Fprintf(&b, "#  - client: %q\n#    filter: %q   # %s\n#    owner: \"\"\n#    purpose: \"\"\n", sub.Client, sub.Filter, note)
		}
	}
	b.WriteString("\nlimits:\n  long_lived: 24h   # an unapproved broad filter is an error after this long\n")
	return []byte(b.String())
}
