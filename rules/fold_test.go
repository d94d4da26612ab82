package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
)

// fleet is a scene's subscriptions: a line for each of n devices, whose number stands at each @.
func fleet(n int, line string) (subs []string) {
	for i := range n {
		subs = append(subs, strings.ReplaceAll(line, "@", fmt.Sprintf("%02d", i+1)))
	}
	return subs
}

func judged(t require.TestingT, subs []string, policyText string) *model.Result {
	s, err := (&scene{Subs: subs, Traffic: []string{"site/a/t 10 1"}}).snapshot()
	require.NoError(t, err)
	site, err := policy.Parse([]byte("site: Test\n"+policyText), IDs())
	require.NoError(t, err)
	return Judge(s, site)
}

func headlines(r *model.Result) (lines []string) {
	for _, f := range r.Folded() {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(f.Rule, " ", f.Client, " ", f.Filter)))
	}
	return lines
}

var fillIn = strings.NewReplacer(policy.BlankOwner, "OT", policy.BlankPurpose, "Work")

var entryInFix = regexp.MustCompile("- (\\{.*\\})`")

func TestLikeFindingsAreOneLineAndOneApproval(t *testing.T) {
	for want, subs := range map[string][]string{
		"unowned-wildcard gw-* cmd/%c/#":            fleet(40, "gw-@ cmd/gw-@/# 1 @d"),
		"unowned-wildcard plc* site/+/cmd/#":        fleet(40, "plc@ site/line@/cmd/# 1 2d"),
		"unowned-wildcard hmi-* site/a/+":           fleet(3, "hmi-@ site/a/+ 0 2d"),
		"unowned-wildcard esp-* cmd/%c/#":           {"esp-hall cmd/esp-hall/# 0 2d", "esp-attic cmd/esp-attic/# 0 2d", "esp-shed cmd/esp-shed/# 0 2d"},
		"unowned-wildcard hmi-* $share/g/site/a/+":  fleet(3, "hmi-@ $share/g/site/a/+ 0 2d"),
		"unowned-wildcard hmi-* $share/g/cmd/+/a/#": fleet(3, "hmi-@ $share/g/cmd/@/a/# 0 2d"),
		"broad-filter hmi-* site/#":                 fleet(40, "hmi-@ site/# 0 2d"),
	} {
		t.Run(want, func(t *testing.T) {
			r := judged(t, subs, "")
			require.Equal(t, []string{want}, headlines(r))
			require.Len(t, r.Findings, len(subs), "scripts still get each client")
			require.Equal(t, len(subs), r.Folds[0].Count)
			require.Regexp(t, fmt.Sprintf(`^1 (warning|error) \(%d in all`, len(subs)), r.Grounds())
			i := slices.IndexFunc(r.Folds[0].Steps, func(s model.Step) bool { return s.Lines != nil })
			pasted := strings.Join(r.Folds[0].Steps[i].Lines, "\n")
			require.NotEmpty(t, judged(t, subs, pasted).Findings, "nobody is named yet")
			require.Empty(t, judged(t, subs, fillIn.Replace(pasted)).Findings)
		})
	}
}

func TestWhatDiffersIsNotFolded(t *testing.T) {
	for name, subs := range map[string][]string{
		"two":                      fleet(2, "gw-@ cmd/gw-@/# 1 2d"),
		"other names":              {"mes site/a/+ 0 2d", "erp site/a/+ 0 2d", "kpi site/a/+ 0 2d"},
		"other filters":            {"gw-1 cmd/a/# 0 2d", "gw-2 cfg/a/# 0 2d", "gw-3 ota/a/# 0 2d"},
		"only a broad one covers":  fleet(5, "gw-@ site/line@/# 0 2d"),
		"different broad branches": {"gw-1 line1/# 0 2d", "gw-2 line2/# 0 2d", "gw-3 line3/# 0 2d", "x line1/a 0 2d", "x line2/a 0 2d", "x line3/a 0 2d"},
	} {
		r := judged(t, subs, "")
		require.GreaterOrEqual(t, len(r.Findings), 2, name)
		require.Empty(t, r.Folds, name)
	}
}

func TestABroadFilterStandsOutOfItsCrowd(t *testing.T) {
	subs := append(fleet(40, "gw-@ cmd/gw-@ 1 2d"), "gw-99 # 0 2d")
	r := judged(t, subs, "clients: [{id: other}]")
	require.Equal(t, []string{"broad-filter gw-99 #", "unknown-client gw-99", "unknown-client gw-*"}, headlines(r))
	require.Contains(t, r.Folds[0].Fix, "broad filter of gw-99")
	entry := entryInFix.FindStringSubmatch(r.Folds[0].Fix)[1]
	require.Equal(t, []string{"broad-filter gw-99 #"}, headlines(judged(t, subs, "clients: ["+entry+"]")))
}

// Whatever is folded, its one approval settles all of its findings, and no broad filter of anyone else.
func TestAFoldsApprovalSettlesItAndHidesNoBroadFilter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var subs []string
		for i := range rapid.IntRange(3, 30).Draw(t, "clients") {
			id := fmt.Sprint(rapid.SampledFrom([]string{"gw-", "hmi-a"}).Draw(t, "kind"), i)
			form := rapid.SampledFrom([]string{"cmd/ID/#", "ID/#", "site/N/cmd/#", "site/N/#", "site/a/+", "N/+/x", "site/#", "#"}).Draw(t, "form")
			subs = append(subs, id+" "+strings.NewReplacer("ID", id, "N", fmt.Sprint("n", i)).Replace(form)+" 0 2d")
		}
		before := judged(t, subs, "")
		for n, fold := range before.Folds {
			entry := entryInFix.FindStringSubmatch(fold.Fix)
			if entry == nil {
				continue
			}
			left := map[string]bool{}
			for _, f := range judged(t, subs, "wildcards: ["+fillIn.Replace(entry[1])+"]").Findings {
				left[f.Rule+" "+f.Client] = true
			}
			for _, f := range before.Findings {
				if f.Fold == n+1 {
					require.False(t, left[f.Rule+" "+f.Client], f.Message)
				} else if f.Rule == "broad-filter" && fold.Rule != f.Rule {
					require.True(t, left[f.Rule+" "+f.Client], f.Message)
				}
			}
		}
	})
}

func BenchmarkFoldingALargeFleet(b *testing.B) {
	s, err := (&scene{Subs: fleet(100_000, "gw-@ cmd/gw-@/# 1 2d")}).snapshot()
	require.NoError(b, err)
	for b.Loop() {
		require.Len(b, Judge(s, policy.New()).Folds, 1)
	}
}
