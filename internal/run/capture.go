package run

import "mqttaudit/internal/capture"

// lendProbe has a live capture compare its TLS connections with the probe's messages.
func (r *Run) lendProbe() {
	for _, s := range r.sources {
		if s, ok := s.(interface{ UseTracer(capture.Tracer) }); ok {
			s.UseTracer(r.probe)
		}
	}
}
