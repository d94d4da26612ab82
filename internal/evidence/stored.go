package evidence

// confirmStored takes the broker's word that some sessions exist at this point of its log, each
// with exactly these filters beside its shared ones. It settles doubts, and adds no client.
func (s *Source) confirmStored(l *Listing) {
	at := s.date(s.through.time())
	stored := map[string]*record{}
	for _, c := range l.Clients {
		r := s.find(c.ID)
		if !r.known() || r.status == ended || c.Persistent == nil || !*c.Persistent {
			continue
		}
		// After a break, it may have connected or left unseen.
		if from, _ := s.watch.start(SessionEvents); r.epoch < from {
			continue
		}
		stored[c.ID] = r
		s.store.touch(r.entry)
		r.hold(s, SessionEvents, at)
		if r.offline() { // one that is connected can still give its session up as it leaves
			r.persistent = yes
		}
		for _, f := range r.filters.list {
			if !isShared(f.text) {
				f.lower(unlikely, at)
			}
		}
	}
	for _, sub := range l.Subscriptions {
		r := stored[sub.Client]
		if r == nil {
			continue
		}
		f := r.filter(sub.Filter)
		if f.status == ended {
			f.bankTime()
			f.since, f.sinceExact = at, false
		}
		f.hold(s, SubscriptionEvents, at)
		f.qos, f.unsubscribed = sub.QoS, false
	}
	for _, r := range stored {
		for _, f := range r.filters.list {
			if f.status == unlikely && !isShared(f.text) {
				f.lower(ended, at)
			}
		}
	}
}
