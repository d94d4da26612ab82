package run

import (
	"fmt"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// Cloud is nil unless the audit connects to a metered broker.
func (c Config) Cloud() *model.Cloud {
	if c.Endpoint == nil {
		return nil
	}
	return c.Endpoint.Cloud
}

// Cost says what listening will cost, or is empty if it is free.
func (c Config) Cost() string {
	cloud := c.Cloud()
	if cloud == nil {
		return ""
	}
	return fmt.Sprintf("%s bills each message that it sends the auditor: up to %s a minute on each connection", cloud.Name, show.Count(60*cloud.MaxRate))
}

// checkBranches keeps the auditor from choosing for itself what the user must pay for.
func (c Config) checkBranches() error {
	if cloud := c.Cloud(); cloud != nil && len(c.Branches) == 0 {
		return fmt.Errorf("%s is metered, so name the branches to measure, as in -t 'site/line1/#'", cloud.Name)
	}
	return nil
}

func (r *Run) tellBill() {
	if cloud := r.config.Cloud(); cloud != nil {
		r.config.Notice("%s will bill about %s for this", cloud.Name, show.Plural(r.probe.Billed(), "message"))
	}
}
