package explain

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/coverage"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/activemq"
	"mqttaudit/sysreader/aedes"
	"mqttaudit/sysreader/awsiot"
	"mqttaudit/sysreader/broker"
	"mqttaudit/sysreader/emqx"
	"mqttaudit/sysreader/eventgrid"
	"mqttaudit/sysreader/flashmq"
	"mqttaudit/sysreader/hivemq"
	"mqttaudit/sysreader/mosquitto"
	"mqttaudit/sysreader/nanomq"
	"mqttaudit/sysreader/nats"
	"mqttaudit/sysreader/rabbitmq"
	"mqttaudit/sysreader/vernemq"
)

// The most characters, with short names: two lines of a terminal for a fact, and a little more for a step.
const (
	maxDetail  = 120
	maxMissing = 180
	maxRemedy  = 200
)

var products = []*broker.Product{
	{}, activemq.Product, aedes.Product, awsiot.Product, emqx.Product, eventgrid.Product, flashmq.Product,
	hivemq.Product, mosquitto.Product, nanomq.Product, nats.Product, rabbitmq.Product, vernemq.Product,
}

// everyGap has one gap of each code that this package words.
func everyGap(t *testing.T) (gaps []model.Gap) {
	source, err := os.ReadFile("../model/gap.go")
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`GapCode = "(.*)"`).FindAllStringSubmatch(string(source), -1) {
		if code := model.GapCode(match[1]); code != model.TopicsNotSaved { // worded where a saved result is loaded
			gaps = append(gaps, model.Gap{Source: "log", Code: code, Affects: model.AllFacts | model.Access, Count: 2, Cause: "a cause", Subject: "a/b"})
		}
	}
	require.NotEmpty(t, gaps)
	return gaps
}

func TestEveryGapHasFewWords(t *testing.T) {
	for _, g := range everyGap(t) {
		g = Gap(g)
		require.NotEmpty(t, g.Kind, g.Code)
		require.NotEmpty(t, g.Detail, g.Code)
		require.LessOrEqual(t, len(g.Detail), maxDetail, g.Detail)
	}
}

// everyLack has evidence with each gap, and with none, under each state of the broker's counts.
func everyLack(t *testing.T) (all []coverage.Evidence) {
	now := time.Now()
	gapSets := [][]model.Gap{nil}
	for _, g := range everyGap(t) {
		gapSets = append(gapSets, []model.Gap{g})
	}
	unseen := coverage.Count{Current: true, Unseen: 2}
	for _, gaps := range gapSets {
		for _, observed := range [][]model.Observation{nil, {{Source: "log", Facts: model.AllFacts, To: now}}} {
			for _, counts := range []map[model.Facts]coverage.Count{
				nil,
				{model.Clients: unseen, model.PlainSubscriptions: unseen},
				{model.Clients: {Current: true, AddedUp: now}, model.PlainSubscriptions: unseen},
			} {
				all = append(all, coverage.Evidence{Until: now, Clients: 1, Gaps: gaps, Observations: observed, Counts: counts})
			}
		}
	}
	return all
}

func TestWhatIsMissingIsOneSentenceAndOneShortStep(t *testing.T) {
	lacks := everyLack(t)
	for _, product := range products {
		for _, protocol := range []string{"", "5"} {
			for _, facts := range lacks {
				s := &model.Snapshot{
					Broker:  model.Broker{Product: product.Name, Protocol: protocol, Advice: Advice(product.Advice)},
					Clients: []model.Client{{Session: &model.Session{ID: "laptop"}}},
				}
				Coverage(s, &facts)
				for _, v := range s.Coverage.Of(model.AllFacts | model.Access) {
					if !v.Complete {
						requirePlain(t, product.Name, v)
					}
				}
			}
		}
	}
}

func requirePlain(t *testing.T, product string, v model.Visibility) {
	t.Helper()
	lead := v.Next().Lead()
	switch {
	case len(v.Missing) > maxMissing || strings.Contains(v.Missing, ". ") || strings.Contains(v.Missing, "("):
		t.Fatalf("not one plain sentence: %s", v.Missing)
	case lead == "" || len(lead) > maxRemedy:
		t.Fatalf("%s: not one short step for %q: %s", product, v.Missing, lead)
	case product != "mosquitto" && strings.Contains(v.Remedy, "log_type"), product == "mosquitto" && strings.Contains(v.Remedy, "--api"):
		t.Fatalf("%s: advice for another broker: %s", product, v.Remedy)
	}
}

func TestTheLogTypesAreThoseThatTheConfigurationLacks(t *testing.T) {
	config := &model.BrokerConfig{File: "/etc/m.conf", ConnectionMessages: true, LogTypes: []string{"notice", "information", "subscribe"}}
	e := explainer{Snapshot: &model.Snapshot{Broker: model.Broker{Config: config}}}
	step := e.mend(&model.Gap{Code: model.NoUnsubscribes})
	require.Equal(t, "/etc/m.conf", step.File)
	require.Equal(t, []string{"log_type unsubscribe"}, step.Lines)

	config.DefaultLogTypes = true
	require.Contains(t, e.logMore().Lines, "log_type error", "the first log_type line replaces the defaults")
}
