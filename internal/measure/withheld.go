package measure

import (
	"iter"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

const (
	// maxChecks is how many pairs of a topic and a set of rights one Snapshot weighs.
	maxChecks = 10_000_000
	// maxListed is how many rules are listed for the paths that are partly withheld, beyond fewListed for each.
	maxListed = 4_000_000
	fewListed = 100
	// reweighAfter is how long a withheld share of the messages stands, while no topic is new.
	reweighAfter = 30 * time.Second
)

// cutback is a path, and the rules that keep some of it from a client. Subscriptions that agree on both share one.
type cutback struct {
	path   string
	client *model.Session // any that has those rules
	// named is the parts of the path that a rule singles out. All the rest gets one answer.
	named []string

	weight
	// load is the traffic that the weight was found for, and at when.
	load *rates.Load
	at   time.Time
}

// weight is the measured traffic that is withheld.
type weight struct {
	topics   int
	messages uint64
	example  string
	// undecided is set if the rules could not tell for some topic, and cut if maxChecks was reached.
	undecided, cut bool
}

func newCutback(c *model.Session, path string, rules []access.Rule) *cutback {
	b := &cutback{path: path, client: c}
	for _, rule := range rules {
		if rule.Filter != "" && !topic.Covers(rule.Filter, path) {
			b.named = append(b.named, rule.Filter)
		}
	}
	return b
}

func (b *cutback) isStale(load *rates.Load, now time.Time) bool {
	return b.load == nil || b.load.Topics != load.Topics || b.load.Messages != load.Messages && now.Sub(b.at) >= reweighAfter
}

// weighing is a cutback during one pass over the topics.
type weighing struct {
	*cutback
	// The topics that a rule names: their sum, and the number of the latest.
	namedTopics   int
	namedMessages uint64
	latest        int
	restWithheld  bool
}

// weigh finds the weights in one pass. It asks the rules of each topic that one of them names, and of only one
// of the others. So 100,000 clients that may each read their own part of one branch cost no more than one that may read it all.
func weigh(cutbacks []*cutback, rules evidence.Rules, topics iter.Seq[rates.Topic]) {
	all := make([]weighing, len(cutbacks))
	var named topic.Index[*weighing]
	var paths topic.Index[*[]*weighing]
	lackRest := map[string]*[]*weighing{} // by path, those that have met no topic outside the named parts
	for i, b := range cutbacks {
		b.weight = weight{}
		all[i].cutback = b
		for _, part := range b.named {
			named.Add(part, &all[i])
		}
		if lackRest[b.path] == nil {
			lackRest[b.path] = new([]*weighing)
			paths.Add(b.path, lackRest[b.path])
		}
		*lackRest[b.path] = append(*lackRest[b.path], &all[i])
	}

	var hits []*weighing
	var lists []*[]*weighing
	number, checks := 0, 0
	for t := range topics {
		number++
		hits = named.Match(hits[:0], t.Name)
		checks += len(hits)
		if checks > maxChecks {
			break
		}
		for _, w := range hits {
			w.addNamed(rules, t, number)
		}
		lists = paths.Match(lists[:0], t.Name)
		for _, list := range lists {
			*list = slices.DeleteFunc(*list, func(w *weighing) bool { return w.decideRest(rules, t, number) })
		}
	}
	for i := range all {
		all[i].finish(checks > maxChecks)
	}
}

func (w *weighing) addNamed(rules evidence.Rules, t rates.Topic, number int) {
	if w.latest == number { // two rules name it
		return
	}
	w.latest = number
	w.namedTopics++
	w.namedMessages += t.Messages
	if w.withholds(rules, t.Name) {
		w.topics++
		w.messages += t.Messages
	}
}

// decideRest lets a topic answer for all that no rule names, and reports whether it is one of those.
func (w *weighing) decideRest(rules evidence.Rules, t rates.Topic, number int) bool {
	if w.latest == number {
		return false
	}
	w.restWithheld = w.withholds(rules, t.Name)
	return true
}

func (w *weighing) withholds(rules evidence.Rules, name string) bool {
	allowed, known := rules.MayRead(w.client, name)
	w.undecided = w.undecided || !known
	withheld := known && !allowed
	if withheld && w.example == "" {
		w.example = strings.Clone(name)
	}
	return withheld
}

// finish adds the rest. After a pass that was cut short, the weight is a lower bound.
func (w *weighing) finish(cut bool) {
	w.cut = cut && (len(w.named) > 0 || !w.restWithheld)
	if w.restWithheld && !w.cut {
		w.topics += w.load.Topics - w.namedTopics
		w.messages += w.load.Messages - w.namedMessages
	}
}
