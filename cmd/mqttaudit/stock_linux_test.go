package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestADiscoveredHomeIsQuiet(t *testing.T) {
	for name, logging := range map[string]string{"default logging": "", "subscribes logged": bt.LogSubscribes} {
		t.Run(name, func(t *testing.T) {
			if !isolated(t) {
				return
			}
			s := stockSite{bt.StartMosquitto(t, logging), t}
			s.home()
			s.join(bt.Login{ID: "laptop"}, 0, "#")
			o := discoverAs(t, nil, "--for", "10s", "--policy", s.dayOld()).outcome()
			require.NotEqual(t, model.Info, o.findingOf(t, "broad-filter", "laptop").Severity)
			for _, f := range o.Findings {
				require.True(t, f.Client == "laptop" || f.Severity < model.Error, f.Message)
			}
			require.LessOrEqual(t, o.Count(model.Warning), 4, o.serious())
		})
	}
}
