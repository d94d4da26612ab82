package run

import (
	"mqttaudit/internal/model"
	"mqttaudit/internal/size"
	"mqttaudit/internal/topic"
)

// FinishSize disconnects, and sizes the filters, whose paths are Config.Sized.
func (r *Run) FinishSize(filters []string, o size.Options) *size.Result {
	return size.Measure(r.traffic(r.finish(noTopics)), filters, o)
}

// Size sizes a filter by the traffic so far, and starts to sample its publishers' QoS.
func (r *Run) Size(filter string) (*size.Result, error) {
	if err := topic.Validate(filter); err != nil {
		return nil, err
	}
	if old := r.typed.Load(); old == nil || *old != topic.Path(filter) {
		r.typed.Store(new(topic.Path(filter)))
	}
	return size.Measure(r.traffic(r.snapshot(noTopics)), []string{filter}, size.Options{QoS: 1}), nil
}

func (r *Run) traffic(snap *model.Snapshot) size.Traffic {
	return size.Traffic{
		Snapshot: snap, Live: r.Meter, Retained: r.retained, Policy: r.policy.Load(),
		WithPacketIDs: r.probe == nil || r.probe.CountsAtQoS1(),
	}
}
