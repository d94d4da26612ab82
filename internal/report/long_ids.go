package report

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"mqttaudit/internal/model"
)

// An ID can have 65,535 bytes. One of more than longID characters keeps both
// its ends, as the IDs of one fleet often differ only at the last.
const (
	longID         = 100
	idHead, idTail = 40, 20
)

// idCutter shortens a result's very long client IDs in any text. It is nil if there are none.
func idCutter(r *model.Result) *strings.Replacer {
	var long []string
	note := func(id string) {
		if len(id) > longID && utf8.RuneCountInString(id) > longID {
			long = append(long, id)
		}
	}
	for i := range r.Clients {
		note(r.Clients[i].ID)
	}
	for i := range r.Refusals {
		note(r.Refusals[i].Client)
	}
	for i := range r.Denials {
		note(r.Denials[i].Client)
	}
	if long == nil {
		return nil
	}
	// One ID may start with another, and the first pair that fits is used.
	slices.SortFunc(long, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, id := range long {
		// The tail is left out of the pair, as a fleet is named by its IDs without their numbers.
		pairs = append(pairs, firstLetters(id, utf8.RuneCountInString(id)-idTail), firstLetters(id, idHead)+"…")
	}
	return strings.NewReplacer(pairs...)
}

func firstLetters(text string, n int) string {
	for i := range text {
		if n == 0 {
			return text[:i]
		}
		n--
	}
	return text
}
