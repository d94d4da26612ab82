package draft

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/logins"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/rates"
	"mqttaudit/sysreader/broker"
	"mqttaudit/sysreader/mosquitto"
)

// client is what a debug log shows of one. Its login is its ID unless it is given.
type client struct {
	id, user         string
	holds, publishes []string
	will             *string
}

// scene is a site of which everything is in sight, unless spoil hides some.
type scene struct {
	// rules is an ACL file or dynamic security's. With none, the broker has no rules.
	rules, policy string
	clients       []client
	retained      []string
	past          []model.Use
	format        Format
	spoil         func(*model.Result)
}

func (sc scene) accessRules(t require.TestingT) model.AccessRules {
	dir, err := os.MkdirTemp("", "draft")
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	config := "acl_file rules"
	switch {
	case sc.rules == "":
		config = ""
	case access.FormatOf([]byte(sc.rules)) == access.DynamicSecurity:
		config = "plugin mosquitto_dynamic_security.so\nplugin_opt_config_file rules"
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules"), []byte(sc.rules), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "conf"), []byte(config), 0o600))
	store := evidence.NewStore()
	mosquitto.NewConfiguration(store.Source("configuration", evidence.Poll), broker.ConfigPlace{Dir: dir, Path: "conf", Started: time.Now()}).Refresh()
	rules := store.Account(time.Now(), time.Now()).Rules
	require.NotNil(t, rules, sc.rules)
	return rules
}

func (sc scene) input(t require.TestingT) Input {
	site, err := policy.Parse([]byte(sc.policy), nil)
	require.NoError(t, err)
	r := &model.Result{Snapshot: model.Snapshot{End: time.Date(2030, 1, 7, 6, 0, 0, 0, time.UTC), Rules: sc.accessRules(t)}}
	seen := model.Visibility{Complete: true}
	r.Coverage = model.Coverage{Clients: seen, Subscriptions: seen, Deliveries: seen, Access: seen}
	live := map[string]bool{}
	for _, c := range sc.clients {
		if c.user == "" {
			c.user = c.id
		}
		session := &model.Session{ID: c.id, User: c.user, Address: "10.0.0.1:1", Connected: new(true), DeliveriesSeen: true, Topics: c.publishes, Will: c.will}
		for _, name := range c.publishes {
			session.Publishes = model.AddPublished(session.Publishes, name, 0)
			if !live[name] {
				r.Topics = append(r.Topics, rates.Topic{Name: name})
			}
			live[name] = true
		}
		r.Clients = append(r.Clients, model.Client{Session: session})
		for _, filter := range c.holds {
			r.Subscriptions = append(r.Subscriptions, model.Subscription{Holding: &model.Holding{Client: c.id, Filter: filter}})
		}
	}
	slices.SortFunc(r.Clients, func(a, b model.Client) int { return strings.Compare(a.ID, b.ID) })
	if sc.spoil != nil {
		sc.spoil(r)
	}
	site.Annotate(&r.Snapshot)
	r.Access = logins.Of(&r.Snapshot)
	return Input{Result: r, Policy: site, Past: sc.past, Retained: sc.retained, Format: sc.format, File: "/home/me/draft"}
}

func (sc scene) draft(t require.TestingT) *Draft {
	d, err := Make(sc.input(t))
	require.NoError(t, err)
	return d
}

// anything lets some logins read and write every topic.
func anything(users ...string) (acl string) {
	for _, user := range users {
		acl += "user " + user + "\ntopic readwrite #\n"
	}
	return acl
}

// expect checks lines such as "gw may write a/b" and "hmi may-not read a". The client ID is the login's name.
func expect(t require.TestingT, d *Draft, lines ...string) {
	for _, line := range lines {
		words := strings.SplitN(line, " ", 4)
		c := d.Rules.For(access.Who{ClientID: words[0], User: words[0]})
		may := c.MayRead
		if words[2] == "write" {
			may = c.MayWrite
		}
		require.Equal(t, words[1] == "may", may(words[3]), "%s\n%s", line, d.Text)
	}
}
