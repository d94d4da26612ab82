package tui

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// link is a filter that a client holds, or a branch that it publishes.
type link struct {
	client, filter, qos string
	inferred            bool
	path, stem          string
}

func newLink(client, filter, qos string, inferred bool) link {
	path := topic.Path(filter)
	return link{client, filter, qos, inferred, path, stemOf(path)}
}

// stemOf is what every topic under a path starts with.
func stemOf(path string) string {
	if i := strings.IndexAny(path, "+#"); i >= 0 {
		return strings.TrimSuffix(path[:i], "/")
	}
	return path
}

// links has each client's links together, the heaviest client first.
type links [][]link

func receiversOf(r *model.Result) (all links) {
	place := map[string]int{}
	for i := range r.Subscriptions {
		s := &r.Subscriptions[i]
		if s.Self || s.Load != nil && s.Load.Topics == 0 {
			continue
		}
		at, known := place[s.Client]
		if !known {
			at = len(all)
			place[s.Client] = at
			all = append(all, nil)
		}
		all[at] = append(all[at], newLink(s.Client, s.Filter, s.QoSLabel(), s.Inferred))
	}
	return all
}

func publishersOf(r *model.Result) (all links) {
	for i := range r.Clients {
		var own []link
		for _, p := range r.Clients[i].Publishes {
			own = append(own, newLink(r.Clients[i].Name(), p.Branch, strconv.Itoa(p.QoS), p.Inferred))
		}
		if own != nil {
			all = append(all, own)
		}
	}
	return all
}

// party is the clients on one side of a branch.
type party struct {
	count int
	first [][]link
}

func (all links) touching(path string) (p party) {
	stem := stemOf(path)
	touches := func(l link) bool { // the stems settle nearly all, and cost far less
		return (strings.HasPrefix(l.stem, stem) || strings.HasPrefix(stem, l.stem)) && topic.Overlap(l.path, path)
	}
	for _, own := range all {
		if !slices.ContainsFunc(own, touches) {
			continue
		}
		p.count++
		if len(p.first) < relatedLimit {
			p.first = append(p.first, slices.DeleteFunc(slices.Clone(own), func(l link) bool { return !touches(l) }))
		}
	}
	return p
}

// cell names the first client, and counts the others.
func (p party) cell(width int) line {
	if p.count == 0 {
		return nil
	}
	inferred := !slices.ContainsFunc(p.first[0], func(l link) bool { return !l.inferred })
	rest := text(when(p.count > 1, " +"+show.Count(p.count-1)), dim)
	name, _ := text(when(inferred, "~")+p.first[0][0].client, plain).cut(width - rest.width())
	return append(name, rest...)
}

func (d *doc) party(label string, p party) {
	var clients []string
	for _, own := range p.first {
		var filters []string
		for _, l := range own {
			filters = append(filters, l.filter+" at QoS "+l.qos+when(l.inferred, " (inferred)"))
		}
		clients = append(clients, join(own[0].client, show.List(filters, 3)))
	}
	d.list(label, clients, plain)
	d.more(p.count)
}

// parties is who publishes and who receives a branch.
type parties struct{ from, to party }

// partyFinder works out the parties of the rows around the selection, outside Update.
type partyFinder struct {
	edition               int  // of the result that the links are from; 0 if there are none
	complete              bool // that result has every subscription
	publishers, receivers links
	byFilter              map[string]parties
	cost                  time.Duration // of the last new result
	busy                  bool
}

// dropLinks keeps what was found, to show until it is found again.
func (f *partyFinder) dropLinks() {
	f.edition = 0
	f.publishers, f.receivers = nil, nil
}

// sync reads the result only when the edition changes.
func (f *partyFinder) sync(r *model.Result, edition int, rows []*topicRow) tea.Cmd {
	var missing []string
	for _, row := range rows {
		if _, known := f.byFilter[row.filter()]; !row.Rest && (!known || edition != f.edition) {
			missing = append(missing, row.filter())
		}
	}
	if f.busy || missing == nil {
		return nil
	}
	next := *f
	f.busy = true
	return func() tea.Msg {
		next.find(r, edition, missing)
		return doneMsg(func() { *f = next })
	}
}

// find leaves the old map alone, as the screen is still drawn from it.
func (f *partyFinder) find(r *model.Result, edition int, filters []string) {
	began := time.Now()
	found := map[string]parties{}
	isNew := edition != f.edition
	if isNew {
		f.edition = edition
		f.complete = r.Coverage.Subscriptions.Complete
		f.publishers, f.receivers = publishersOf(r), receiversOf(r)
	} else {
		maps.Copy(found, f.byFilter)
	}
	for _, filter := range filters {
		found[filter] = parties{f.publishers.touching(filter), f.receivers.touching(filter)}
	}
	f.byFilter = found
	if isNew {
		f.cost = time.Since(began)
	}
}

func (f *partyFinder) of(row *topicRow) (p parties, known bool) {
	p, known = f.byFilter[row.filter()]
	if row.Rest {
		return parties{}, false
	}
	return p, known
}

// describe never says that nobody receives a branch unless every subscription is in sight.
func (f *partyFinder) describe(d *doc, row *topicRow) {
	p, known := f.of(row)
	if !known {
		return
	}
	d.party("From", p.from)
	d.field("From", when(p.from.count == 0, "not known"), dim)
	d.party("To", p.to)
	switch {
	case p.to.count == 0 && f.complete:
		d.field("To", "nobody", plain)
	case p.to.count == 0:
		d.field("To", "nobody in sight", warn)
	case !f.complete:
		d.field(" ", "and perhaps others: not every subscription is in sight", dim)
	}
}
