package draft

import (
	"maps"
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

const (
	// maxShared is how many filters stand for a kind of topic that many logins may need.
	maxShared = 32
	// maxDepth is the deepest level at which a command word or a client's name is looked for.
	maxDepth = 6
	// someLevel stands for a wildcard where a filter is taken for a topic.
	someLevel = "\x00"
)

// announcements is where devices describe themselves when they start, which an audit seldom sees.
var announcements = []string{"homeassistant/#", "tasmota/discovery/#"}

// layout is how the site's topics are divided among its publishers.
type layout struct {
	policy *policy.Policy
	// names is the measured topics, and one for each branch that a client published to, but no commands.
	names *names
	depth int // the most levels that a topic or filter has
	// commands is where clients take orders, and statuses the filters that may be waiting for wills.
	commands, statuses []string
	// unowned is the topics, and unclaimed the filters that are held, that lie in no known publisher's branch.
	unowned, unclaimed []string
	// spellings is the command words, also as the site writes them.
	spellings []string
	sparkplug bool
	// roots covers every topic: # does not reach those that start with $.
	roots []string
}

func newLayout(s *site) *layout {
	y := &layout{policy: s.Policy, spellings: s.Policy.CommandWords(), roots: []string{"#", "$SYS/#"}}
	live := map[string]bool{}
	for _, t := range s.Result.Topics {
		live[t.Name] = true
	}
	var members []*member
	for _, l := range s.logins {
		members = append(members, l.members...)
		own := map[string]bool{}
		for _, m := range l.members {
			for _, w := range m.writes {
				if !own[w.Filter] {
					l.published.Add(w.Filter, true)
				}
				own[w.Filter] = true
				live[asTopic(w.Filter)] = true
			}
		}
	}
	all := slices.Sorted(maps.Keys(live))
	for _, name := range all {
		y.learn(name)
	}
	y.names = newNames(slices.DeleteFunc(all, func(name string) bool { return y.is(policy.Command, name) }))
	var claimed topic.Index[bool]
	for _, b := range s.Result.Bridges {
		for _, t := range b.Topics {
			if b.Outgoing && t.In && !topic.IsBroad(t.Filter) {
				claimed.Add(t.Filter, true)
			}
		}
	}
	branches := map[string]bool{}
	for _, m := range members {
		for _, w := range m.writes {
			branch := y.branch(m, w.Filter)
			m.branches = append(m.branches, branch)
			if !branches[branch] {
				claimed.Add(branch, true)
			}
			branches[branch] = true
		}
	}
	y.sortOut(s, members, func(path string) bool { return claimed.Match(nil, asTopic(path)) != nil })
	return y
}

func asTopic(path string) string {
	return strings.ReplaceAll(strings.ReplaceAll(path, "+", someLevel), "#", someLevel)
}

func (y *layout) is(kinds policy.Category, path string) bool {
	return y.policy.Classify(path)&kinds != 0
}

func (y *layout) learn(path string) {
	y.depth = min(maxDepth, max(y.depth, strings.Count(path, "/")+1))
	y.sparkplug = y.sparkplug || topic.IsSparkplug(path)
	if first, _, _ := strings.Cut(path, "/"); topic.IsSystem(first) && isSafe(first) && len(y.roots) < maxShared && !slices.Contains(y.roots, first+"/#") {
		y.roots = append(y.roots, first+"/#")
	}
	for level := range strings.SplitSeq(path, "/") {
		if len(y.spellings) < maxShared && y.is(policy.Command, level) && !slices.Contains(y.spellings, level) {
			y.spellings = append(y.spellings, level)
		}
	}
}

// sortOut finds the topics that someone waits for, and that no publisher in sight accounts for.
func (y *layout) sortOut(s *site, members []*member, isClaimed func(path string) bool) {
	add := func(list *[]string, path string) {
		if isUnsafe(Rule{Entry: access.Entry{Path: path}}) { // one odd name must not leave every login its rights
			return
		}
		var fits bool
		if *list, fits = topic.Gather(*list, path, maxShared); !fits {
			*list = []string{"#"}
		}
	}
	for _, name := range slices.Concat(y.names.all, s.Retained) {
		if !topic.IsSystem(name) && !isClaimed(name) {
			add(&y.unowned, name)
		}
	}
	for _, m := range members {
		for _, path := range s.awaited(m) {
			y.learn(path)
			silent := !y.names.any(path, func(string) bool { return true })
			if y.is(policy.Status, path) && topic.HasWildcard(path) || isWill(path) {
				add(&y.statuses, path)
			}
			switch {
			case topic.IsSystem(path) || topic.IsSparkplug(path) || y.is(policy.Command, path):
				continue
			case silent && !m.isViewer() && m.role() != policy.Alarm && !y.is(policy.Telemetry|policy.Alarms, path):
				add(&y.commands, path)
			}
			if !isClaimed(path) && (silent || y.is(policy.Alarms, path) || topic.Covered(announcements, path)) {
				add(&y.unclaimed, path)
			}
		}
	}
}

// awaited is the paths that a listed client holds or may hold.
func (s *site) awaited(m *member) (paths []string) {
	if m.entry == nil {
		return nil
	}
	for _, h := range m.holds {
		paths = append(paths, topic.Path(h.filter))
	}
	for _, w := range s.approved(m) {
		paths = append(paths, w.path)
	}
	return paths
}

func isWill(path string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(path), "/"), func(level string) bool {
		return slices.Contains([]string{"lwt", "will", "lastwill", "online", "offline", "connected", "availability"}, level)
	})
}

// isFree reports whether nothing in a path is published but by this login.
func (y *layout) isFree(l *login, path string) bool {
	free, known := l.free[path]
	if !known {
		free = !y.names.any(path, func(name string) bool { return l.published.Match(nil, name) == nil })
		l.free[path] = free
	}
	return free
}
