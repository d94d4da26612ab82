package access_test

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/access"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/internal/topic"
)

var (
	files        = flag.Int("files", 6, "how many random files of each format to compare with Mosquitto")
	dynsecPlugin = flag.String("dynsec-plugin", "", "the dynamic security `plugin` of the mosquitto on PATH, if it is not the system's")
	aclPlugin    = flag.String("acl-plugin", "", "load ACL files with this `plugin` of Mosquitto 2.1")
)

const bridgeState = "$SYS/broker/connection/a/state"

// site is a real broker with the rules on one listener, and none on another.
type site struct {
	*bt.Mosquitto
	guarded, file string
	rules         *access.Rules
}

func startSite(t *testing.T, format access.Format, text string) *site {
	t.Helper()
	port := bt.FreePort(t)
	s := &site{guarded: bt.Loopback(port), file: bt.WriteFile(t, "rules", text)}
	settings := "acl_file " + s.file
	switch {
	case format == access.DynamicSecurity && *dynsecPlugin != "":
		settings = "plugin " + *dynsecPlugin + "\nplugin_opt_config_file " + s.file
	case format == access.DynamicSecurity:
		settings = bt.DynamicSecurityFile(t, s.file)
	case *aclPlugin != "":
		settings = "plugin " + *aclPlugin + "\nplugin_opt_acl_file " + s.file
	}
	// The guarded listener is opened first, so it is ready when the other is.
	open := bt.FreePort(t)
	s.Mosquitto = &bt.Mosquitto{Port: open, Address: bt.Loopback(open), Dir: t.TempDir()}
	conf := fmt.Sprintf("per_listener_settings true\nuser root\nsys_interval 0\nset_tcp_nodelay true\n"+
		"listener %d 127.0.0.1\nallow_anonymous true\n%s\nlistener %d 127.0.0.1\nallow_anonymous true\n", port, settings, open)
	require.NoError(t, os.WriteFile(s.Dir+"/mosquitto.conf", []byte(conf), 0o600))
	s.Stdout = s.Dir + "/stdout"
	s.Run(t)
	s.rules = access.MustParse(t, format, text).OnVersion(mosquittoVersion(t))
	return s
}

func mosquittoVersion(t *testing.T) string {
	help, _ := exec.Command(bt.Need(t, "mosquitto"), "-h").Output()
	version := regexp.MustCompile(`version (\S+)`).FindSubmatch(help)
	require.NotNil(t, version, "%s", help)
	return string(version[1])
}

func (s *site) connect(t *testing.T, who access.Who) *bt.Client {
	return bt.ConnectAs(t, s.guarded, bt.Login{ID: who.ClientID, User: who.User, Password: access.Password})
}

// admits reports whether the broker takes a login.
func (s *site) admits(t *testing.T, who access.Who) bool {
	host, port, _ := net.SplitHostPort(s.guarded)
	out, err := exec.Command(bt.Need(t, "mosquitto_pub"), "-h", host, "-p", port, "-i", who.ClientID, "-u", who.User, "-P", access.Password, "-t", "t", "-n").CombinedOutput()
	require.True(t, err == nil || strings.Contains(string(out), "not authorised"), "%s", out)
	return err == nil
}

// carried publishes to each topic, and returns those that arrive.
func carried(from, to *bt.Client, topics []string) []string {
	for _, name := range topics {
		from.Publish(name, 0, nil)
	}
	from.Sync()
	to.Sync()
	_, _, got := to.Received()
	return got
}

// compare has one client subscribe, read and write, and returns how many answers it checked.
func (s *site) compare(t *testing.T, who access.Who, filters, topics []string) int {
	c := s.rules.For(who)
	if c.Barred() {
		require.False(t, s.admits(t, who), "%+v", who)
		return 1
	}
	client, other := s.connect(t, who), bt.Connect(t, s.Address, "other")
	defer client.Close()
	defer other.Close()
	var held []string
	for _, filter := range filters {
		answer := c.Subscribe(filter)
		require.Equal(t, client.Try(filter, 0).Granted(), answer.Extent == access.All, "%+v subscribes to %q: %+v", who, filter, answer)
		// Whatever the rules say, Mosquitto routes no $ topic to a share group.
		if group, path := topic.Split(filter); answer.Extent == access.All && (group == "" || !topic.IsSystem(path)) {
			held = append(held, path)
		}
	}
	// No one can publish to some topics, so there is no telling who could read them.
	sent := slices.DeleteFunc(slices.Clone(topics), func(name string) bool {
		return strings.HasPrefix(name, "$SYS") && name != bridgeState || !topic.MatchAny(held, name)
	})
	got := carried(other, client, sent)
	for _, name := range sent {
		require.Equal(t, slices.Contains(got, name), c.MayRead(name), "%+v reads %q: %+v", who, name, c.Read(name))
	}
	for _, root := range append([]string{"+"}, access.SomeRoots...) {
		if root != "$share" {
			other.Subscribe(root+"/#", 0)
		}
	}
	got = carried(client, other, topics)
	for _, name := range topics {
		require.Equal(t, slices.Contains(got, name), c.MayWrite(name), "%+v writes %q: %+v", who, name, c.Write(name))
	}
	return len(filters) + len(sent) + len(topics)
}

