package evidence

import (
	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
)

// Rules is a broker's access rules. They never change: an edit makes new ones.
type Rules interface {
	model.AccessRules
	// MayRead is Read for one topic, and quicker.
	MayRead(c *model.Session, name string) (allowed, known bool)
	// ReadRules lists the rules that bear on what a client may read of a path, each cut down to it.
	// Topics that match the same ones get the same answer, for every client that has the same list.
	ReadRules(c *model.Session, path string) []access.Rule
	// Writable lists filters that cover all that any client may publish.
	Writable() []string
	// LetAuditorRead is the step that shows the auditor the whole of a path.
	LetAuditorRead(c *model.Session, path string) model.Step
	// LetWrite is the same for publishing to a topic.
	LetWrite(c *model.Session, name string) model.Step
}
