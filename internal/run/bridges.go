package run

import (
	"context"

	"mqttaudit/sysreader"
)

// bridgeSetups is the bridges in the broker's configuration. The configuration's own source says what is wrong with the file.
type bridgeSetups struct{ run *Run }

func openBridges(r *Run) (source, error) { return bridgeSetups{r}, nil }

func (b bridgeSetups) read() { b.run.store.DefineBridges(sysreader.ReadBridges(*b.run.config.Config)) }

func (b bridgeSetups) Load(context.Context) error {
	b.read()
	return nil
}

func (b bridgeSetups) Follow(ctx context.Context) { every(ctx, rereadEvery, 100, b.read) }

func (bridgeSetups) Close() {}
