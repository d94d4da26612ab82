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
	if latin, err := charmap.Windows1252.NewEncoder().String(path); err == nil && latin != path && utf8.ValidString(latin) { // UTF-8 that was read as Latin
		add(latin, costCase, Step{Want: path, Got: latin, Fault: Characters})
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
		last.text, last.fault = last.text+"/", EmptyLevel
		return tokens
	}
	for i, level := range levels {
		last, text := i == len(levels)-1, bare(level)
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
	t, text := token{text: level, kind: oneLevel, fault: ForeignPattern}, bare(level)
	if level == "+" {
		return token{text: level, kind: oneLevel}
	}
	hole := placeholder.FindStringIndex(text)
	if index == 0 && strings.EqualFold(text, "$SYS") || index == 0 && topic.IsSystem(text) && text == strings.ToLower(text) && !strings.Contains(text, "{") {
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
		t.head, t.tail = string(fold(nil, text[:hole[0]])), string(fold(nil, text[hole[1]:]))
		if t.head+t.tail != "" {
			t.kind = glob
		}
	}
	if last && (strings.Trim(text, "#") == "" || text == ">" || text == "**" || text == "...") {
		t.kind = allBelow
	}
	return t
}

func isPlain(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || isDigit(r) || r == '_' || r == '-' || r == '.'
}

// Loosen returns paths that match the Fold of each topic which this path misses only by a fault of form.
func Loosen(path string) (forms []string) {
	for _, r := range readings(path, false) {
		var levels []string
		for _, t := range r.tokens {
			if level := [...]string{literal: t.fold, oneLevel: "+", allBelow: "#", glob: "+"}[t.kind]; level != "" {
				levels = append(levels, level)
			}
		}
		forms = append(forms, strings.Join(levels, "/"))
	}
	return forms
}

// Repair returns the nearest valid filter to an invalid one.
func Repair(filter string) string {
	prefix := ""
	if first, rest, _ := strings.Cut(filter, "/"); topic.Claims(first) {
		group, path, ok := strings.Cut(rest, "/")
		if prefix, filter = strings.ToLower(first)+"/", rest; prefix == "$share/" {
			if prefix, filter = "$share/"+group+"/", path; group == "" || topic.HasWildcard(group) {
				prefix = "$share/group/"
			}
			if !ok && topic.HasWildcard(group) {
				filter = group
			}
		}
		if topic.Claims(filter) {
			return Repair(filter)
		}
	}
	var levels []string
	for _, t := range tokenize(strings.ToValidUTF8(filter[:min(len(filter), topic.MaxLength/2)], "")) {
		level := [...]string{oneLevel: "+", allBelow: "#", glob: "+"}[t.kind]
		if t.kind == literal || t.fault == ForeignPattern && !topic.HasWildcard(t.text) && t.kind == glob {
			level = strings.Map(func(r rune) rune {
				if unicode.IsControl(r) || r == '+' || r == '#' {
					return -1
				}
				return r
			}, strings.TrimRight(strings.Trim(t.text, "'\"` "), "."))
		}
		levels = append(levels, level)
	}
	path := strings.Join(levels, "/")
	if path == "" || topic.Claims(path) {
		path = "#"
	}
	if topic.Validate(prefix+path) != nil {
		return path
	}
	return prefix + path
}
