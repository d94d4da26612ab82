package doctor

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"mqttaudit/internal/model"
)

// The steps in this file change Mosquitto's configuration.

func isMosquitto(r *model.Result) bool {
	return r.Broker.Product == "mosquitto" || r.Broker.Config != nil
}

// loadEdits comes before any other change, because a reload would apply these edits with it.
func loadEdits(r *model.Result) *Step {
	i := slices.IndexFunc(r.Coverage.Gaps, func(g model.Gap) bool { return g.Code == model.NotReloaded })
	if i < 0 {
		return nil
	}
	return &Step{
		Do:     r.Coverage.Gaps[i].Subject + " has edits that the broker is not known to have loaded. Check that they are wanted, or undo them.",
		Cost:   "The reload applies those edits.",
		Reload: true,
	}
}

func turnOnCounts(r *model.Result) *Step {
	if c := r.Broker.Config; c == nil || c.SysInterval > 0 {
		return nil
	}
	return &Step{
		Do:     "Remove the line `sys_interval 0` from the broker's configuration. Its own counts show whether the evidence is whole.",
		Cost:   "About 50 small messages under $SYS every 10 s.",
		Reload: true,
	}
}

func readCounts(r *model.Result) *Step {
	if needsOwnLogin(r) {
		return nil
	}
	c, login := r.Broker.Config, r.Broker.Login
	const cost = "Whoever has that login can read the broker's statistics."
	if change := r.Coverage.ShowCounts; change != nil && len(r.Broker.Counters) == 0 {
		return stepFor("The broker's own counts show whether the evidence is whole.", *change, cost)
	}
	if c == nil || c.CanRefuse || r.Broker.Protocol == "" || len(r.Broker.Counters) > 0 {
		return nil
	}
	// A right for no user name would go to every anonymous client, and a line break would add a rule.
	if login == "" || strings.ContainsFunc(login, unicode.IsControl) {
		return &Step{Do: "Log in with -u NAME, as a user whom the acl_file lets read $SYS/#.", Cost: noChange}
	}
	return &Step{
		Do:     "Let the auditor's login read the broker's own counts, which show whether the evidence is whole.",
		File:   cmp.Or(c.ACLFile, "the listener's acl_file"),
		Lines:  []string{"user " + login, "topic read $SYS/#"},
		Cost:   cost,
		Reload: true,
	}
}

var (
	defaultLogTypes = []string{"error", "warning", "notice", "information"}
	// Notices have the connects, and information the starts and reloads.
	neededLogTypes = []string{"notice", "information", "subscribe", "unsubscribe"}
)

func logSubscribes(r *model.Result) *Step {
	step := &Step{
		Do:     "Have the broker log connects, subscribes and unsubscribes.",
		File:   "mosquitto.conf",
		Cost:   "One log line for each of those, and none for messages.",
		Reload: true,
	}
	c, gap := r.Broker.Config, r.Coverage.HasGap
	var types []string
	switch {
	case c == nil && isMosquitto(r) && (gap(model.NoConnects) || gap(model.NoSubscribes) || gap(model.NoUnsubscribes)),
		c != nil && c.DefaultLogTypes: // any log_type line replaces the defaults
		types = slices.Concat(defaultLogTypes, []string{"subscribe", "unsubscribe"})
	case c != nil:
		types = slices.DeleteFunc(slices.Clone(neededLogTypes), func(t string) bool { return slices.Contains(c.LogTypes, t) })
	}
	for _, t := range types {
		step.Lines = append(step.Lines, "log_type "+t)
	}
	switch {
	case c != nil && !c.ConnectionMessages:
		step.Do += " Remove the line `connection_messages false` from its configuration."
	case step.Lines == nil:
		return nil
	}
	if c != nil {
		step.File = fileToAddTo(c)
	}
	return step
}

// fileToAddTo prefers a new file, which is undone by deleting it.
func fileToAddTo(c *model.BrokerConfig) string {
	if len(c.IncludeDirs) > 0 {
		return path.Join(c.IncludeDirs[0], "mqttaudit.conf")
	}
	return c.File
}
