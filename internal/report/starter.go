package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// Setting is a policy key and its values.
type Setting struct {
	Key    string
	Values []string
}

const (
	clientsIntro = "The clients that belong here. In an id, * matches any run of characters. " +
		"The roles are historian, hmi, alarm, dashboard, engineering, gateway, bridge and other; those below are guesses."
	wildcardsIntro = "The owner register. An approval is valid once it names an owner and a purpose. " +
		"It may also have max_rate (messages a second) and expires (2099-06-30)."
	starterLimits = "\nlimits:\n  long_lived: 24h   # an unapproved broad filter is an error after this long\n"
)

// Starter writes a policy from what an audit found. Clients and wildcards are
// commented out: being there today must not make the forgotten laptop known.
// The settings and entries take at most room bytes. Each of omissions is a
// sentence, also in the file, about entries that are left out.
func Starter(r *model.Result, settings []Setting, room int) (text []byte, omissions []string) {
	var b strings.Builder
	writeComment(&b, "mqttaudit policy, started from what was on the broker on "+r.End.Format(time.DateOnly)+". "+
		"An entry counts only once you have confirmed it by removing the # before its lines.")
	b.WriteString("\n# site: Plant A\n")
	for _, s := range settings {
		writeSetting(&b, s)
	}

	clients := starterClients(r)
	wildcards := starterWildcards(r)
	room -= b.Len()
	// Each list has half of the room, and what the other leaves of its half.
	clients.fit(max(room/2, room-wildcards.size()))
	wildcards.fit(room - clients.size())
	clients.write(&b, clientsIntro, r.Coverage.Clients)
	wildcards.write(&b, wildcardsIntro, r.Coverage.Subscriptions)
	b.WriteString(starterLimits)
	return []byte(b.String()), append(clients.omissions(), wildcards.omissions()...)
}

func writeComment(b *strings.Builder, text string) {
	for _, line := range wrap(show.Text(text), 98) {
		b.WriteString("# " + line + "\n")
	}
}

func writeSetting(b *strings.Builder, s Setting) {
	var quoted []string
	for _, value := range s.Values {
		if value != "" {
			quoted = append(quoted, strconv.Quote(value))
		}
	}
	switch {
	case len(quoted) == 1 && s.Key != "branches":
		fmt.Fprintf(b, "%s: %s\n", s.Key, quoted[0])
	case len(quoted) > 0:
		fmt.Fprintf(b, "%s: [%s]\n", s.Key, strings.Join(quoted, ", "))
	}
}

// starterList is the entries under one key.
type starterList struct {
	noun    string // the key is its plural
	entries []string
	// unwritable names those that no entry would match exactly.
	unwritable []string
	// overflow counts those that had no room, and advice says what to do about them.
	overflow int
	advice   string
}

func starterClients(r *model.Result) *starterList {
	list := &starterList{noun: "client", advice: `Cover them with a pattern such as id: "device-*", or list them in a clients_file.`}
	for _, c := range r.Clients {
		if c.Self || c.Gone {
			continue
		}
		if !isExactID(c.ID) {
			list.unwritable = append(list.unwritable, c.Name())
			continue
		}
		role := c.Role
		if role == "" {
			role = "other"
		}
		note := show.Text(strings.TrimSpace(c.State() + " " + c.Address))
		list.entries = append(list.entries, fmt.Sprintf("#  - id: %q   # %s\n#    role: %s\n#    owner: \"\"\n", c.ID, note, role))
	}
	return list
}

func starterWildcards(r *model.Result) *starterList {
	list := &starterList{noun: "wildcard", advice: `Approve them together, with a pattern such as client: "device-*".`}
	for _, sub := range r.Subscriptions {
		if sub.Self || !topic.HasWildcard(sub.Filter) {
			continue
		}
		if !isExactID(sub.Client) || topic.Validate(sub.Filter) != nil {
			list.unwritable = append(list.unwritable, sub.Client+" "+sub.Filter)
			continue
		}
		note := "draws " + sub.Words()
		if sub.Inferred {
			note = "inferred from traffic: replace it with the filter in the client's settings"
		}
		const entry = "#  - client: %q\n#    filter: %q   # %s\n#    owner: \"\"\n#    purpose: \"\"\n"
		list.entries = append(list.entries, fmt.Sprintf(entry, sub.Client, sub.Filter, note))
	}
	return list
}

// isExactID reports whether an entry with this ID would match that client, and no other.
func isExactID(id string) bool {
	return id != "" && utf8.ValidString(id) && !strings.Contains(id, "*")
}

func (l *starterList) size() (n int) {
	for _, entry := range l.entries {
		n += len(entry)
	}
	return n
}

func (l *starterList) fit(room int) {
	for i, entry := range l.entries {
		room -= len(entry)
		if room < 0 {
			l.overflow = len(l.entries) - i
			l.entries = l.entries[:i]
			return
		}
	}
}

func (l *starterList) omissions() []string {
	var sentences []string
	if l.overflow > 0 {
		sentences = append(sentences, fmt.Sprintf("Left out, to keep the policy small enough to open: the last %s. %s",
			show.Plural(l.overflow, l.noun), l.advice))
	}
	if len(l.unwritable) > 0 {
		sentences = append(sentences, fmt.Sprintf("Left out, because an ID is missing or has a *, or a name is not valid MQTT: %s, such as %.100q.",
			show.Plural(len(l.unwritable), l.noun), l.unwritable[0]))
	}
	return sentences
}

func (l *starterList) write(b *strings.Builder, intro string, seen model.Visibility) {
	b.WriteString("\n")
	writeComment(b, intro)
	if !seen.Complete {
		writeComment(b, seen.Missing+" "+seen.Remedy)
	}
	for _, sentence := range l.omissions() {
		writeComment(b, sentence)
	}
	b.WriteString(l.noun + "s:\n")
	for _, entry := range l.entries {
		b.WriteString(entry)
	}
}
