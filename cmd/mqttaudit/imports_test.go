package main

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// basics is what any package may import. They know no broker and no audit.
const basics = "show topic suggest wire address input sqlite grant access product alike"

// brokers is the packages below sysreader that each read one kind of broker. None may import another.
const (
	brokers         = "activemq aedes awsiot connstate emqx eventgrid flashmq hivemq mosquitto nanomq nats rabbitmq vernemq"
	allowedToBroker = "model evidence broker adminapi"
)

// allowed is what else each package may import, by the last part of its path.
// The flow is sources -> evidence -> coverage, measure -> Snapshot -> rules -> Result -> outputs.
var allowed = map[string]string{
	"show": "", "topic": "", "suggest": "", "wire": "", "address": "", "input": "", "sqlite": "", "grant": "", "access": "",
	"product": "", "alike": "",

	"rates":     "",
	"model":     "rates",
	"policy":    "model",
	"sparkplug": "model",

	"probe":     "model evidence rates sparkplug infer",
	"sysreader": "model evidence broker adminapi " + brokers,
	"broker":    "model evidence adminapi",
	"adminapi":  "model evidence",
	"capture":   "model evidence rates sparkplug infer",
	"host":      "model sysreader broker",
	"sockets":   "model evidence infer",
	"infer":     "model evidence",
	"doctor":    "model explain",
	"demo":      "model evidence probe",

	"coverage": "model",
	"evidence": "model coverage",
	"measure":  "model evidence rates",
	"explain":  "model coverage",
	"snapshot": "model evidence coverage measure explain rates",

	"rules":    "model policy logins measure rates",
	"logins":   "model policy",
	"draft":    "model policy logins",
	"size":     "model policy measure rates",
	"diagnose": "model policy evidence measure rates probe sysreader",

	"review":  "model policy",
	"starter": "model policy",
	"flow":    "model policy",
	"history": "model review",
	"report":  "model policy logins rates review size doctor draft flow",
	"serve":   "model report review",
	"tui":     "model rates flow",

	"run":       "model policy logins evidence measure snapshot rates sparkplug probe sysreader broker capture sockets infer rules size diagnose",
	"config":    "model policy rates probe sysreader broker host sockets rules run history",
	"mqttaudit": "model policy logins config host evidence demo probe run rules size diagnose doctor draft review history starter report serve tui",
}

func TestPackagesImportOnlyWhatIsAllowed(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "mqttaudit/...").Output()
	require.NoError(t, err)
	name := func(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }
	allowed := maps.Clone(allowed)
	for broker := range strings.FieldsSeq(brokers) {
		allowed[broker] = allowedToBroker
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		if strings.HasPrefix(paths[0], "mqttaudit/internal/testkit/") {
			continue
		}
		list, known := allowed[name(paths[0])]
		require.True(t, known, "%s is not in the list", paths[0])
		may := strings.Fields(list + " " + basics)
		for _, path := range paths[1:] {
			if strings.HasPrefix(path, "mqttaudit/") && !slices.Contains(may, name(path)) {
				t.Errorf("%s may not import %s", paths[0], path)
			}
		}
		checked++
	}
	require.Len(t, allowed, checked, "the list names a package that is gone")
}
