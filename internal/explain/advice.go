package explain

import (
	"cmp"
	"slices"
	"strings"

	"mqttaudit/internal/model"
)

// Advice fills in what holds for any broker, where a product has nothing of its own to say.
// Each source that advice offers has a sentence to itself, so that it can be left out.
func Advice(a model.Advice) model.Advice {
	const api, log = "The broker's admin API lists them: pass it with --api URL.", "The broker's log may name them: pass it with --log FILE."
	a.Subscriptions = cmp.Or(a.Subscriptions, api+" A capture of its port shows them too: pass --pcap FILE or --sniff IFACE.")
	a.Clients = cmp.Or(a.Clients, api+" "+log)
	a.Refusals = cmp.Or(a.Refusals, "Pass a capture in which the clients connect with --pcap FILE or --sniff IFACE. "+log)
	a.Access = cmp.Or(a.Access, defaultAccess)
	return a
}

const (
	defaultAccess = "Give the login the right to subscribe to this filter in the broker's access rules, or subscribe to one that it may read."
	orPassAPI     = "Or pass the broker's admin API with --api URL."
	noOtherSource = "No other source would show more."
)

// sourceFlags has the kind of source that each flag gives.
var sourceFlags = map[string]string{"--log": "log", "--api": "api", "--snapshot": "snapshot", "--sniff": "capture", "--pcap": "capture"}

// fitAdvice leaves out of the broker's advice the sources that are in use.
func (e explainer) fitAdvice() {
	a := &e.Broker.Advice
	for _, advice := range []*string{&a.Subscriptions, &a.Clients, &a.Refusals} {
		*advice = e.offer(*advice)
	}
	a.Earlier = e.unused(a.Earlier)
	a.Denials = e.unused(a.Denials)
}

// offer is unused, for advice that must say something.
func (e explainer) offer(advice string) string { return cmp.Or(e.unused(advice), noOtherSource) }

// unused keeps the sentences that name no flag of a source in use.
func (e explainer) unused(advice string) string {
	sentences := slices.DeleteFunc(strings.SplitAfter(advice, ". "), func(sentence string) bool {
		return slices.ContainsFunc(strings.Fields(sentence), func(word string) bool {
			kind, isFlag := sourceFlags[word]
			return isFlag && e.Coverage.Uses(kind)
		})
	})
	return strings.TrimSpace(strings.Join(sentences, ""))
}

// isOnTheBroker reports whether the broker was found on this machine.
func (e explainer) isOnTheBroker() bool { return e.Coverage.Uses("sockets") }

// connect is the step that lets the auditor reach the running broker.
func (e explainer) connect() string {
	if e.isOnTheBroker() {
		return "Let the auditor log in, with -u NAME or --cert"
	}
	return "Add the broker's URL"
}

// olderLogs is the step that reaches further back, if there is one.
func (e explainer) olderLogs() string {
	switch {
	case !e.Coverage.Uses("log") && e.Broker.Advice.Clients != noOtherSource:
		return e.Broker.Advice.Clients
	case e.Coverage.Uses("log") && !e.Coverage.HasRotatedLogs:
		return "Pass the rotated logs too, if there are any."
	}
	return ""
}

// liveSource is the step for a log or capture that does not show the auditor.
func (e explainer) liveSource() string {
	if e.isOnTheBroker() {
		return "Check that it is the one that the broker is writing."
	}
	return "Run this with sudo on the broker's machine, where it finds the log that the broker is writing."
}
