package policy

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"mqttaudit/internal/show"
)

// MaxClientsFileSize is the largest client list, in bytes.
const MaxClientsFileSize = 32 << 20

// headerWithin is how many rows of title may stand above the header.
const headerWithin = 50

// The names that each column goes by, the surest first.
var (
	idColumn    = []string{"mqttclientid", "clientid", "clientids", "clientidentifier", "client", "id", "deviceid"}
	roleColumn  = []string{"role", "clientrole"}
	ownerColumn = []string{"owner", "ownedby", "responsible"}
)

// layout is where a list keeps its columns; -1 for one that it lacks.
type layout struct {
	separator       rune
	headerLine      int
	id, role, owner int
}

func (l layout) columns() (n int) {
	for _, i := range []int{l.id, l.role, l.owner} {
		if i >= 0 {
			n++
		}
	}
	return n
}

// AddClients adds a CSV list, as a spreadsheet or a person saves it, after the policy's own entries.
func (p *Policy) AddClients(data []byte) error {
	switch {
	case len(data) > MaxClientsFileSize:
		return fmt.Errorf("a client list may be at most %d MiB", MaxClientsFileSize>>20)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")), bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")):
		return errors.New("this is a spreadsheet's own format; save the sheet as CSV")
	}
	text, err := DecodeText(data)
	if err != nil {
		return err
	}
	l := findLayout(text)
	if l.id < 0 {
		return errors.New("no header row names the column of client IDs; call it id or Client ID, beside role and owner if there are any")
	}
	entries, err := l.read(text)
	if err == nil {
		p.Clients = append(p.Clients, entries...)
		p.index()
	}
	return err
}

func reader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return r
}

// findLayout takes the separator and the row that name the most columns.
func findLayout(text string) layout {
	best, width := layout{id: -1, role: -1, owner: -1}, 0
	for _, separator := range ",;\t|" {
		r := reader(text, separator)
		for range headerWithin {
			row, err := r.Read()
			if err != nil {
				break
			}
			for i, name := range row {
				row[i] = strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) }), "")
			}
			line, _ := r.FieldPos(0)
			l := layout{separator, line, column(row, idColumn), column(row, roleColumn), column(row, ownerColumn)}
			if l.id >= 0 && cmp.Or(l.columns()-best.columns(), len(row)-width) > 0 {
				best, width = l, len(row)
			}
		}
	}
	return best
}

func column(header, names []string) int {
	for _, name := range names {
		if i := slices.Index(header, name); i >= 0 {
			return i
		}
	}
	return -1
}

// rounded is how Excel writes back a long number, such as an IMEI.
var rounded = regexp.MustCompile(`^\d[.,]?\d*E\+\d+$`)

func (l layout) read(text string) (entries []ClientEntry, err error) {
	r, first := reader(text, l.separator), map[string]int{}
	var header []string
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := r.FieldPos(0)
		if line == l.headerLine {
			header = row
		}
		if line <= l.headerLine || slices.Equal(row, header) {
			continue
		}
		e, err := l.entry(row, len(header))
		i, again := first[e.ID]
		switch {
		case err != nil:
			return nil, lineError{line, err}
		case again && entries[i].Role != e.Role:
			return nil, lineError{line, fmt.Errorf("%q is listed twice, as %q and as %q", e.ID, entries[i].Role, e.Role)}
		case e.ID != "" && !again: // a row with no ID is a heading, or a device that has none
			first[e.ID], entries = len(entries), append(entries, e)
		}
	}
}

func (l layout) entry(row []string, width int) (e ClientEntry, err error) {
	cell := func(i int) string {
		if i < 0 || i >= len(row) {
			return ""
		}
		text := strings.TrimFunc(row[i], func(r rune) bool { return r == ' ' || show.Invisible(r) })
		if kept, ok := strings.CutPrefix(text, `="`); ok { // how Excel is made to keep leading zeros
			return strings.TrimSuffix(kept, `"`)
		}
		return text
	}
	for i, text := range row {
		if _, below, ok := strings.Cut(text, "\n"); ok && (i == l.id || strings.Count(below, string(l.separator)) >= max(width-1, 2)) && cell(i) != strings.TrimSpace(text[:len(text)-len(below)]) {
			return e, errors.New("a quote is not closed, so the rows below run into this one")
		}
	}
	e = ClientEntry{ID: cell(l.id), Owner: cell(l.owner)}
	if rounded.MatchString(e.ID) {
		return e, fmt.Errorf("the spreadsheet has rounded the ID to %s; format the column as text and type it again", e.ID)
	}
	if e.ID != "" {
		err = e.Role.UnmarshalText([]byte(cell(l.role)))
	}
	return e, err
}
