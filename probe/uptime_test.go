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
		{Source: "probe", Subject: "probe", Code: model.Disconnected, Affects: model.Traffic, Count: 2, Seconds: 13, Cause: errSilent.Error()},
		{Source: "probe", Subject: "probe", Code: model.Paused, Affects: model.Traffic, Count: 1, Seconds: 11, Over: true, Ended: at(16)},
	}, u.gaps("probe", model.Traffic))
}
