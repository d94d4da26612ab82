package evidence

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"

	"mqttaudit/internal/model"
)

func TestOnlyAPublisherIsASender(t *testing.T) {
	const tlsRecord, ping, ack = 22, 2, 4
	rapid.Check(t, func(t *rapid.T) {
		st := NewStore()
		sockets := st.Source("sockets", File)
		reader, publisher := socketAt(addressA), socketAt(addressB)
		var owed uint64 // a reading can come between a packet and its answer
		for i := range 20 {
			messages := rapid.Uint64Range(0, 5).Draw(t, "messages")
			size := tlsRecord + ack + rapid.Uint64Range(leastPublish, 200).Draw(t, "size")
			reader.Counters.ReceivedBytes += owed
			reader.Counters.SentBytes += messages * size
			owed = 0
			if i > 0 {
				owed = messages * (tlsRecord + ack)
			}
			if rapid.Bool().Draw(t, "pings") {
				reader.Counters.ReceivedBytes += tlsRecord + ping
				reader.Counters.SentBytes += tlsRecord + ping
			}
			publisher.Counters.ReceivedBytes += size
			publisher.Counters.SentBytes += tlsRecord + ack
			sockets.ReadSockets(second(i), []Socket{reader, publisher})
			st.WeighSenders()
		}
		senders := account(st).Senders
		require.Len(t, senders, 1)
		require.Equal(t, addressB, senders[0].Name())
	})
}

func TestWhatWasInferredOfAPublisherOutlastsIt(t *testing.T) {
	st := NewStore()
	log, sockets := st.Source("log", Stream), st.Source("sockets", File)
	log.Connected(second(0), Client{ID: "gw", Address: addressA, Persistent: no}, true)
	sockets.ReadSockets(second(1), []Socket{socketAt(addressA)})
	branches := []model.Published{{Branch: "site/a/#", Inferred: true}}
	sockets.Publishes(addressA, branches)
	require.Empty(t, account(st).Departures)

	log.Left(second(2), "gw", "Client gw closed its connection.")
	sockets.ReadSockets(second(3), nil)
	left := &model.Session{ID: "gw", Address: addressA, Anonymous: true, Gone: true, Publishes: branches}
	want := model.Departure{Client: "gw", Publishes: branches, At: second(2), Line: "Client gw closed its connection.", Session: left}
	require.Equal(t, []model.Departure{want}, account(st).Departures)
}
