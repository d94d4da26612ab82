package run

import "mqttaudit/internal/sockets"

func openSockets(r *Run) (source, error) {
	return sockets.New(sockets.Options{Place: *r.config.Sockets, Store: r.store, Remembered: r.config.Remembered}), nil
}
