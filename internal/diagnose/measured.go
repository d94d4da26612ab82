package diagnose

import (
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
)

// Measured is Filter for when the auditor cannot open another connection: it
// goes by the traffic that an audit has measured.
func Measured(s *model.Snapshot, filter string) *model.Diagnosis {
	n := &notes{Diagnosis: model.NewDiagnosis()}
	n.Filter = filter
	if err := topic.Validate(filter); err != nil {
		n.invalid(err)
		n.Suggestions = []string{suggest.Repair(filter)}
		return n.Diagnosis
	}
	n.step("Going by the traffic measured under %s.", show.List(s.Measured(), 5))
	for t := range s.AllTopics {
		if topic.Match(topic.Path(filter), t.Name) {
			n.Verdict = model.Receives
			n.step("It matches %s.", t.Name)
			return n.Diagnosis
		}
	}
	n.Verdict = model.Silent
	n.silent(s, Topics(s.AllTopics), filter, true)
	return n.Diagnosis
}
