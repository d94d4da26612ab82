package starter

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// Setting is a policy key and its values.
type Setting struct {
	Key    string
	Values []string
}

// Write returns the policy, with what is not confirmed commented out. The settings and entries take
// at most room bytes. Each of omissions is a sentence, also in the file, about entries that are left out.
func (d *Draft) Write(settings []Setting, room int) (text []byte, omissions []string) {
	var b strings.Builder
	fmt.Fprintf(&b, "# mqttaudit policy, started on %s. Remove the # before each entry that belongs.\n", d.result.End.Format(time.DateOnly))
	for _, s := range settings {
		writeSetting(&b, s)
	}
	clients, wildcards := d.lists()
	room -= b.Len()
	// Each list has half of the room, and what the other leaves of its half.
	clients.fit(max(room/2, room-wildcards.size()))
	wildcards.fit(room - clients.size())
	clients.write(&b, "roles: historian, hmi, alarm, dashboard, engineering, gateway, bridge, other", d.result.Coverage.Clients)
	wildcards.write(&b, "each needs an owner and a purpose; %c is the client's ID, %u its login", d.result.Coverage.Subscriptions)
	return []byte(b.String()), append(clients.omissions, wildcards.omissions...)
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

// list is the entries under one key.
type list struct {
	noun      string // the key is its plural
	lines     []string
	omissions []string
}

func (d *Draft) lists() (clients, wildcards *list) {
	clients, wildcards = &list{noun: "client"}, &list{noun: "wildcard"}
	for _, g := range d.groups {
		for i, e := range g.entries {
			note := ""
			switch {
			case g.warning != "" && !g.confirmed:
				note = "take care: it " + g.warning
			case i == 0 && (!g.confirmed || g.isAuditor):
				note = g.note()
			}
			clients.add(e.Line(), g.confirmed, note)
		}
		for _, w := range g.wildcards {
			wildcards.add(w.line(), w.confirmed, w.note())
		}
	}
	clients.omit("no ID is known", d.nameless)
	clients.omit("an ID has a *, or is not valid text", d.oddClients)
	wildcards.omit("a filter is not valid MQTT", d.oddWildcards)
	return clients, wildcards
}

// line has a place for each field that is yet to be filled in.
func (w *wildcard) line() string {
	line := strings.TrimSuffix(w.Line(), "}")
	if w.Owner == "" {
		line += `, owner: ""`
	}
	if w.Purpose == "" {
		line += `, purpose: ""`
	}
	return line + "}"
}

func (w *wildcard) note() string {
	switch {
	case w.inferred:
		return "inferred from traffic: replace it with the filter in the client's settings"
	case w.broad:
		return "broad"
	}
	return ""
}

func (l *list) add(entry string, confirmed bool, note string) {
	line := "  - " + entry
	if !confirmed {
		line = "#" + line
	}
	if note != "" {
		line += "  # " + show.Text(note)
	}
	l.lines = append(l.lines, line+"\n")
}

func (l *list) omit(because string, names []string) {
	if len(names) > 0 {
		l.omissions = append(l.omissions, fmt.Sprintf("Left out, because %s: %s, such as %.100q.", because, show.Plural(len(names), l.noun), names[0]))
	}
}

func (l *list) size() (n int) {
	for _, line := range l.lines {
		n += len(line)
	}
	return n
}

func (l *list) fit(room int) {
	for i, line := range l.lines {
		room -= len(line)
		if room < 0 {
			l.omissions = append(l.omissions, fmt.Sprintf(`Left out, to keep the policy small enough to open: the last %s. Cover them with a pattern such as "device-*".`,
				show.Plural(len(l.lines)-i, l.noun)))
			l.lines = l.lines[:i]
			return
		}
	}
}

func (l *list) write(b *strings.Builder, hint string, seen model.Visibility) {
	fmt.Fprintf(b, "\n%ss:  # %s\n", l.noun, hint)
	if !seen.Complete && seen.Missing != "" {
		fmt.Fprintf(b, "# %s\n", show.Text(seen.Missing))
	}
	for _, sentence := range l.omissions {
		fmt.Fprintf(b, "# %s\n", sentence)
	}
	for _, line := range l.lines {
		b.WriteString(line)
	}
}