func TestAgreesWithMosquitto(t *testing.T) {
	t.Parallel()
	for _, format := range []access.Format{access.ACLFile, access.DynamicSecurity} {
		clients, answers := 0, 0
		for seed := range *files {
			t.Run(fmt.Sprint(format, " ", seed), func(t *testing.T) {
				d := access.NewDice(seed)
				text := d.File(format)
				s := startSite(t, format, text)
				for range 16 {
					filters := []string{"#", "$x/#", "$SYS/#", "$CONTROLx/#", "$share/g/" + d.Path()}
					for len(filters) < 30 {
						if filter := d.Path(); !strings.HasPrefix(filter, "$share") {
							filters = append(filters, filter)
						}
					}
					topics := []string{bridgeState}
					for range 100 {
						topics = append(topics, d.Topic("a/b", "b/a", "a a"))
					}
					answers += s.compare(t, d.Who(), filters, topics)
					clients++
				}
			})
		}
		t.Logf("%s: %d clients, %d answers", format, clients, answers)
	}
}

func TestRefusesTheFilesThatMosquittoRefuses(t *testing.T) {
	t.Parallel()
	refused := 0
	for seed := range 20 * *files {
		d := access.NewDice(seed)
		text := "# plant\nuser a\ntopic read a/#\ntopic b/+\n\npattern deny %c"
		for range 1 + d.IntN(2) {
			at := d.IntN(len(text) + 1)
			text = text[:at] + d.Pick(" ", " ", "\t", "\r", "\n", "\r\n", "\v", "#", "+", "\"", "\ufeff", "\u00a0", "\xe9") + text[at:]
		}
		// The broker reads the rules, and then stops as it cannot listen.
		conf := fmt.Sprintf("user root\nlistener 0 %s/missing/socket\nacl_file %s\n", t.TempDir(), bt.WriteFile(t, "rules", text))
		out, _ := exec.Command(bt.Need(t, "mosquitto"), "-c", bt.WriteFile(t, "conf", conf)).CombinedOutput()
		_, err := access.ParseACL("rules", []byte(text))
		require.Equal(t, strings.Contains(string(out), "Opening unix listen socket"), err == nil, "%q: %v\n%s", text, err, out)
		if err != nil {
			refused++
		}
	}
	require.InDelta(t, 10**files, refused, float64(8**files))
}

func TestCommandsGrantTheFilterOnMosquitto(t *testing.T) {
	t.Parallel()
	ctrl := bt.Need(t, "mosquitto_ctrl")
	granted := 0
	for seed := range *files {
		d := access.NewDice(seed)
		s := startSite(t, access.DynamicSecurity, d.File(access.DynamicSecurity))
		who, filter := access.Who{ClientID: "a", User: d.Pick("a", "a b", "$x")}, d.Pick("a/#", "$share/g/+/a b", "it's/$HOME/+")
		change := s.rules.For(who).GrantRead(filter)
		if len(change.Commands) == 0 {
			continue
		}
		granted++
		_, port, _ := net.SplitHostPort(s.guarded)
		for _, command := range change.Commands {
			command = strings.Replace(command, "mosquitto_ctrl", ctrl+" -h 127.0.0.1 -p "+port+" -u admin -P "+access.Password, 1)
			out, err := exec.Command("sh", "-c", command).CombinedOutput()
			require.NoError(t, err, "%s", out)
			require.NotContains(t, string(out), "Error", command)
		}
		name := strings.NewReplacer("+", "a", "#", "a").Replace(topic.Path(filter))
		client := s.connect(t, who).Subscribe(filter, 0)
		require.Equal(t, []string{name}, carried(bt.Connect(t, s.Address, "other"), client, []string{name}))

		saved, err := os.ReadFile(s.file)
		require.NoError(t, err)
		after := access.MustParse(t, access.DynamicSecurity, string(saved)).OnVersion(mosquittoVersion(t))
		require.Zero(t, after.For(who).GrantRead(filter))
		access.RequireOnlyOpened(t, d, s.rules, after, who.User, access.Read, filter)
		s.Stop()
	}
	require.NotZero(t, granted)
}
