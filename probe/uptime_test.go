package probe

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

func TestUptimeGivesEverySecondOneReason(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	var u uptime
	u.connected(at(0))
	u.pause(at(5))
	u.advance(at(15))
	require.Equal(t, errPaused, u.offline())
	u.failed(at(16), errors.New("refused"))
	u.connected(at(20))
	require.NoError(t, u.offline())
	u.lose(at(40), errSilent, 8*time.Second)
	u.advance(at(41))

	require.Equal(t, 17*time.Second, u.observed)
	require.Equal(t, []model.Gap{
		{Kind: model.GapDisconnected, Source: "probe", Seconds: 13, Detail: "disconnected 2 times, for 13 s in all (the broker stopped answering)"},
		{Kind: model.GapPaused, Source: "probe", Seconds: 11, Detail: "the auditor itself was paused 1 time, for 11 s in all"},
	}, u.gaps("probe"))
}
