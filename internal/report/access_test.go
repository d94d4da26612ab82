package report

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

func accessIn(t *testing.T, format string, r *model.Result) string {
	f, err := Access.Named(format)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, f.Write(&out, r, Style{}))
	return strings.TrimPrefix(out.String(), "\ufeff")
}

func TestAccessKeepsNamesAsText(t *testing.T) {
	page, trial := hostile(t, hostileNames), hostile(t, hostileNames)
	trial.Access.Tried = hostileNames[0]
	for _, name := range hostileNames {
		names := []string{name, name}
		trial.Access.Breaks = append(trial.Access.Breaks, model.Break{Client: name, Username: name, Filter: name, Lost: names, Line: access.Line{File: name, Text: name}})
		trial.Access.Doubts = append(trial.Access.Doubts, model.Doubt{Username: &name, Clients: names, Filters: names})
	}
	for _, r := range []*model.Result{page, trial} {
		for _, format := range Access.Names() {
			out := strings.ReplaceAll(accessIn(t, format, r), "\r\n", "\n")
			require.False(t, strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && show.Invisible(r) }), format)
		}
		require.NotRegexp(t, `<(script|img|iframe)`, accessIn(t, "html", r))
		rows, err := csv.NewReader(strings.NewReader(accessIn(t, "csv", r))).ReadAll()
		require.NoError(t, err)
		require.Len(t, rows, 1+2*len(hostileNames))
		for _, row := range rows {
			require.NotRegexp(t, `(^|;|\n)\s*[-=+@]`, strings.Join(row, "\n"))
		}
	}
}

func TestAccessFitsAndNeverCallsUnseenUseUnused(t *testing.T) {
	long := strings.Repeat("level/", 30) + "#"
	r := judged(t, plant(), plantPolicy)
	r.Access = &model.AccessReview{Logins: []model.Login{
		{Username: "away", MayRead: []string{"a"}, MayWrite: []string{"a"}},
		{Username: strings.Repeat("name", 20), Clients: []string{"c"}, MayRead: []string{long}, Reads: []string{long}, MayWrite: []string{"b"}},
	}}
	text := accessIn(t, "text", r)
	for line := range strings.Lines(text) {
		require.LessOrEqual(t, ansi.StringWidth(line), 100, line)
	}
	require.Regexp(t, `read +a +unseen: no client in sight`, text)
	require.Regexp(t, `write +b +unseen`, text)
	require.Contains(t, text, "(more may be unseen)")
	require.NotContains(t, text, "nothing")
}

func TestAccessWithNoRulesSaysHowToSeeThem(t *testing.T) {
	r := judged(t, plant(), plantPolicy)
	r.Coverage.Access = model.Visibility{Missing: "Not known.", Remedy: "Use sudo."}
	require.Equal(t, model.Incomplete, r.AccessOutcome())
	for _, format := range Access.Names() {
		require.Contains(t, accessIn(t, format, r), "Use sudo.", format)
	}
}

func TestAFilterIsNoPartOfItself(t *testing.T) {
	b := model.Break{Action: model.Read, Filter: "site/+/data", Lost: []string{"site/+/data"}}
	require.Equal(t, "could receive only part of site/+/data", lossWords(b))
}
