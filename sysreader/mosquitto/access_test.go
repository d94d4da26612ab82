package mosquitto

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

func TestWhichRulesAClientGets(t *testing.T) {
	hmi := model.Session{ID: "panel", User: "hmi", Address: "10.0.0.7:5000", Port: 1}
	const unknown access.Extent = ""
	const aclPlugin21 = "plugin_load acl /lib/mosquitto_acl_file.so\nplugin_opt_acl_file acl\n"
	for name, c := range map[string]struct {
		config string
		client model.Session
		want   access.Extent
		gap    model.GapCode
	}{
		"2.1's plugin":                {config: "plugin /lib/mosquitto_acl_file.so\nplugin_opt_acl_file acl", client: hmi, want: access.Part},
		"a listener that uses it":     {config: aclPlugin21 + "listener 1\nplugin_use acl\nlistener 2", client: hmi, want: access.Part},
		"a listener that does not":    {config: aclPlugin21 + "listener 1\nlistener 2\nplugin_use acl", client: hmi, want: access.All},
		"a plugin with no say":        {config: "plugin /lib/mosquitto_password_file.so", client: hmi, want: access.All},
		"another plugin":              {config: "acl_file acl\nauth_plugin /lib/go-auth.so", client: hmi, want: unknown, gap: model.RulesUnknown},
		"another listener's plugin":   {config: "per_listener_settings true\nlistener 1\nlistener 2\nplugin x.so", client: hmi, want: access.All, gap: model.RulesUnknown},
		"a file that is not there":    {config: "acl_file gone", client: hmi, want: unknown, gap: model.RulesUnread},
		"dynamic security, malformed": {config: "plugin mosquitto_dynamic_security.so\nplugin_opt_config_file acl", client: hmi, gap: model.RulesUnread},
		"a login that is not known":   {config: "acl_file acl", client: model.Session{ID: "hmi"}, want: unknown},
		"no login":                    {config: "acl_file acl", client: model.Session{ID: "hmi", Anonymous: true}, want: access.None},
		"the ID is the login":         {config: "acl_file acl\nlistener 1\nuse_username_as_clientid true", client: model.Session{ID: "hmi"}, want: access.Part},
		"the broker's own bridge": {
			config: "acl_file acl\nconnection up\naddress far\nlocal_clientid own\ntopic # out", client: model.Session{ID: "own", Bridge: true}, want: access.All,
		},
		"another broker's bridge": {config: "acl_file acl", client: model.Session{ID: "far", User: "hmi", Address: "far:1", Bridge: true}, want: access.Part},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(dir, "acl"), []byte("user hmi\ntopic read site/a/#\n"), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "conf"), []byte(c.config), 0o600))
			store := evidence.NewStore()
			NewConfiguration(store.Source("configuration", evidence.Poll), broker.ConfigPlace{Dir: dir, Path: "conf", Started: time.Now()}).Refresh()
			a := store.Account(time.Now(), time.Now())
			var answer access.Answer
			if a.Rules != nil {
				answer, _ = a.Rules.Read(&c.client, "site/#")
			}
			require.Equal(t, c.want, answer.Extent)
			verdict := a.Facts.Of(model.Access)
			require.Equal(t, c.gap == "", verdict.Complete())
			if c.gap != "" {
				require.Equal(t, c.gap, verdict.Gap.Code)
			}
		})
	}
}
