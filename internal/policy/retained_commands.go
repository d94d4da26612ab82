package policy

import (
	"regexp"

	"mqttaudit/internal/model"
	"mqttaudit/internal/product"
)

// maxCommandExamples is how many retained commands are named.
const maxCommandExamples = 10

// notACommand is a level that marks the answer to a command, or an attribute such as Homie's $name.
var notACommand = regexp.MustCompile(`(?i)/(ack|result|response|reply|\$[^/]*)(/|$)`)

// IsCommand reports whether a message on a topic tells its receiver to act. A state or a setting does not, under any branch.
func (p *Policy) IsCommand(name string) bool {
	return p.Classify(name)&(Command|Status|Config) == Command && !notACommand.MatchString(name)
}

// annotateRetained finds the commands among the retained topics. A saved result keeps those that it has.
func (p *Policy) annotateRetained(s *model.Snapshot) {
	if s.Retained == nil || s.Retained.AllTopics == nil {
		return
	}
	r := *s.Retained
	r.AllTopics = nil
	for t := range s.Retained.AllTopics {
		if !p.IsCommand(t.Name) || product.Retains(t.Name) {
			continue
		}
		r.Commands++
		if len(r.CommandTopics) < maxCommandExamples {
			r.CommandTopics = append(r.CommandTopics, t.Name)
		}
	}
	s.Retained = &r
}
