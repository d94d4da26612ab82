package rules

import (
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/logins"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "excess-rights", Rank: 19, Needs: model.Access | model.Clients | model.Subscriptions,
		Title: "A login may do more than its clients need",
		What: "A login may read the whole site and none of its clients holds a broad filter that the policy allows, or it may write " +
			"other clients' command topics and none of its clients sends commands. Like logins are one finding, and so is a broker with no access rules.",
		Why:      "Whoever has that password can come back with `#`, or operate the plant.",
		Evidence: "The access rules in force, every client and subscription, and what each client publishes. A login with no client in sight is not judged.",
		Fix:      "Draft narrower rules with `mqttaudit access --draft FILE`. It changes nothing on the broker.",
		Settings: "`categories.command`; `limits.broad_share`.",
		Waiver:   "Approve the client's broad filter. A client with the role hmi, engineering or bridge may send commands.",
		Check:    excessRights,
	})
}

const (
	// mostMessages is the share of the measured messages from which a grant such as site/# is one of everything.
	mostMessages = 0.9
	// maxCommands is how many command topics and filters each login is checked against.
	maxCommands = 32
)

func excessRights(p *Pass) {
	if p.Access == nil {
		if p.Coverage.Access.Complete {
			p.NotChecked("The saved result has no logins.").Then("Audit again.")
		}
		return
	}
	e := excess{Pass: p, needsAll: map[string]bool{}, presumed: map[string][]*model.Subscription{}}
	e.survey()
	e.weighGrants()
	var readers, writers []model.Login
	var open []*model.Login
	unseen := 0
	for i := range p.Access.Logins {
		l := &p.Access.Logins[i]
		if l.Unrestricted {
			open = append(open, l)
			continue
		}
		hasLeft := func(name string) bool { return p.Client(name) == nil } // since the logins were last reviewed
		if l.Self || len(l.Clients) == 0 || slices.ContainsFunc(l.Clients, hasLeft) {
			continue
		}
		reads, writes := e.spareRead(l) != "", e.spareWrite(l) != ""
		if reads && l.ReadsSeen {
			readers = append(readers, *l)
		}
		if writes && l.WritesSeen {
			writers = append(writers, *l)
		}
		if reads && !l.ReadsSeen || writes && !l.WritesSeen || l.Cut {
			unseen++
		}
	}
	e.reportOpen(open)
	e.report(readers, model.Read, e.spareRead, "may read the whole site, and no client of it needs that")
	e.report(writers, model.Write, e.spareWrite, "may write other clients' command topics, and no client of it was seen to send a command")
	if unseen > 0 && p.Coverage.Subscriptions.Complete && p.Coverage.Clients.Complete {
		p.Unseen("The use of %s with wide rights was not seen.", show.Plural(unseen, "login")).Then("Run `mqttaudit access` to see which.")
	}
}

type excess struct {
	*Pass
	// messages counts those that each broad grant matches, and all those of every topic.
	messages map[string]*uint64
	all      uint64
	// needsAll says of each client whether it has a use for a grant of everything.
	needsAll map[string]bool
	// commands is filters that clients take commands by, and live command topics.
	commands []string
	presumed map[string][]*model.Subscription // by client
}

func (e *excess) isCommand(path string) bool { return e.Policy.Classify(path)&policy.Command != 0 }

func (e *excess) survey() {
	note := func(path string) {
		if len(e.commands) < maxCommands && e.isCommand(path) && !slices.Contains(e.commands, path) {
			e.commands = append(e.commands, path)
		}
	}
	for sub := range e.Held() {
		note(topic.Path(sub.Filter))
		if sub.Presumed {
			e.presumed[sub.Client] = append(e.presumed[sub.Client], sub)
		}
		if e.Policy.Broad(sub) && (sub.Approved() || len(e.Policy.Wildcards) == 0) || e.stockNeedsAll(sub) {
			e.needsAll[sub.Client] = true
		}
	}
	for _, t := range e.Topics {
		note(t.Name)
	}
}

// spareRead is a grant of the whole site that no client of the login needs, or empty.
func (e *excess) spareRead(l *model.Login) string {
	i := slices.IndexFunc(l.MayRead, e.isWholeSite)
	if i < 0 || slices.ContainsFunc(l.Clients, func(name string) bool { return e.needsAll[name] }) {
		return ""
	}
	return l.MayRead[i]
}

