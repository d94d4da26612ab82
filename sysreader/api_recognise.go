package sysreader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

// candidates returns the products that have an API, starting with those whose root the URL names.
func (a *API) candidates() []*broker.Product {
	var named, others []*broker.Product
	for _, p := range products {
		switch {
		case p.API == nil:
		case a.client.NamesRoot(p.API):
			named = append(named, p)
		default:
			others = append(others, p)
		}
	}
	return slices.Concat(named, others)
}

// recognise asks each product's own question.
func (a *API) recognise(ctx context.Context) error {
	var refusal, trouble error
	var logins, names []string
	for _, p := range a.candidates() {
		client := a.client.Under(p.API)
		version, err := p.API.Recognise(ctx, client)
		switch status := adminapi.StatusOf(err); {
		case err == nil:
			p.Identify(a.store, version)
			a.product = p
			a.client = client
			a.list = p.API.NewLister(a.store)
			return nil
		case p.API.Refused(err): // further questions would only fill its log
			return fmt.Errorf("%w. %s", err, p.API.Login)
		case adminapi.RefusedLogin(err):
			refusal = cmp.Or(refusal, err)
			logins = append(logins, p.API.Login)
		case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status/100 == 3:
			trouble = cmp.Or(trouble, err)
		case status == 0 && !errors.Is(err, adminapi.ErrNotAPI):
			return err
		}
		names = append(names, p.Name)
	}
	switch {
	case len(logins) == len(names): // a proxy, whatever is behind it
		return refusal
	case refusal != nil:
		return fmt.Errorf("%w. %s", refusal, strings.Join(logins, " "))
	case trouble != nil:
		return fmt.Errorf("no known admin API answers there (%w)", trouble)
	}
	return fmt.Errorf("no known admin API answers there (tried %s); check the port and the path", strings.Join(names, ", "))
}
