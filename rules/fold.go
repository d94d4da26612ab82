package rules

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"unicode"

	"mqttaudit/internal/alike"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

const (
	// leastCrowd is the fewest findings that are folded. Two are as quickly read apart.
	leastCrowd = 3
	// namedInFold is how many of its clients a fold names.
	namedInFold = 12
)

// likeness is what findings must share to have one cause.
type likeness struct {
	rule     string
	severity model.Severity
	// client, login and filter have their counted and random parts blanked.
	client, login, filter string
	product               string
	wording               uint64
	// broad keeps the holder of a broad filter out of a crowd of harmless clients, under every rule.
	broad bool
}

// crowd is like findings, and what covers them all.
type crowd struct {
	findings []*model.Finding
	ids      []string
	pattern  string
	filter   string
	// suspects is other clients that the pattern matches, and that hold a broad filter.
	suspects []string
}

// fold finds the findings that differ only in which of some like clients they are about.
// It removes none: scripts, metrics and history go on seeing each client.
func (p *Pass) fold(r *model.Result) {
	if len(r.Findings) < leastCrowd {
		return
	}
	broad := map[string]bool{}
	var holders []string
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Rule == "broad-filter" && f.Severity > model.Info && !broad[f.Client] {
			broad[f.Client] = true
			holders = append(holders, f.Client)
		}
	}
	var crowds []*crowd
	byLikeness := map[likeness]*crowd{}
	seed := maphash.MakeSeed()
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.Client == "" || f.Explains != nil {
			continue
		}
		key := p.likenessOf(f, seed)
		key.broad = broad[f.Client]
		c := byLikeness[key]
		if c == nil {
			c = new(crowd)
			byLikeness[key] = c
			crowds = append(crowds, c)
		}
		c.findings = append(c.findings, f)
	}
	for _, c := range crowds {
		if len(c.findings) < leastCrowd || !p.cover(c) {
			continue
		}
		if !broad[c.ids[0]] {
			c.suspects = matchingIDs(c.pattern, holders[:min(len(holders), maxCompared)])
		}
		r.Folds = append(r.Folds, p.foldOf(c))
		for _, f := range c.findings {
			f.Fold = len(r.Folds)
		}
	}
}

func (p *Pass) likenessOf(f *model.Finding, seed maphash.Seed) likeness {
	key := likeness{rule: f.Rule, severity: f.Severity, client: alike.Kind(f.Client)}
	c := cmp.Or(p.Client(f.Client), nobody)
	key.product = c.Product
	key.login = alike.Kind(c.User)
	if c.User == f.Client {
		key.login = "%c"
	}
	shape := alike.Shape(f.Filter, f.Client, c.User)
	if shape != f.Filter && !topic.IsBroad(topic.Path(shape)) { // each has a branch to itself, whatever its name
		key.client = ""
		key.login = ""
	}
	key.filter = shape
	if f.Rule != "broad-filter" {
		key.filter = alike.FilterKind(shape)
	}
	key.wording = wording(seed, f, c.User)
	return key
}

var nobody = &model.Client{Session: &model.Session{}}

// wording tells a rule's kinds of finding apart. It hashes the words that have no figure, and do not name the client.
func wording(seed maphash.Seed, f *model.Finding, login string) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	for _, text := range []string{f.Message, f.Fix} {
		for word := range strings.SplitSeq(text, " ") {
			if !strings.ContainsFunc(word, unicode.IsDigit) && !strings.Contains(word, f.Client) && (login == "" || !strings.Contains(word, login)) {
				_, _ = h.WriteString(strings.TrimRight(word, "s,.")) // 1 topic, 2 topics
			}
		}
	}
	return h.Sum64()
}

// cover finds a crowd's pattern and filter. It fails if they are few clients, or only a broad filter covers their narrow ones.
func (p *Pass) cover(c *crowd) bool {
	var first string
	c.ids = make([]string, 0, len(c.findings))
	for i, f := range c.findings {
		c.ids = append(c.ids, f.Client)
		shape := alike.Shape(f.Filter, f.Client, cmp.Or(p.Client(f.Client), nobody).User)
		switch {
		case i == 0:
			first = shape
			c.filter = shape
		case shape == c.filter:
		case !canJoin(c.filter, shape):
			return false
		default:
			c.filter = topic.Join(c.filter, shape)
		}
	}
	slices.Sort(c.ids)
	c.ids = slices.Compact(c.ids)
	c.pattern = alike.Pattern(c.ids)
	return len(c.ids) >= leastCrowd && (c.filter == first || !topic.IsBroad(topic.Path(c.filter)))
}

// canJoin reports whether a wildcard could stand where two filters differ: not in a share group's name, nor in a leading $ level.
func canJoin(a, b string) bool {
	groupA, pathA := topic.Split(a)
	groupB, pathB := topic.Split(b)
	return groupA == groupB && !topic.IsSystem(pathA) && !topic.IsSystem(pathB)
}

func (p *Pass) foldOf(c *crowd) model.Fold {
	first := c.findings[0]
	names := show.List(c.ids, namedInFold)
	if len(c.ids) > namedInFold {
		names += "; --format json has each"
	}
	fold := model.Fold{Count: len(c.findings), Finding: model.Finding{
		Rule: first.Rule, Severity: first.Severity, Client: c.pattern, Filter: c.filter,
		Message:  fmt.Sprintf("%s alike. For example, %s", show.Plural(len(c.ids), "client"), first.Message),
		Evidence: append([]string{"they are " + names}, first.Evidence...),
	}}
	fold.Advise(p.fixForAll(c)...)
	return fold
}

// inCrowds puts one phrase for each kind of name that comes in numbers, so that it cannot push the odd one off a list.
func inCrowds(names []string) (words []string) {
	for _, g := range alike.Groups(names) {
		if len(g.IDs) <= namedPublishers {
			words = append(words, g.IDs...)
		} else {
			words = append(words, show.Plural(len(g.IDs), "client")+" named "+g.Pattern)
		}
	}
	return words
}