func (e *excess) weighGrants() {
	e.messages = map[string]*uint64{}
	var grants topic.Index[*uint64]
	for i := range e.Access.Logins {
		for _, grant := range e.Access.Logins[i].MayRead {
			if topic.IsBroad(grant) && e.messages[grant] == nil {
				e.messages[grant] = new(uint64)
				grants.Add(grant, e.messages[grant])
			}
		}
	}
	var counts []*uint64
	for _, t := range e.Topics {
		e.all += t.Messages
		counts = grants.Match(counts[:0], t.Name)
		for _, count := range counts {
			*count += t.Messages
		}
	}
}

func (e *excess) isWholeSite(grant string) bool {
	matched := e.messages[grant]
	return matched != nil && (topic.Literals(grant) == 0 || e.all > 0 && float64(*matched) >= mostMessages*float64(e.all))
}

// spareWrite is a grant that reaches others' commands, if no client of the login sends any, or empty.
// One that names commands itself is meant, and one of a login's own branch reaches only its own.
func (e *excess) spareWrite(l *model.Login) string {
	if len(e.commands) == 0 || slices.ContainsFunc(l.Writes, e.isCommand) || slices.ContainsFunc(l.Clients, e.operates) {
		return ""
	}
	writes := access.NewPaths(l.Writes)
	for _, g := range l.Grants(model.Write) {
		ownBranch := !topic.IsBroad(g.Filter) && writes.AnyIn(g.Filter)
		if !ownBranch && !e.isCommand(g.Filter) && slices.ContainsFunc(e.commands, func(path string) bool { return reachesOthers(l, g, path) }) {
			return g.Filter
		}
	}
	return ""
}

func reachesOthers(l *model.Login, g access.Grant, command string) bool {
	part, overlap := topic.Intersect(g.Filter, command)
	// A filter with a + in it, such as +/cmd/#, touches every branch without showing a command there.
	reaches := overlap && (part == command || topic.IsBroad(g.Filter))
	takesIt := func(held string) bool { return held == command || !topic.IsBroad(held) && topic.Covers(held, part) }
	return reaches && !topic.Covered(g.Except, part) && !slices.ContainsFunc(l.Reads, takesIt)
}

func (e *excess) operates(name string) bool {
	return slices.Contains([]policy.Role{policy.HMI, policy.Engineering, policy.Bridge}, policy.Role(e.Client(name).Role))
}

func (e *excess) report(list []model.Login, a model.Action, spare func(*model.Login) string, fault string) {
	for _, g := range logins.Fold(list) {
		who := "the login " + g.Name()
		if len(g) > 1 {
			who = fmt.Sprintf("each of %s (%s)", show.Plural(len(g), "login"), g.Name())
		}
		uses := g.List(func(l *model.Login) []string {
			if a == model.Read {
				return l.Reads
			}
			return l.Writes
		})
		evidence := []string{fmt.Sprintf("it may %s %s", a, spare(g[0])), "its clients " + string(a) + " " + listOrNothing(uses)}
		evidence = append(evidence, presumedAmong(e.presumed[g[0].Clients[0]]...)...)
		e.Report(model.Finding{Severity: model.Info, Client: g[0].Clients[0], Filter: spare(g[0]), Message: who + " " + fault, Evidence: evidence})
	}
}

func listOrNothing(filters []string) string {
	if len(filters) == 0 {
		return "nothing"
	}
	return show.List(filters, 3)
}

// reportOpen is one note for all the logins of listeners with no rules, if another client uses one.
func (e *excess) reportOpen(open []*model.Login) {
	var clients []string
	for _, l := range open {
		clients = append(clients, l.Clients...)
	}
	clients = slices.DeleteFunc(clients, func(name string) bool { c := e.Client(name); return c == nil || c.Self })
	if len(clients) == 0 {
		return
	}
	where := "the broker has no access rules"
	if ports := open[0].Ports; ports != nil {
		where = "the listener on port " + strings.Trim(fmt.Sprint(ports), "[]") + " has no access rules"
	}
	e.Report(model.Finding{
		Severity: model.Info, Message: where + ", so every client may read and write everything",
		Evidence: []string{"that is " + show.Plural(len(clients), "client") + " now: " + show.List(clients, 3)},
	})
}
