package suggest

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"mqttaudit/internal/topic"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

type tokenKind int

const (
	literal tokenKind = iota
	oneLevel
	allBelow
	glob // a level with a wildcard or placeholder inside it
)

// token is a level of a filter, as its author meant it.
type token struct {
	text  string
	kind  tokenKind
	fault Fault  // why a wildcard does not work as it is written
	fold  string // of a literal
	head  string // the folded text before a glob's wildcard, and after it
	tail  string
}

// reading is one way to split a filter into levels.
type reading struct {
	tokens []token
	step   *Step // what it takes to read the filter so
	cost   int
	limit  int // the highest cost of a correction
}

var (
	placeholder = regexp.MustCompile(`\$?\{\{? *[\w. -]*\}?\}|\$\(\w+\)|<[\w -]+>|\[[\w -]+\]|%\w+%|%\(\w+\)s|%[a-z]\b|^:[a-zA-Z]\w*$|\$[A-Za-z_]\w*`)
	wildRun     = regexp.MustCompile(`\.?\*+|[+#?%]+`)
	// Each of these has stood in for the slash.
	separators = []string{".", `\`, ":", "|", "∕", "⁄", "／"}
)

// readings returns the filter as it stands, and as other systems or a shell would have
// meant it. With dotted, it may be the topics that use dots.
func readings(path string, dotted bool) []reading {
	all := []reading{{tokens: tokenize(path), limit: maxCost}}
	add := func(text string, cost int, step Step) {
		all = append(all, reading{tokenize(text), &step, cost, maxCost})
	}
	for _, s := range separators {
		if strings.Contains(path, s) {
			add(strings.ReplaceAll(strings.ReplaceAll(path, s+s, s), s, "/"), costCharacters, Step{Want: s, Got: "/", Fault: Separator})
		}
	}
	if plain, err := url.PathUnescape(path); err == nil && plain != path {
		add(plain, costCase, Step{Want: path, Got: plain, Fault: Characters})
	}
	if meant, ok := undoLatin(path); ok {
		add(meant, costCase, Step{Want: path, Got: meant, Fault: Characters})
	}
	if _, rest, isURL := strings.Cut(path, "://"); isURL && strings.Contains(rest, "/") {
		_, plain, _ := strings.Cut(rest, "/")
		add(plain, costCase, Step{Want: strings.TrimSuffix(path, plain), Fault: Address})
	}
	if dotted && !topic.HasWildcard(path) && strings.Count(path, "/") > 1 {
		add(strings.ReplaceAll(path, "/", "."), costCharacters, Step{Want: "/", Got: ".", Fault: Separator})
		all[len(all)-1].limit = costCharacters + costCase // one long level is a little like many others
	}
	// $share/GROUP/ without its first word, which a shell expands to nothing, or with it misspelt.
	if levels := strings.SplitN(path, "/", 3); len(levels) == 3 {
		prefix := levels[0] + "/" + levels[1] + "/"
		if levels[0] == "" {
			add(levels[2], costTypo, Step{Want: prefix, Fault: ShellExpansion})
		} else if withinEdits(string(fold(nil, levels[0])), "share", 1) {
			add(levels[2], costTypo, Step{Want: prefix, Got: "$share/" + levels[1] + "/", Fault: Misspelling})
		}
	}
	return all
}

// undoLatin recovers UTF-8 that was read as Latin.
func undoLatin(path string) (meant string, ok bool) {
	if utf8.RuneCountInString(path) == len(path) { // ASCII reads the same in both
		return "", false
	}
	meant, err := charmap.Windows1252.NewEncoder().String(path)
	return meant, err == nil && utf8.ValidString(meant)
}

// bare strips the quotes, spaces and invisible characters from around a level.
func bare(level string) string {
	if level == "" || isPlain(rune(level[0])) && isPlain(rune(level[len(level)-1])) && norm.NFKC.IsNormalString(level) {
		return level
	}
	return strings.TrimFunc(norm.NFKC.String(level), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r) || unicode.Is(unicode.Quotation_Mark, r) || strings.ContainsRune("`,;", r)
	})
}

func tokenize(path string) (tokens []token) {
	levels := strings.Split(path, "/")
	if n := len(levels); n > 1 && bare(levels[n-1]) == "" && strings.HasSuffix(bare(levels[n-2]), "#") { // nothing may follow #
		tokens = tokenize(strings.Join(levels[:n-1], "/"))
		last := &tokens[len(tokens)-1]
		last.text += "/"
		last.fault = EmptyLevel
		return tokens
	}
	tokens = make([]token, 0, len(levels))
	for i, level := range levels {
		last := i == len(levels)-1
		text := bare(level)
		if head, ok := strings.CutSuffix(text, "#"); ok && last && strings.Trim(head, "#") != "" {
			return append(tokens, readLevel(head, i, false), token{text: "#", kind: allBelow, fault: Separator})
		}
		tokens = append(tokens, readLevel(level, i, last))
	}
	return tokens
}

func readLevel(level string, index int, last bool) token {
	if level != "..." && !strings.ContainsFunc(level, func(r rune) bool { return !isPlain(r) }) {
		return token{text: level, fold: string(fold(nil, level))}
	}
	t := token{text: level, kind: oneLevel, fault: ForeignPattern}
	text := bare(level)
	if level == "+" {
		return token{text: level, kind: oneLevel}
	}
	hole := placeholder.FindStringIndex(text)
	if index == 0 && isDollarRoot(text) {
		hole = nil
	}
	if hole != nil {
		t.fault = Placeholder
	} else {
		hole = wildRun.FindStringIndex(text)
	}
	switch {
	case level == "#" && last:
		t.fault = ""
	case text == "+" || text == "#" && last:
		t.fault = Characters
	case text == ">" || text == "...":
	case hole == nil:
		return token{text: level, fold: string(fold(nil, level))}
	case hole[1]-hole[0] < len(text):
		t.head = string(fold(nil, text[:hole[0]]))
		t.tail = string(fold(nil, text[hole[1]:]))
		if t.head+t.tail != "" {
			t.kind = glob
		}
	}
	if last && (strings.Trim(text, "#") == "" || text == ">" || text == "**" || text == "...") {
		t.kind = allBelow
	}
	return t
}

// isDollarRoot tells a first level such as $SYS or $aws from a $VARIABLE.
func isDollarRoot(level string) bool {
	if strings.EqualFold(level, "$SYS") {
		return true
	}
	return topic.IsSystem(level) && level == strings.ToLower(level) && !strings.Contains(level, "{")
}

func isPlain(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || isDigit(r) || r == '_' || r == '-' || r == '.'
}

// Loosen returns paths that match the Fold of each topic which this path misses only by a fault of form.
func Loosen(path string) (forms []string) {
	for _, r := range readings(path, false) {
		levels := make([]string, 0, 16) // of a fixed size, so that it stays on the stack
		for _, t := range r.tokens {
			level := t.fold
			if t.kind != literal {
				level = t.wildcard()
			}
			if level != "" {
				levels = append(levels, level)
			}
		}
		forms = append(forms, strings.Join(levels, "/"))
	}
	return forms
}

// wildcard is what MQTT has for a token that is no literal.
func (t *token) wildcard() string {
	if t.kind == allBelow {
		return "#"
	}
	return "+"
}
