package measure

import "mqttaudit/internal/evidence"

// fewCarried is too few messages for a fit to show that they are missing.
const fewCarried = 5

// readCarried takes the word of a fit to the byte, where no source shows each message.
func (j judge) readCarried(f *flow) {
	k := f.to.Socket
	if f.tallied || !j.confirmed(f) || k == nil {
		return
	}
	c, fitted := j.Account.Carried[f.Holding]
	switch {
	case !f.live():
		f.Weighed = f.Exhaustive()
	case !fitted || c.Matched == 0 || c.Missed > 0 && f.maySkipOwn() && f.mayPublish():
	case c.Missed == 0 && !c.Unsure:
		f.Seen, f.Weighed = true, true
	case c.Missed == 0:
	case c.Unsure || c.Missed < fewCarried:
		f.Behind = true
	default:
		f.Seen, f.stopped = c.Missed < c.Matched, f.stopped || c.Missed == c.Matched
		f.missed, f.tally = max(f.missed, uint64(c.Missed)), evidence.Tally{Topic: c.Topic}
		f.DeliveredRate, f.Estimated = new(f.DeliveryRate.Value()*float64(c.Matched-c.Missed)/float64(c.Matched)), true
	}
}

// mayPublish reports whether the client sends more than acknowledgements, of which one is shorter than any message.
func (f *flow) mayPublish() bool {
	recent := f.to.Socket.Recent
	return len(f.to.Publishes) > 0 || recent.Received > 0 && (!f.mayAcknowledge() || 2*recent.Received > recent.Sent)
}
