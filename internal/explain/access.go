package explain

import (
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
)

// onTheBroker is the only way to know which rules a broker has loaded.
const onTheBroker = "Run this with sudo on the broker's own Linux machine."

// access words the verdict on the access rules. They are one thing, and not items of which some are in sight.
func (e explainer) access() model.Visibility {
	v := e.facts.Of(model.Access)
	if v.Complete() {
		return model.Visibility{Complete: true}
	}
	missing := "The access rules are not known"
	if e.Rules != nil {
		missing = "Other access rules may be in force"
	}
	seen := model.Visibility{Unobserved: e.Rules == nil, Missing: missing + because(v.Gap) + "."}
	step := e.mend(v.Gap)
	if step.Do == "" {
		step.Do = e.seeRules()
	}
	seen.Advise(step)
	return seen
}

func (e explainer) seeRules() string {
	switch {
	case e.Broker.ACLDialect == "" && e.Broker.Config == nil:
		return "This broker's rules cannot be read. " + e.countDeliveries()
	case e.Broker.ACLDialect != access.Mosquitto && e.Broker.Config == nil:
		return "Pass the broker's ACL file with --acl FILE."
	case e.isOnTheBroker() && e.Broker.Config != nil:
		return e.countDeliveries()
	}
	return onTheBroker
}

// countDeliveries is the step that does without the rules.
func (e explainer) countDeliveries() string {
	if e.Coverage.Uses("capture") {
		return "Only the deliveries in the capture can show what each client gets."
	}
	return "To see what each client gets, capture with --sniff IFACE or --pcap FILE."
}

// showBranch is the step that lets the auditor read all of a branch.
func (e explainer) showBranch(filter string) model.Step {
	i := slices.IndexFunc(e.Branches, func(b model.Branch) bool { return b.Filter == filter && b.Hidden != nil })
	if i < 0 {
		return model.Step{}
	}
	return e.Branches[i].Hidden.Change
}

// mendRules is for a file of rules that is missing or malformed. A configuration that was copied names files that are not here.
func (e explainer) mendRules(g *model.Gap) string {
	if c := e.Broker.Config; c != nil && !c.InForce && !g.NamedByHand {
		return "Pass a copy of that file with --acl FILE."
	}
	return "Correct that file, and audit again."
}

func (e explainer) proveRules() string {
	if e.Broker.ACLDialect == access.FlashMQ { // it is not found on its machine
		return e.countDeliveries()
	}
	if c := e.Broker.Config; c != nil && c.InForce {
		return "Leave out --acl, so that the broker's own file is read."
	}
	return onTheBroker
}
