package evidence

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

const addressA, addressB = "10.0.0.7:5000", "10.0.0.8:5000"

func socketAt(address string) Socket {
	return Socket{Name: address, Cookie: 1, IsClient: true, Counters: model.Socket{SentBytes: 100}}
}

// clientsIn words each client: its name, its state, and whether it has a socket.
func clientsIn(st *Store) string {
	var list []string
	for _, c := range account(st).Clients {
		list = append(list, fmt.Sprint(c.Name(), " ", c.State(), " ", c.Socket != nil))
	}
	return strings.Join(list, ", ")
}

// completeStore is a store whose clients and subscriptions are complete, and the source for its sockets.
func completeStore(address string) (*Store, *Source) {
	st := NewStore()
	st.Source("api", Poll).List(second(0), Listing{
		Clients: []Client{{ID: "laptop", Address: address, Connected: yes}}, Subscriptions: laptop.Subscriptions,
	})
	return st, st.Source("sockets", File)
}

func TestASocketJoinsTheClientAtItsAddress(t *testing.T) {
	st := NewStore()
	log, sockets := st.Source("log", Stream), st.Source("sockets", File)
	log.Connected(second(0), Client{ID: "laptop", Address: "::ffff:" + addressA}, true)
	silent := socketAt("10.0.0.9:1")
	silent.Counters.SentBytes = 0
	sockets.ReadSockets(second(100), []Socket{socketAt(addressA), socketAt(addressB), silent})
	require.Equal(t, addressB+" online true, laptop online true", clientsIn(st))

	sockets.Infer(second(100), addressA, []Inference{{Filter: "site/#"}})
	sockets.Explained("laptop", 0.9)
	sockets.Publishes("laptop", []model.Published{{Branch: "cmd/#", Inferred: true}})
	require.Equal(t, []string{"laptop site/#"}, filtersIn(st))
	c := account(st).Clients[1]
	require.Equal(t, 0.9, *c.Socket.Explained)
	require.Equal(t, "cmd/#", c.Publishes[0].Branch)
	log.Publishes("laptop", []model.Published{{Branch: "cmd/a"}})
	require.Equal(t, []model.Published{{Branch: "cmd/a"}}, account(st).Clients[1].Publishes, "what was read comes first")

	sockets.ReadSockets(second(101), nil)
	require.Equal(t, "laptop offline false", clientsIn(st))
	require.Empty(t, filtersIn(st))
	require.Equal(t, 1, st.Clients())
}

func TestAReusedAddressNamesNobody(t *testing.T) {
	for name, logsTheEnd := range map[string]bool{"the log has the end": true, "it has stopped": false} {
		t.Run(name, func(t *testing.T) {
			st := NewStore()
			log, sockets := st.Source("log", Stream), st.Source("sockets", File)
			log.Connected(second(0), Client{ID: "historian", Address: addressA, Persistent: yes}, false)
			sockets.ReadSockets(second(10), []Socket{socketAt(addressA)})
			require.Equal(t, "historian online true", clientsIn(st))
			if logsTheEnd {
				log.Disconnected(second(11), "historian")
			}
			next := socketAt(addressA)
			next.Cookie, next.OpenedAfter = 2, second(11)
			sockets.ReadSockets(second(12), []Socket{next})
			require.Equal(t, "historian offline false", clientsIn(st), "the log may yet name it")
			sockets.ReadSockets(second(20), []Socket{next})
			require.Equal(t, addressA+" online true, historian offline false", clientsIn(st))
		})
	}
}

func TestOnlyALastingClientContradictsACompleteList(t *testing.T) {
	healthCheck := socketAt(addressB)
	healthCheck.IsClient = false
	for name, c := range map[string]struct {
		laptopAt string
		other    Socket
		seconds  int
		complete bool
	}{
		"it lasts":               {addressA, socketAt(addressB), 10, false},
		"it races with the list": {addressA, socketAt(addressB), 1, true},
		"it has not logged in":   {addressA, healthCheck, 10, true},
		"it is behind a proxy":   {"192.0.2.1:80", healthCheck, 10, true},
	} {
		t.Run(name, func(t *testing.T) {
			st, sockets := completeStore(c.laptopAt)
			for _, at := range []int{0, c.seconds} {
				sockets.ReadSockets(second(at), []Socket{socketAt(addressA), c.other})
			}
			a := account(st)
			require.Equal(t, c.complete, a.Facts.Of(model.Clients).Complete())
			require.Equal(t, c.complete, a.Facts.Of(model.PlainSubscriptions).Complete())
			require.Equal(t, c.complete, len(a.Clients) == 1)

			sockets.ReadSockets(second(20), []Socket{socketAt(addressA)})
			require.True(t, account(st).Facts.Of(model.Clients).Complete(), "it has gone")
		})
	}
}

func TestInferenceNeitherCompletesNorUnsettlesAList(t *testing.T) {
	st, sockets := completeStore(addressA)
	infer := func(sockets *Source) {
		sockets.ReadSockets(second(0), []Socket{socketAt(addressA)})
		sockets.Infer(second(0), addressA, []Inference{{Filter: "site/#", Confidence: "high"}})
	}
	infer(sockets)
	require.Equal(t, []string{"laptop #"}, filtersIn(st))
	require.True(t, account(st).Facts.Of(model.PlainSubscriptions).Complete())

	st = NewStore()
	infer(st.Source("sockets", File))
	require.Equal(t, []string{addressA + " site/#"}, filtersIn(st))
	require.False(t, account(st).Facts.Of(model.PlainSubscriptions).Complete())
}

func TestWhatIsRecalledHoldsUntilTheConnectionCloses(t *testing.T) {
	st := NewStore()
	log, sockets := st.Source("log", Stream), st.Source("sockets", File)
	sockets.ReadSockets(second(100), []Socket{socketAt(addressA)})
	st.Source("history", File).Recall(addressA, model.Remembered{Seen: second(50), ID: "laptop", Filters: []model.RememberedFilter{
		{Filter: "a/#", Since: second(1)}, {Filter: "b/#", Since: second(1)}, {Filter: "c/#", Since: second(2), Confidence: "high"},
	}})
	presumed := func() map[string]bool {
		filters := map[string]bool{}
		for _, sub := range account(st).Subscriptions {
			filters[sub.Filter] = sub.Presumed
		}
		return filters
	}
	require.Equal(t, "laptop online true", clientsIn(st))
	require.False(t, account(st).Clients[0].Presumed)
	require.Equal(t, map[string]bool{"a/#": true, "b/#": true, "c/#": true}, presumed())

	log.Unsubscribed(second(70), "laptop", "b/#")
	sockets.Infer(time.Time{}, addressA, []Inference{{Filter: "a/#", Confidence: "high"}})
	require.Equal(t, map[string]bool{"a/#": false}, presumed())

	sockets.ReadSockets(second(101), nil)
	require.Empty(t, filtersIn(st))
}
