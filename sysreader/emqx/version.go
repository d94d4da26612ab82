package emqx

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

// version is the major, minor and patch numbers; all zero if they are not known.
type version [3]int

func parseVersion(text string) (v version) {
	_, _ = fmt.Sscanf(strings.TrimLeft(text, "ev"), "%d.%d.%d", &v[0], &v[1], &v[2])
	return v
}

func (v version) known() bool { return v != version{} }

// before is false for a version that is not known, and so is from.
func (v version) before(other ...int) bool { return v.known() && slices.Compare(v[:], other) < 0 }

func (v version) from(other ...int) bool { return v.known() && !v.before(other...) }

// countsRefusals reports whether packets.subscribe.error ever moves. Each line of releases was mended by itself.
func (v version) countsRefusals() bool {
	return v.from(5, 10, 1) || v.from(5, 9, 2) && v.before(5, 10, 0) || v.from(5, 8, 8) && v.before(5, 9, 0)
}

const supported = "mqttaudit knows EMQX 5 and 6"

// unsupported declares nothing, so that no check passes on what another version does.
var unsupported = broker.Identity{
	Name:        identity.Name,
	Unsupported: true,
	Advice: model.Advice{
		Subscriptions: "Capture its port with --sniff IFACE or --pcap FILE.",
		Clients:       "Capture its port with --sniff IFACE or --pcap FILE.",
	},
}

// identify records that the broker is EMQX. With no text, it goes by the version that is known.
func identify(store *evidence.Store, text string) version {
	if b := store.Broker(); b.Product == identity.Name {
		text = cmp.Or(text, b.Version)
	}
	v := parseVersion(text)
	if v.before(5, 0, 0) || v.from(7, 0, 0) {
		unsupported.Identify(store, text)
	} else {
		identity.Identify(store, text)
	}
	return v
}

// Version4 is a line in the product table, so that its API is named and not taken for NanoMQ's.
var Version4 = &broker.Product{
	Identity:    unsupported,
	QueuePrefix: true,
	API: &adminapi.API{
		Root:      "/api/v4",
		Recognise: recognise4,
		NewLister: adminapi.Stateless(func(context.Context, *adminapi.Client) (*adminapi.Listing, error) {
			return nil, fmt.Errorf("it is EMQX 4's, and %s: leave --api out, and pass a capture with --sniff IFACE", supported)
		}),
		Login: "EMQX 4 has the same paths, but " + supported + ".",
	},
}

func recognise4(ctx context.Context, c *adminapi.Client) (string, error) {
	type row struct{ Sysdescr, Version string }
	brokers, err := adminapi.GetRows(ctx, c, "/brokers", func(reply *struct{ Data []row }) []row { return reply.Data })
	if err != nil {
		return "", err
	}
	if len(brokers) == 0 || !strings.HasPrefix(brokers[0].Sysdescr, "EMQ") {
		return "", adminapi.ErrNotAPI
	}
	return brokers[0].Version, nil
}
