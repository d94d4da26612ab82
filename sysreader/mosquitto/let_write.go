package mosquitto

import (
	"cmp"
	"strings"
	"unicode"

	"mqttaudit/internal/grant"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

const letSend = "Give the login a role of its own: `mosquitto_ctrl dynsec createRole <role:shell>`, " +
	"`mosquitto_ctrl dynsec addRoleACL <role:shell> publishClientSend <path:shell> allow` and " +
	"`mosquitto_ctrl dynsec addClientRole <login:shell> <role:shell>`."

func (r *accessRules) LetWrite(c *model.Session, name string) model.Change {
	passes := r.passes(c)
	if passes == nil || len(passes[0].Checks) == 0 {
		return model.Change{}
	}
	p := passes[0]
	user, last := p.who.User, p.Checks[len(p.Checks)-1]
	switch {
	// A right for no user name would go to every anonymous client, and a line break would add a rule.
	case user == "" || strings.ContainsFunc(user+name, unicode.IsControl):
		return model.Change{Do: "Give it a login of its own, and let that write the topic."}
	case last.Kind == broker.DynamicSecurity:
		return model.Change{Do: grant.Advice(letSend, grant.Request{Login: user, Filter: p.mounted(name)})}
	}
	return model.Change{
		Do:     "Let its login write there.",
		File:   cmp.Or(last.File, "the broker's acl_file"),
		Lines:  []string{"user " + user, "topic write " + p.mounted(name)},
		Reload: true,
	}
}
