package sysreader

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// maxReply has room for some 400,000 rows from an API that does not page.
	maxReply = 128 << 20
	// maxPages and maxRows end a listing whose pages never do.
	maxPages = 5000
	maxRows  = 2_000_000

	dialTimeout    = 10 * time.Second
	requestTimeout = time.Minute
)

// errNotAPI never says what the reply was: HiveMQ's can hold a client's password.
var errNotAPI = errors.New("the reply is not what this API should send")

// apiClient makes GET requests below one URL.
type apiClient struct {
	http           *http.Client
	host           string
	base           string // without credentials or a last slash
	user, password string
}

func newAPIClient(o APIOptions) (*apiClient, error) {
	address := strings.TrimSpace(o.URL)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	// An @ further on means that a password with a / ? or # in it was taken for the host.
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("the API address is not like http://host:18083 or https://host/prefix (put a password in MQTTAUDIT_API_PASSWORD)")
	}
	password, _ := u.User.Password()
	return &apiClient{
		host: u.Host, base: u.Scheme + "://" + u.Host + strings.TrimRight(u.EscapedPath(), "/"),
		user: cmp.Or(o.Username, u.User.Username()), password: cmp.Or(o.Password, password),
		http: &http.Client{
			Timeout: requestTimeout,
			// With no proxy and no redirect, the credentials go only where the user said.
			Transport:     &http.Transport{TLSClientConfig: o.TLS.Clone(), DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: dialTimeout},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// under returns a client for a product's endpoints.
func (c apiClient) under(api *adminAPI) *apiClient {
	if !strings.HasSuffix(c.base, api.root) {
		if strings.HasPrefix(api.root, "/api/") {
			c.base = strings.TrimSuffix(c.base, "/api")
		}
		c.base += api.root
	}
	if api.keyAsUser && c.user == "" {
		c.user, c.password = c.password, ""
	}
	return &c
}

// get decodes the JSON at a path, which is escaped and may have a query.
func (c *apiClient) get(ctx context.Context, path string, into any) error {
	body, err := c.fetch(ctx, path)
	if err == nil && json.Unmarshal(body, into) != nil {
		err = errNotAPI
	}
	if err != nil {
		name, _, _ := strings.Cut(path, "?")
		return fmt.Errorf("GET %s: %w", name, err)
	}
	return nil
}

func (c *apiClient) fetch(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+path, nil)
	if err != nil {
		return nil, errNotAPI
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "mqttaudit")
	if c.user != "" {
		req.SetBasicAuth(c.user, c.password)
	} else if c.password != "" {
		req.Header.Set("Authorization", "Bearer "+c.password)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, transportError(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, statusError{resp.StatusCode, c.user == "" && c.password == ""}
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if err != nil {
		return nil, transportError(err)
	}
	if len(body) > maxReply {
		return nil, fmt.Errorf("the reply is larger than %d MiB", maxReply>>20)
	}
	return body, nil
}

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
}

func (e statusError) Error() string {
	text := fmt.Sprintf("%d %s", e.status, http.StatusText(e.status))
	switch {
	case e.status/100 == 3:
		return text + ": redirects are not followed, so give the final URL"
	case !refusedLogin(e):
		return text
	case e.anonymous:
		return text + ": it needs credentials (MQTTAUDIT_API_USERNAME and MQTTAUDIT_API_PASSWORD)"
	}
	return text + ": the credentials are wrong, or lack the right"
}

// statusOf is zero for an error that is no HTTP status.
func statusOf(err error) int {
	e, _ := errors.AsType[statusError](err)
	return e.status
}

func refusedLogin(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

// getPages collects the rows from a path and the pages after it. For each
// reply, read gives its rows and the next path, which is empty at the end.
// Nil rows are an error: only an empty list means that there is nothing.
func getPages[Reply, Row any](ctx context.Context, c *apiClient, path string, read func(reply *Reply, pages, rows int) ([]Row, string)) ([]Row, error) {
	name, _, _ := strings.Cut(path, "?")
	var all []Row
	for pages := 1; path != ""; pages++ {
		var reply Reply
		if err := c.get(ctx, path, &reply); err != nil {
			return nil, err
		}
		rows, next := read(&reply, pages, len(all))
		if rows == nil {
			return nil, fmt.Errorf("GET %s: %w", name, errNotAPI)
		}
		all = append(all, rows...)
		if next == path || next != "" && (pages == maxPages || len(all) > maxRows) {
			return nil, fmt.Errorf("GET %s: the pages do not end", name)
		}
		path = next
	}
	return all, nil
}

// getRows is getPages for a reply that has one page.
func getRows[Reply, Row any](ctx context.Context, c *apiClient, path string, rows func(*Reply) []Row) ([]Row, error) {
	return getPages(ctx, c, path, func(r *Reply, _, _ int) ([]Row, string) { return rows(r), "" })
}

// getArray is getRows for a reply that is a bare array.
func getArray[Row any](ctx context.Context, c *apiClient, path string) ([]Row, error) {
	return getRows(ctx, c, path, func(rows *[]Row) []Row { return *rows })
}

// loose is a field that brokers fill with another type where it has no value,
// such as "undefined" for a number or [] for an object.
type loose[T any] struct{ value T }

func (l *loose[T]) UnmarshalJSON(data []byte) error {
	var value T
	if json.Unmarshal(data, &value) == nil {
		l.value = value
	}
	return nil
}
