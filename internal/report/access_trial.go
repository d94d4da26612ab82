package report

import (
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

func trialVerdict(a *model.AccessReview, outcome model.Outcome) (word, text string) {
	var losers []string
	for _, b := range a.Breaks {
		if b.Given {
			losers = append(losers, b.Client)
		}
	}
	switch outcome {
	case model.Findings:
		return "Breaks", "Under " + a.Tried + ", " + show.Plural(len(slices.Compact(losers)), "client") + " would lose something that the policy gives."
	case model.Incomplete:
		if a.TrialCut {
			return "Incomplete", "Under " + a.Tried + ", there are too many rules and topics to compare for every client. This is not an all-clear."
		}
		return "Incomplete", "Under " + a.Tried + ", no client is seen to lose what the policy gives it. This is not an all-clear."
	}
	return "Clear", "Under " + a.Tried + ", no client loses what the policy gives it, of all that they hold and were seen to publish."
}

// lossWords says what a client would lose.
func lossWords(b model.Break) string {
	verb := map[model.Action]string{model.Read: "receive", model.Write: "publish to"}[b.Action]
	if len(b.Lost) == 0 {
		return "could not " + verb + " " + b.Filter
	}
	if slices.Contains(b.Lost, b.Filter) { // what is left of it cannot be taken out of one filter
		return "could " + verb + " only part of " + b.Filter
	}
	return "could not " + verb + " part of " + b.Filter + ": " + strings.Join(b.Lost, ", ")
}

func loginWords(username string) string {
	if name := model.LoginName(username); name != username {
		return strings.Trim(name, "()")
	}
	return "login " + username
}

// doubtWords says whose use was not seen, and which rights would go.
func doubtWords(d model.Doubt) (who, what string) {
	if d.Username == nil {
		return show.List(d.Clients, 3), "may lose anything, as the login or the rules are not known"
	}
	who = loginWords(*d.Username) + ", with no client in sight,"
	if len(d.Clients) > 0 {
		who = show.List(d.Clients, 3) + " (" + loginWords(*d.Username) + ")"
	}
	return who, "could no longer " + string(d.Action) + " all of " + show.List(d.Filters, 3)
}

func trialTables(a *model.AccessReview) []Block {
	breaks := &Table{Columns: []string{"=Policy", "Client", "Loss", "Rule"}, Empty: "No client is seen to lose anything.", Rest: accessRest}
	for _, b := range givenFirst(a.Breaks) {
		status := Status(Note, "not given")
		if b.Given {
			status = Status(Bad, "given")
		}
		breaks.Add(status, Name(b.Client).With(model.LoginName(b.Username)), Words(lossWords(b)), Words(b.Line.String()))
	}
	if len(a.Doubts) == 0 {
		return []Block{breaks}
	}
	doubts := &Table{Columns: []string{"Who", "Right that would go"}, Rest: accessRest}
	for _, d := range a.Doubts {
		who, what := doubtWords(d)
		doubts.Add(Words(strings.TrimSuffix(who, ",")), Words(what))
	}
	return []Block{breaks, Subheading("Use not seen"), doubts}
}

func givenFirst(breaks []model.Break) (list []model.Break) {
	for _, given := range []bool{true, false} {
		for _, b := range breaks {
			if b.Given == given {
				list = append(list, b)
			}
		}
	}
	return list
}
