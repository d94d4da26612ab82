package rules

import (
	"fmt"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

func init() {
	register(&Rule{
		ID: "unknown-client", Core: true, Rank: 5,
		Title:    "A client is not on the site's list",
		What:     "A connected client, or a stored session, matches no `clients` entry. With no list, the rule is not checked. It is a warning.",
		Why:      "A client that nobody can name has no owner to ask, and may have nothing to do on this broker.",
		Needs:    "Every client's ID, and a `clients` list; `mqttaudit init` starts one.",
		Fix:      "Find out whose it is from its address and user. Then list it under `clients:` in the policy, or disconnect it and withdraw its login.",
		Settings: "`clients`.",
		Waiver:   "An entry under `clients:`; `*` in its `id` matches any run of characters.",
		Check:    unknownClient,
	})
}

func unknownClient(p *Pass) {
	if len(p.Policy.Clients) == 0 {
		p.Blind("The policy lists no clients. Run `mqttaudit init URL` to start a list, and confirm its entries.")
		return
	}
	p.Needs(p.Coverage.Clients)
	var nameless []string
	for c := range p.Others() {
		switch {
		case p.Policy.Entry(c.Name()) != nil:
			continue
		case c.ID == "":
			nameless = append(nameless, c.Address)
			continue
		}
		f := model.Finding{Severity: model.Warning, Client: c.ID, Message: c.ID + " is connected, and is not in the policy's client list"}
		if !c.Online() {
			f.Message = c.ID + " has a session on the broker, and is not in the policy's client list"
		}
		f.Evidence = append(describe(c), fmt.Sprintf("seen in %s", strings.Join(c.Sources, ", ")))
		if c.Presumed {
			f.Evidence = append(f.Evidence, "the session may have ended since without a trace in the evidence")
		}
		p.Report(f)
	}
	if len(nameless) > 0 {
		p.Unseen("No client ID is known for %s. %s", show.List(nameless, 3), p.Broker.Advice.Clients)
	}
}
