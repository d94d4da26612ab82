package evidence

import (
	"reflect"

	"mqttaudit/internal/model"
)

// drafts is the room in which a merge builds its items.
type drafts struct {
	session model.Session
	holding model.Holding
}

// keep returns a lasting copy of a draft, or the earlier one if that is the same. A result
// that is still shown holds the earlier one, and a change to a source has every client merged again.
func keep[T any](draft, earlier *T) *T {
	if earlier != nil && reflect.DeepEqual(draft, earlier) {
		return earlier
	}
	return new(*draft)
}
