package suggest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mqttaudit/internal/topic"

	"github.com/stretchr/testify/require"
)

func TestNearest(t *testing.T) {
	names := []string{
		"dev/AB12/report", "home/kitchen/temperature", "flat/kitchen/sensor1/temperature", "acme/berlin/pump3/status", "test/topic", "cell/1", "cell/2",
		"el/rf", "gw/l1/pump ", "site/a/telemetry/t", "site/b/telemetry/t", "jobs", "$SYS/broker/uptime", "a/1", "b/1", "/lead/x", "plant2/edge/mill/rpm",
		"dotted.name.here", "line_01/speed", "küche/licht", "knx/1.1.10/v", "spBv1.0/G/NDATA/E1", "spBv1.0/G/DDATA/E1/D1",
	}
	for filter, want := range map[string]string{
		"dev/ab12/report": "dev/AB12/report case", "home/+/Temperature": "home/+/temperature case",
		"flat/+/temperature": "flat/+/+/temperature missing-level", "acme/+/+/+/status": "acme/+/+/status extra-level",
		"/test/topic": "test/topic empty-level", "cell/1/": "cell/1 empty-level", "lead/x": "/lead/x empty-level", "el": "el/# traffic-below",
		"gw/l1/pump": "gw/l1/pump  characters", "site/a/telemtry/#": "site/a/telemetry/# misspelling", "cell/*": "cell/+ foreign-wildcard",
		"/workers/jobs": "jobs shell-expansion", "/broker/uptime": "$SYS/broker/uptime shell-expansion", "+/broker/uptime": "$SYS/broker/uptime dollar-topic",
		"a/1,b/1": "a/1 list", "'site/#'": "site/# characters", "site.*.telemetry.>": "site/+/telemetry/# foreign-wildcard",
		`site\a\telemetry\t`: "site/a/telemetry/t separator", "site/{area}/telemetry/#": "site/+/telemetry/# placeholder",
		"site/${AREA}/Telemetry/t": "site/+/telemetry/t placeholder", "site//telemetry/t": "site/+/telemetry/t shell-expansion",
		"h\u043eme/+/temperature": "home/+/temperature characters", "home/\u200bkitchen/#": "home/kitchen/# characters",
		"mill/rpm": "plant2/edge/mill/rpm missing-level", "prod/home/#": "home/# extra-level", "home/kitchen/temp": "home/kitchen/temperature truncation",
		"home/temperature/kitchen": "home/kitchen/temperature swapped-levels", "homekitchen/temperature": "home/kitchen/temperature separator",
		"dotted/name/here": "dotted.name.here separator", "line-1/speed": "line_01/speed characters", "kuche/licht": "küche/licht characters",
		"site/*": "site/# foreign-wildcard", "acme/berlin/pump*/status": "acme/berlin/+/status foreign-wildcard",
		"site/telemetry/#":   "site/+/telemetry/# missing-level",
		"home/#/temperature": "home/+/temperature foreign-wildcard", "site/a#": "site/a/# separator", "$sys/#": "$SYS/# case",
		"SYS/broker/#": "$SYS/broker/# characters",
		"zzz/qqq/#":    "", "home/kitchen/pressure": "", "home/garage/temperature": "", "site/zzzzz/#": "", "warehouse/+/humidity": "",
		"#": "", "uptime": "", "spBv1.0/G/DDEATH/#": "",
		"knx/1.11.0/v": "knx/1.1.10/v other-number", "spBv1.0/G/DDATA/E1": "spBv1.0/G/DDATA/E1/# traffic-below", "home%2F%2B%2F%23": "home/+/# characters",
		"kÃ¼che/+": "küche/+ characters", "mqtt://broker/home/#": "home/# address", "home/#/": "home/# empty-level",
	} {
		got := ""
		if found := Nearest(filter, slices.Values(names)); len(found) > 0 {
			got = fmt.Sprint(found[0].Path, " ", found[0].Faults()[0].Fault)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", filter, got, want)
		}
	}
	require.Equal(t, "b/1", Nearest("a/1,b/1", slices.Values(names))[1].Path)
}

func TestRepair(t *testing.T) {
	for filter, want := range map[string]string{
		"home/#/temperature": "home/+/temperature", "site/line1#": "site/line1/#", "home/kit+/t": "home/+/t", "site/#/": "site/#",
		`"site/#"`: "site/#", "site.#": "site/#", "a/b\r": "a/b", "": "#", "$share/g": "$share/g/#", "$share//a": "$share/group/a", "$SHARE/g/a": "$share/g/a",
	} {
		require.Equal(t, want, Repair(filter), filter)
	}
}

// plant has siblings that are a letter or a digit apart.
func plant() (names []string) {
	for _, area := range []string{"north", "south", "norte"} {
		for _, line := range []string{"line1", "line2", "line12", "liner"} {
			for _, kind := range []string{"telemetry", "state", "status"} {
				for _, tag := range []string{"temperature", "temperature2", "pressure", "speed"} {
					names = append(names, strings.Join([]string{"acme", area, line, kind, tag}, "/"))
				}
			}
		}
	}
	return names
}

