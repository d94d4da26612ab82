package evidence

import "time"

// instant is a time in a third of time.Time's room, as each record has several.
// Zero is a time that is not known, and comes before all others.
type instant int64

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return 0
	}
	return instant(t.UnixMicro())
}

func (i instant) time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i))
}

func (i instant) add(d time.Duration) instant { return i + instant(d.Microseconds()) }

func (i instant) sub(o instant) time.Duration {
	const longest = 200 * 365 * 24 * time.Hour // a Duration holds little more
	return time.Duration(max(min(int64(i-o), longest.Microseconds()), -longest.Microseconds())) * time.Microsecond
}

// earliest is the earlier of two times, if both are known.
func earliest(a, b instant) instant {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func instantNow() instant { return instantOf(time.Now()) }
