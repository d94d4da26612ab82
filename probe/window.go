package probe

import "time"

// fullFor is how long a window is taken to stay full.
const fullFor = time.Second

// window tells when a broker waits for acknowledgements, so that a nap would cap
// the rate. It may allow far fewer in flight than Receive Maximum, and does not say so.
type window struct {
	most   int // the most messages that have been acknowledged at once
	fullAt time.Time
}

// mayBeFull takes the number of messages that are to be acknowledged. A full
// window gives the same number each time, and never a higher one.
func (w *window) mayBeFull(messages int, now time.Time) bool {
	if now.Sub(w.fullAt) >= fullFor && messages == w.most {
		w.fullAt = now
	}
	w.most = max(w.most, messages)
	return now.Sub(w.fullAt) < fullFor
}