func corrupt(r *rand.Rand, filter string) string {
	levels := strings.Split(filter, "/")
	i := r.IntN(len(levels))
	word := levels[i]
	at := r.IntN(len(word))
	switch fault := r.IntN(14); {
	case fault == 0:
		return "/" + filter
	case fault == 1:
		return filter + "/"
	case fault == 2:
		return `"` + filter + `"`
	case fault == 3:
		return strings.ReplaceAll(filter, "/", ".")
	case fault == 4:
		levels = slices.Insert(levels, i, []string{"+", "prod"}[r.IntN(2)])
	case fault == 5 && len(levels) > 2:
		levels = slices.Delete(levels, i, i+1)
	case word == "+":
		levels[i] = []string{"*", "{id}", "${NAME}"}[r.IntN(3)]
	case word == "#":
		levels[i] = ">"
	case len(word) < 4:
	case fault < 8:
		levels[i] = word[:at] + strings.ToUpper(word[at:])
	case fault == 8:
		levels[i] = word[:at] + word[at+1:]
	case fault == 9:
		levels[i] = word[:at] + "x" + word[at:]
	case fault == 10:
		levels[i] = word[:max(3, at)]
	case fault == 11:
		levels[i] = word + []string{" ", "\u00a0", "\u200b"}[r.IntN(3)]
	default:
		levels[i] = strings.Replace(word, "e", "\u0435", 1)
	}
	return strings.Join(levels, "/")
}

func TestCorruptedFiltersAreMended(t *testing.T) {
	names := plant()
	r := rand.New(rand.NewPCG(5, 5))
	matches := func(path string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !topic.Match(path, name) })
	}
	tried := 0
	mended := 0
	exact := 0
	for tried < 2000 {
		levels := strings.Split(names[r.IntN(len(names))], "/")
		for i := 1; i < len(levels); i++ {
			if n := r.IntN(8); n < 2 {
				levels[i] = "+"
			} else if n == 2 {
				levels = append(levels[:i], "#")
			}
		}
		working := strings.Join(levels, "/")
		broken := corrupt(r, working)
		if r.IntN(2) == 0 && !strings.Contains(broken, "//") && broken[0] != '/' && !strings.HasSuffix(broken, "/") {
			broken = corrupt(r, broken)
		}
		if len(matches(broken)) > 0 {
			continue
		}
		tried++
		found := Nearest(broken, slices.Values(names))
		if len(found) > 0 && !slices.ContainsFunc(matches(working), func(name string) bool { return !topic.Match(found[0].Path, name) }) {
			mended++
			if len(matches(found[0].Path)) == len(matches(working)) {
				exact++
			}
		} else if len(found) > 0 {
			t.Logf("%q from %q became %q", broken, working, found[0].Path)
		} else {
			t.Logf("%q from %q", broken, working)
		}
	}
	t.Logf("of %d, %d receive the intended topics, and %d just those", tried, mended, exact)
	require.GreaterOrEqual(t, mended, tried*95/100)
	require.GreaterOrEqual(t, exact, tried*80/100, "a wider filter is the answer only where the fault lost information")
}

func FuzzNearest(f *testing.F) {
	for _, seed := range []string{"acme/+/line1#", "'a.*.{x}'", "$share/g", "a/1,b/#/", "/workers//"} {
		f.Add(seed, "acme/north//x")
	}
	f.Fuzz(func(t *testing.T, filter, name string) {
		require.NoError(t, topic.Validate(Repair(filter)))
		if name == "" || topic.HasWildcard(name) {
			t.Skip()
		}
		for _, c := range Nearest(filter, slices.Values([]string{name, "a/1"})) {
			require.NoError(t, topic.Validate(c.Path))
			require.True(t, c.Topic == "" || topic.Match(c.Path, c.Topic), "%q for %q", c.Path, c.Topic)
		}
	})
}

func BenchmarkNearest(b *testing.B) {
	for _, c := range []struct{ name, shape, filter string }{
		{"plant", "site/a/line/pack%02[2]d/telemetry/unit%05[3]d/temperature_sensor_%02[4]d", "site/a/line/+/Telemetry/+/temperature_sensor_07"},
		{"unique IDs", "devices/%08[1]x-41d4-a716-4466/state/%[4]d", "device/+/stat/#"},
		{"nothing near", "devices/%08[1]x-41d4-a716-4466/state/%[4]d", "warehouse/north/+/humidity"},
	} {
		names := make([]string, 1_000_000)
		for i := range names {
			names[i] = fmt.Sprintf(c.shape, uint32(i)*2654435761, i/60%40, i/2400, i%60)
		}
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				Nearest(c.filter, slices.Values(names))
			}
		})
	}
}
