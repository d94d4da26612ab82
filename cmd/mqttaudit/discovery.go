package main

import (
	"context"
	"errors"

	"mqttaudit/internal/config"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/host"
	"mqttaudit/internal/model"
	"mqttaudit/internal/run"
	"mqttaudit/internal/wire"
	"mqttaudit/probe"
)

var errNoLogin = errors.New("the broker wants a login, so no topic was measured")

// tryWithoutLogin leaves the probe out of an audit if nobody named a URL or a login, and the broker wants one.
func tryWithoutLogin(ctx context.Context, settings *config.Config, audit *run.Config) error {
	e := audit.Endpoint
	if e == nil || !settings.Found.GaveURL || e.Username != "" || e.ClientID != "" || settings.Cert != "" {
		return nil
	}
	err := connectOnce(ctx, e, settings.Found.Chosen)
	if err == nil || errors.Is(err, probe.ErrNoSlot) { // the probe waits for a slot itself
		return nil
	}
	audit.Endpoint = nil
	if errors.Is(err, probe.ErrWantsLogin) {
		notice("to measure topics too, add a login: -u NAME --password-file FILE")
		return errNoLogin
	}
	notice("%v", err)
	notice("going on without a connection, so no topic is seen")
	return err
}

// connectOnce spares the broker an attempt that its configuration rules out. Its log would show that as a client that is refused again and again.
func connectOnce(ctx context.Context, e *probe.Endpoint, l *host.Listener) error {
	if !l.AllowAnonymous && l.PasswordFile != "" {
		return probe.ErrWantsLogin
	}
	conn, err := e.Connect(ctx, e.NewID(), probe.Receiver{Publishes: func([]wire.Publish) {}})
	if err == nil {
		conn.Close()
	}
	return err
}

// discoveryGaps is a store that starts with what discovery could not use.
func discoveryGaps(found *config.Discovery, refusal error) *evidence.Store {
	store := evidence.NewStore()
	var gaps []model.Gap
	if found.DeniedLog != "" {
		gaps = append(gaps, model.Gap{Code: model.NeedsRoot, Subject: found.DeniedLog})
	}
	if found.LogError != nil {
		gaps = append(gaps, model.Gap{Code: model.SourceFailed, Subject: "log", Cause: found.LogError.Error()})
	}
	if refusal != nil {
		gaps = append(gaps, model.Gap{Code: model.SourceFailed, Subject: "probe", Cause: refusal.Error()})
	}
	for _, gap := range gaps {
		store.Source("discovery", evidence.File).Gap(gap)
	}
	return store
}
