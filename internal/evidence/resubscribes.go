package evidence

import "mqttaudit/internal/model"

// resubscribes follows one filter of a client: a loop repeats them all.
type resubscribes struct {
	streak
	filter *filter
}

// noteResubscribe takes a grant of a filter, before it is recorded.
func (r *record) noteResubscribe(f *filter, at instant) {
	if f.status != held || f.inference != nil || f.at < r.since {
		return
	}
	x := r.more()
	if x.resubscribes == nil || x.resubscribes.filter != f && x.resubscribes.givesWay(at) {
		x.resubscribes = &resubscribes{filter: f}
	}
	if x.resubscribes.filter == f {
		x.resubscribes.add(at, model.ResubscribeGap)
	}
}

func (r *resubscribes) givesWay(at instant) bool { return !r.view().Recurs(at.time()) }

func (r *resubscribes) view() *model.Resubscribes {
	return &model.Resubscribes{Filter: r.filter.text, Count: r.count, First: r.first.time(), Last: r.last.time(), PauseSeconds: r.pause.Seconds()}
}

func (r *resubscribes) fill(s *model.Session) {
	if r != nil && r.count > 1 && (s.Resubscribes == nil || r.count > s.Resubscribes.Count) {
		s.Resubscribes = r.view()
	}
}
