package doctor

import (
	"fmt"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// The steps in this file are about how the auditor is run.

const noChange = "None: nothing changes on the broker."

// ownLogin is a name that no client of the site will have.
const ownLogin = model.IDPrefix

func runAsRoot(r *model.Result) *Step {
	if !r.Coverage.HasGap(model.NeedsRoot) {
		return nil
	}
	return &Step{Do: "Run this with sudo, so that it can read the broker's files.", Cost: noChange}
}

func waitForASlot(r *model.Result) *Step {
	if !r.Coverage.HasGap(model.NoSlot) {
		return nil
	}
	return &Step{Do: "The listener is close to its max_connections. Name another listener's URL, or wait until it has ten free.", Cost: noChange}
}

// needsOwnLogin is true if more rights for the auditor's login would also go to the site's clients.
func needsOwnLogin(r *model.Result) bool {
	lacksRights := slices.ContainsFunc(r.Branches, func(b model.Branch) bool { return b.Hidden != nil }) ||
		len(r.Broker.Counters) == 0 && (r.Coverage.ShowCounts != nil || r.Broker.Config != nil && r.Broker.Config.SysInterval > 0)
	return lacksRights && r.BorrowsLogin()
}

func logIn(r *model.Result) *Step {
	do := "Let the auditor log in: "
	switch {
	case needsOwnLogin(r):
		do = "Other clients use the login " + r.Broker.Login + ", which may not read enough. Give the auditor its own: "
	case r.Broker.Protocol != "" || r.Coverage.Subscriptions.Complete:
		return nil
	case r.Broker.Config == nil:
		return &Step{Do: "Add the broker's URL. Only the running broker can show that the evidence is whole and current.", Cost: noChange}
	}
	step := &Step{
		Do: do + "pass -u NAME and --password-file FILE, or --cert and --key. " +
			"The login should be able to read # and $SYS/#, and needs no right to write.",
		Cost: "The broker sends the auditor one copy of each message while it runs.",
	}
	if c := r.Broker.Config; c != nil && c.PasswordFile != "" && !c.CanRefuse {
		step.Do += fmt.Sprintf(" To make one, run `sudo mosquitto_passwd %s %s`.", show.Shell(c.PasswordFile), ownLogin)
		step.Reload = true
		if c.ACLFile != "" {
			step.File, step.Lines = c.ACLFile, []string{"user " + ownLogin, "topic read #", "topic read $SYS/#"}
		}
	}
	return step
}

// goToTheBroker is for a Mosquitto that is audited from afar, with no source of its clients.
func goToTheBroker(r *model.Result) *Step {
	seesOthers := slices.ContainsFunc(r.Clients, func(c model.Client) bool { return !c.Self })
	if !isMosquitto(r) || r.Broker.Config != nil || r.Coverage.SeesConnects || seesOthers {
		return nil
	}
	return &Step{Do: "Run `sudo mqttaudit doctor` on the broker's own Linux machine, where it finds the log, configuration, access rules and sockets.", Cost: noChange}
}
