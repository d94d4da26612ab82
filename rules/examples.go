package rules

import (
	"fmt"
	"strings"

	"mqttaudit/internal/show"
)

// examples counts things, and keeps the first few to show.
type examples struct {
	count int
	first []string
}

// add joins the parts only of an item that is shown.
func (e *examples) add(parts ...string) {
	e.count++
	if len(e.first) < 3 {
		e.first = append(e.first, strings.Join(parts, ""))
	}
}

func (e examples) String() string {
	if more := e.count - len(e.first); more > 0 {
		return fmt.Sprintf("%s and %s more", strings.Join(e.first, ", "), show.Count(more))
	}
	return show.List(e.first, len(e.first))
}
