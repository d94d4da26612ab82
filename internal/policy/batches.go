package policy

import (
	"regexp"
	"strings"
)

// The YAML library takes over 100 times the size of its text. So the two lists
// that grow with a site are cut into batches, which are parsed one at a time.
const batchSize = 32 << 10

// batch is some whole entries of the list under a key.
type batch struct {
	key      string
	from, to int // in the text
	line     int // of from
	first    int // the place of its first entry in the list
}

// document is the batch as a policy of its own, in which it starts on line 2.
func (b batch) document(text string) string { return b.key + ":\n" + text[b.from:b.to] }

var longListKey = regexp.MustCompile(`(?i)^(clients|wildcards): *( #.*)?\n`)

// batchesOf goes by the margins alone, and cuts only lists that have a dash for each entry.
func batchesOf(text string) (batches []batch) {
	if len(text) <= batchSize {
		return nil
	}
	var key string  // of the list that is being cut, if any
	var dash string // how its entries start, once one has
	var at, number, entries int
	for line := range strings.Lines(text) {
		number++
		content := strings.TrimLeft(line, " ")
		margin := line[:len(line)-len(content)]
		isEntry := strings.HasPrefix(content, "- ") || content == "-\n"
		switch {
		case strings.TrimSpace(content) == "" || content[0] == '#':
		case margin == "" && !isEntry:
			key, dash, entries = "", "", 0
			if found := longListKey.FindStringSubmatch(line); found != nil {
				key = strings.ToLower(found[1])
			}
		case dash == "" && !isEntry:
			key = ""
		case key != "" && isEntry && strings.HasPrefix(line, dash):
			if dash == "" || at-batches[len(batches)-1].from >= batchSize {
				batches = append(batches, batch{key: key, from: at, line: number, first: entries})
			}
			dash = margin + "-"
			entries++
		}
		at += len(line)
		if dash != "" {
			batches[len(batches)-1].to = at
		}
	}
	return batches
}

// without leaves the batches' lines empty, so that the others keep their numbers.
func without(text string, batches []batch) string {
	var rest strings.Builder
	at := 0
	for _, b := range batches {
		rest.WriteString(text[at:b.from])
		rest.WriteString(strings.Repeat("\n", strings.Count(text[b.from:b.to], "\n")))
		at = b.to
	}
	return rest.String() + text[at:]
}

// around keeps, of the long lists, only the batch with an entry, or the last if there are fewer entries.
// It returns how many entries it has left out before that.
func around(text, key string, place int) (rest string, skipped int) {
	batches := batchesOf(text)
	for i := len(batches) - 1; i >= 0; i-- {
		if b := batches[i]; b.key == key && b.first <= place {
			return without(text, append(batches[:i], batches[i+1:]...)), b.first
		}
	}
	return without(text, batches), 0
}
