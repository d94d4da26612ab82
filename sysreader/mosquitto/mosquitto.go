// Package mosquitto reads Mosquitto's $SYS tree, log, log topics and saved state.
package mosquitto

import (
	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

const (
	loggingAdvice = "Add these lines to mosquitto.conf and reload it with SIGHUP, which keeps clients connected: " +
		"`log_type error`, `log_type warning`, `log_type notice`, `log_type information`, `log_type subscribe`, `log_type unsubscribe`. " +
		"They cost one log line for each subscribe."
	earlierAdvice = "Meanwhile, --sniff IFACE shows who draws now. A SIGUSR2 tree or mosquitto.db has older filters: pass it with --snapshot FILE."
)

var identity = broker.Identity{
	Name:           "mosquitto",
	LimitsInFlight: true,
	LogsEjections:  true,
	SharesInTurn:   true,
	CountsIntake:   true,
	ACLDialect:     access.Mosquitto,
	Advice: model.Advice{
		// Any log_dest line replaces the default, standard error.
		Subscriptions: "Pass the broker's log with --log FILE. " + loggingAdvice +
			" To audit from another machine, add `log_dest topic` too; if there is no `log_dest` line yet, add `log_dest stderr` with it, " +
			"or the broker's own log stops.",
		Earlier: earlierAdvice,
		Logging: loggingAdvice,
		Clients: "Pass the broker's log with --log FILE; its default settings name every client that connects.",
		Refusals: "Capture the clients' connects with --sniff IFACE, which changes nothing on the broker. " +
			"With `log_type all` the broker's log shows refusals, but it logs every message: about 2 GB a day at 43 msg/s, " +
			"so turn it off again after the audit.",
		Denials: "Set `log_type all` in mosquitto.conf, reload, and audit its log. Undo that afterwards, as it logs every message.",
		Access: "With dynamic security, give the login a role of its own. Run these with an administrator's login.\n" +
			"mosquitto_ctrl dynsec createRole <role:shell>\n" +
			"mosquitto_ctrl dynsec addRoleACL <role:shell> subscribeLiteral <filter:shell> allow\n" +
			"mosquitto_ctrl dynsec addClientRole <login:shell> <role:shell>",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity:     identity,
	Topics:       newTopicReader,
	Log:          newFileReader,
	OpensLogLine: opensLine,
}
