package mosquitto

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
)

// maxTreeLine allows for a hundred thousand subscribers of one filter, which share a line.
const maxTreeLine = 16 << 20

var errNoSnapshot = errors.New("it is not a mosquitto.db, Mosquitto's SQLite store or a SIGUSR2 subscription tree; pass a log with --log. " +
	"For a redirected tree, send SIGUSR2 again until the file grows")

// treeReader reads what Mosquitto prints on SIGUSR2: a level on each line,
// indented by 4 + 2 × depth, under two roots that are both blank or both $NAME.
type treeReader struct {
	evidence.Listing
	path   []string
	blanks int // lines whose spaces an editor has removed
	// Where in Subscriptions the last two roots began, and whether $SYS was one yet.
	rootAt, previousRootAt int
	sawSys                 bool
}

// readTree takes the last tree in a file, and passes over log lines.
func readTree(r io.Reader) (evidence.Listing, error) {
	t := treeReader{}
	t.Omit("a SIGUSR2 tree leaves out the members of $share groups, and clients that hold no subscription")
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxTreeLine)
	for lines.Scan() {
		t.line(strings.TrimPrefix(lines.Text(), "\ufeff"))
	}
	switch {
	case !t.sawSys && len(t.Subscriptions) == 0:
		return t.Listing, errNoSnapshot
	case lines.Err() != nil || !t.sawSys: // every whole tree has $SYS
		return t.Listing, io.ErrUnexpectedEOF
	}
	return t.Listing, nil
}

func (t *treeReader) line(text string) {
	if text == "" {
		t.blanks++
		return
	}
	level, subscribers := cutSubscribers(text)
	indent := len(level) - len(strings.TrimLeft(level, " "))
	if indent < 4 {
		return
	}
	depth := min((indent-4)/2, len(t.path)+t.blanks) // any further spaces are the level's own
	for d := max(0, depth-t.blanks); d < depth; d++ {
		t.enter(d, "")
	}
	t.blanks = 0
	t.enter(depth, level[4+2*depth:])
	if depth < 2 && t.path[0] == "" {
		return
	}
	levels := t.path[min(1, depth):]
	if t.path[0] == "" {
		levels = levels[1:]
	}
	for _, sub := range subscribers {
		sub.Filter = strings.Join(levels, "/")
		t.Subscriptions = append(t.Subscriptions, sub)
	}
}

func (t *treeReader) enter(depth int, level string) {
	t.path = append(t.path[:depth], level)
	if depth > 0 {
		return
	}
	t.previousRootAt = t.rootAt
	t.rootAt = len(t.Subscriptions)
	if level == "$SYS" && t.sawSys { // another tree began at the root before
		t.Subscriptions = slices.Delete(t.Subscriptions, 0, t.previousRootAt)
		t.rootAt = len(t.Subscriptions)
	}
	t.sawSys = t.sawSys || level == "$SYS"
}

var subscriberEnd = regexp.MustCompile(`, [012]\)( \(|$)`)

// cutSubscribers splits "LEVEL (ID, QOS) (ID, QOS)". Levels and IDs may hold
// brackets of their own, which are taken to be in pairs.
func cutSubscribers(text string) (level string, subs []evidence.Subscription) {
	ends := subscriberEnd.FindAllStringIndex(text, -1)
	if ends == nil || ends[len(ends)-1][1] < len(text) {
		return text, nil
	}
	start := -1
	for i, open := ends[0][0]-1, 0; i > 0 && start < 0; i-- {
		switch {
		case text[i] == ')':
			open++
		case text[i] == '(' && open == 0 && text[i-1] == ' ':
			start = i + 1
		case text[i] == '(':
			open = max(open-1, 0)
		}
	}
	if start < 0 {
		start = strings.Index(text[:ends[0][0]], " (") + 2
		if start < 2 {
			return text, nil
		}
	}
	level = text[:start-2]
	for _, end := range ends {
		subs = append(subs, evidence.Subscription{Client: text[start:end[0]], QoS: qosLevels[text[end[0]+2]-'0']})
		start = end[1]
	}
	return level, subs
}
