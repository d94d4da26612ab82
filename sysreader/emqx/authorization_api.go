package emqx

import (
	"context"
	"fmt"
	"net/url"

	"mqttaudit/internal/access"
	"mqttaudit/sysreader/adminapi"
)

// rulesPageSize is the most that EMQX gives at once.
const rulesPageSize = 10_000

// askAuthorization decodes no field that can hold a source's password.
func askAuthorization(ctx context.Context, c *adminapi.Client) (a authorization, err error) {
	a.FromAPI = true
	var settings struct {
		NoMatch string `json:"no_match"`
	}
	if err := c.Get(ctx, "/authorization/settings", &settings); err != nil {
		return a, err
	}
	a.NoMatch = settings.NoMatch
	for _, ask := range []func(context.Context, *adminapi.Client) error{a.askSources, a.askAuthenticators, a.askListeners} {
		if err := ask(ctx, c); err != nil {
			return a, err
		}
	}
	return a, nil
}

func (a *authorization) askSources(ctx context.Context, c *adminapi.Client) error {
	type row struct {
		Type   string
		Enable *bool
		Rules  *string
	}
	rows, err := adminapi.GetRows(ctx, c, "/authorization/sources", func(reply *struct{ Sources []row }) []row { return reply.Sources })
	for _, r := range rows {
		s := source{Type: r.Type, Unread: r.Rules == nil}
		switch {
		case r.Enable != nil && !*r.Enable:
			continue
		case r.Type == fileSource && r.Rules != nil:
			s.Path, s.Text = "acl.conf", *r.Rules
		case r.Type == databaseSource:
			err = a.askDatabase(ctx, c)
		}
		a.Sources = append(a.Sources, s)
	}
	return err
}

func (a *authorization) askDatabase(ctx context.Context, c *adminapi.Client) error {
	const root = "/authorization/sources/built_in_database/rules/"
	for _, kind := range []string{"clients", "users"} {
		entries, err := askPages[access.Stored](ctx, c, root+kind+"?")
		if err != nil {
			return err
		}
		a.Stored = append(a.Stored, entries...)
	}
	var forAll access.Stored
	err := c.Get(ctx, root+"all", &forAll)
	a.Stored = append(a.Stored, forAll)
	return err
}

func (a *authorization) askAuthenticators(ctx context.Context, c *adminapi.Client) error {
	rows, err := adminapi.GetArray[struct {
		authenticator
		ID     string
		Enable *bool
		KeyIs  string `json:"user_id_type"`
	}](ctx, c, "/authentication")
	for _, r := range rows {
		if r.Enable != nil && !*r.Enable {
			continue
		}
		a.Authenticators = append(a.Authenticators, r.authenticator)
		if r.Backend != databaseSource {
			continue
		}
		users, err := askPages[struct {
			Name    string `json:"user_id"`
			IsSuper bool   `json:"is_superuser"`
		}](ctx, c, "/authentication/"+url.PathEscape(r.ID)+"/users?is_superuser=true&")
		if err != nil {
			return err
		}
		for _, u := range users {
			switch {
			case u.IsSuper && r.KeyIs == "clientid":
				a.Superusers = append(a.Superusers, access.Who{ClientID: u.Name})
			case u.IsSuper:
				a.Superusers = append(a.Superusers, access.Who{User: u.Name})
			}
		}
	}
	return err
}

func (a *authorization) askListeners(ctx context.Context, c *adminapi.Client) error {
	rows, err := adminapi.GetArray[struct {
		ID     string
		Enable bool
	}](ctx, c, "/listeners")
	for _, r := range rows {
		var listener struct {
			Mountpoint string
			Proxied    bool `json:"proxy_protocol"`
		}
		if !r.Enable {
			continue
		}
		if err := c.Get(ctx, "/listeners/"+url.PathEscape(r.ID), &listener); err != nil {
			return err
		}
		a.Mounted, a.Proxied = a.Mounted || listener.Mountpoint != "", a.Proxied || listener.Proxied
	}
	return err
}

// askPages takes a path that ends in ? or &.
func askPages[Row any](ctx context.Context, c *adminapi.Client, path string) ([]Row, error) {
	type reply struct {
		Data []Row
		Meta struct{ HasNext *bool }
	}
	page := func(n int) string { return fmt.Sprintf("%slimit=%d&page=%d", path, rulesPageSize, n) }
	return adminapi.GetPages(ctx, c, page(1), func(r *reply, pages, _ int) ([]Row, string) {
		if more := r.Meta.HasNext; more != nil && *more || more == nil && len(r.Data) == rulesPageSize {
			return r.Data, page(pages + 1)
		}
		return r.Data, ""
	})
}
