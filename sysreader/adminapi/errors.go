package adminapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// ErrNotAPI never says what the reply was: HiveMQ's can hold a client's password.
var ErrNotAPI = errors.New("the reply is not what this API should send")

// transportError passes on only errors that cannot quote what the server sent.
func transportError(err error) error {
	if cert, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; give its authority with --cafile", cert)
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return errors.New("no answer in time")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op
	}
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("it speaks plain HTTP; use http://")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the reply was cut short")
	}
	return errors.New("no HTTP reply; check the port, and http:// against https://")
}

// statusError is any status but 200.
type statusError struct {
	status    int
	anonymous bool
	challenge string // never shown
}

func (e statusError) Error() string {
	text := fmt.Sprintf("%d %s", e.status, http.StatusText(e.status))
	switch {
	case e.status/100 == 3:
		return text + ": redirects are not followed, so give the final URL"
	case !RefusedLogin(e):
		return text
	case e.anonymous:
		return text + ": it needs credentials (MQTTAUDIT_API_USERNAME and MQTTAUDIT_API_PASSWORD)"
	}
	return text + ": the credentials are wrong, or lack the right"
}

// StatusOf is zero for an error that is no HTTP status.
func StatusOf(err error) int {
	e, _ := errors.AsType[statusError](err)
	return e.status
}

// RefusedLogin reports whether the server turned down the credentials, or their absence.
func RefusedLogin(err error) bool {
	return StatusOf(err) == http.StatusUnauthorized || StatusOf(err) == http.StatusForbidden
}

// Refused reports whether it was this product that turned down the credentials.
func (api *API) Refused(err error) bool {
	e, _ := errors.AsType[statusError](err)
	return api.Realm != "" && RefusedLogin(err) && strings.Contains(e.challenge, `="`+api.Realm+`"`)
}
