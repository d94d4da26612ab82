package doctor

import (
	"slices"

	"mqttaudit/internal/model"
)

// The steps in this file change only how the auditor is run.

const noChange = "None: nothing changes on the broker."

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

func logIn(r *model.Result) *Step {
	switch {
	case r.Broker.Protocol != "" || r.Coverage.Subscriptions.Complete:
		return nil
	case r.Broker.Config == nil:
		return &Step{Do: "Add the broker's URL. Only the running broker can show that the evidence is whole and current.", Cost: noChange}
	}
	return &Step{
		Do: "Let the auditor log in: pass -u NAME and --password-file FILE, or --cert and --key. " +
			"The login should be able to read # and $SYS/#, and needs no right to write.",
		Cost: "The broker sends the auditor one copy of each message while it runs.",
	}
}

// goToTheBroker is for a Mosquitto that is audited from afar, with no source of its clients.
func goToTheBroker(r *model.Result) *Step {
	seesOthers := slices.ContainsFunc(r.Clients, func(c model.Client) bool { return !c.Self })
	if !isMosquitto(r) || r.Broker.Config != nil || r.Coverage.SeesConnects || seesOthers {
		return nil
	}
	return &Step{Do: "Run `sudo mqttaudit doctor` on the broker's own Linux machine, where it finds the log, configuration, access rules and sockets.", Cost: noChange}
}
