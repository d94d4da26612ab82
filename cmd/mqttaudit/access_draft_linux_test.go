package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/internal/topic"
)

var (
	drafts   = flag.Int("drafts", 4, "how many random plants to load a draft into")
	draftFor = flag.String("draft-for", "8s", "how long to listen to one that has no debug log; inference needs more")
)

// laxPlant is a plant in which every login may do anything, and a laptop that is not listed reads it all.
type laxPlant struct {
	*plant
	laptop *program
	round  int
}

func startLaxPlant(p *plant) *laxPlant {
	register := p.register()
	lax := &laxPlant{plant: p, laptop: p.add(&program{Login: bt.Login{ID: "laptop"}, holds: []string{"#"}})}
	for _, c := range p.programs {
		if c != p.bridged().gateway {
			c.mayRead, c.mayWrite = append(c.mayRead, "+/#"), []string{"#"}
			c.Will = pick(p.random, "status/"+c.ID, p.root+"/"+c.ID+"/online")
		}
	}
	admin := p.add(&program{Login: bt.Login{ID: "admin"}, mayWrite: []string{"$CONTROL/#"}})
	admin.mayRead = admin.mayWrite
	p.start()
	admin.client.Close()
	for i, line := range p.lines {
		go publishUnevenly(line.gateway.client, line.gateway.publishes[0], uint64(i))
	}
	p.programs = p.programs[:len(p.programs)-1]
	require.NoError(p.t, os.WriteFile(p.policy, []byte(register), 0o600))
	return lax
}

// publishUnevenly lets byte counts tell a gateway from the others.
func publishUnevenly(c *bt.Client, name string, seed uint64) {
	for random := rand.New(rand.NewPCG(seed, 3)); ; {
		select {
		case <-c.Done():
			return
		case <-time.After(time.Duration(random.IntN(600)) * time.Millisecond):
			c.Publish(name, 1, make([]byte, random.IntN(200)))
		}
	}
}

// follow runs the commands that are printed below a heading, and waits for the reload if there is one.
func follow(t *testing.T, broker *bt.Mosquitto, printed, heading string, env ...string) {
	_, steps, found := strings.Cut(printed, "\n"+heading)
	require.True(t, found, printed)
	steps, _, _ = strings.Cut(steps, "\n\n")
	log, err := os.ReadFile(broker.Log)
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`(?m)^ {7}(\S.*)`).FindAllStringSubmatch(steps, -1) {
		cmd := exec.Command("sh", "-c", match[1])
		cmd.Env = append(os.Environ(), env...)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\n%s", match[1], out)
	}
	if strings.Contains(steps, "Reload") {
		broker.AwaitLog(t, "Reloading config", strings.Count(string(log), "Reloading config")+1)
	}
}

// follow also starts every program again, so that what it gets is counted from then.
func (p *laxPlant) follow(printed, heading string) {
	follow(p.t, p.broker, printed, heading, "CAFILE="+p.ca.File, "ADMIN=admin", "PASSWORD="+plantPassword)
	if !p.dynamicSecurity {
		p.laptop.client.Sync() // a reload disconnects nobody
	}
	for _, c := range p.programs {
		if c != p.bridged().gateway {
			c.client.Close()
			p.run(c)
		}
	}
}

func (p *laxPlant) observer() *bt.Client {
	p.round++
	login := p.laptop.Login
	login.ID, login.User, login.Will = fmt.Sprint("observer-", p.round), "auditor", ""
	return bt.ConnectAs(p.t, p.broker.Address, login).Subscribe("#", 0)
}

func got(c *bt.Client, name string) bool {
	_, _, topics := c.Received()
	return slices.Contains(topics, name)
}

func (p *laxPlant) passes(c *program, name string) bool {
	observer := p.observer()
	defer observer.Close()
	c.client.Publish(name, 0, nil)
	c.client.Sync()
	observer.Sync()
	return got(observer, name)
}

func (p *laxPlant) awaitDeliveries() {
	for _, reader := range p.programs {
		for _, writer := range p.programs {
			for _, name := range writer.publishes {
				if reader.role != "" && slices.ContainsFunc(reader.holds, func(f string) bool { return topic.Match(topic.Path(f), name) }) {
					bt.Until(p.t, reader.ID+" getting "+name, func() bool { return got(reader.client, name) })
				}
			}
		}
	}
}

func TestADraftFollowedToTheLetter(t *testing.T) {
	for seed := range *drafts {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if !isolated(t) {
				return
			}
			plant := newPlant(t, rand.New(rand.NewPCG(uint64(seed), 2)))
			plant.dynamicSecurity, plant.settings = seed%2 == 1, bt.LogSubscribes
			listen, debugLog := *draftFor, seed%4 < 2
			if debugLog {
				listen, plant.settings = "3s", "log_type all"
			}
			p := startLaxPlant(plant)
			require.NoError(t, os.Chmod(p.rules, 0o640))
			file := filepath.Join(t.TempDir(), "the draft")
			run := start(t, append([]string{"access", "--draft", file, "--for", listen}, p.fromItsMachine()...)...)
			require.Zero(t, run.wait(), "%s%s", &run.stdout, &run.stderr)
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			t.Logf("%s\n%s", &run.stdout, text)
			require.NotContains(t, string(text), "salt")

			p.follow(run.stdout.String(), "To apply")
			p.awaitDeliveries()
			line, neighbour := p.lines[0], strings.TrimSuffix(p.lines[1].filter, "+")+"forged"
			branch := strings.TrimSuffix(line.filter, "telemetry/+")
			require.True(t, p.passes(line.gateway, branch+"alarm/first"))
			require.True(t, p.passes(line.hmi, branch+"cmd/stop"))
			require.False(t, p.passes(line.hmi, branch+"telemetry/forged"))
			require.False(t, p.passes(p.laptop, branch+"cmd/stop"))
			// Byte counts may not tell two gateways apart, and both must then keep their rights.
			kept := !debugLog && regexp.MustCompile(`May write as today: .*`+line.gateway.ID).Match(text)
			t.Log("the gateway kept its rights:", kept)
			require.Equal(t, kept, p.passes(line.gateway, neighbour))
			messages, _, _ := p.laptop.client.Received()
			require.Zero(t, messages)
			observer := p.observer()
			for _, c := range []*program{line.gateway, line.hmi} {
				c.client.Drop()
				bt.Until(t, "the will of "+c.ID, func() bool { return got(observer, c.Will) })
			}
			if info, err := os.Stat(p.rules); !p.dynamicSecurity {
				require.NoError(t, err)
				require.EqualValues(t, 0o640, info.Mode())
			}

			p.follow(run.stdout.String(), "To undo")
			require.True(t, p.passes(line.hmi, neighbour))
			bt.Until(t, "the laptop reading", func() bool { return got(p.laptop.client, line.gateway.publishes[0]) })
		})
	}
}

func TestADraftForABrokerWithoutRulesUsesTheHistory(t *testing.T) {
	if !isolated(t) {
		return
	}
	m := bt.StartMosquitto(t, "log_type all")
	as := func(name string) *bt.Client { return bt.ConnectAs(t, m.Address, bt.Login{ID: name, User: name}) }
	gateway, hmi, laptop := as("gw").Repeat(0, "site/press/telemetry/speed"), as("hmi").Subscribe("site/oven/+", 0), as("laptop").Subscribe("#", 0)
	policy := bt.WriteFile(t, "policy.yaml", "history: plant.db\nclients: [{id: gw, role: gateway}, {id: hmi, role: hmi}]")
	flags := []string{m.Address, "-u", "auditor", "--policy", policy, "--for", "2s", discover}
	startAudit(t, flags...).wait()
	hmi.Unsubscribe("site/oven/+")
	hmi.Subscribe("site/press/telemetry/+", 0)

	file := filepath.Join(t.TempDir(), "new.acl")
	run := start(t, append([]string{"access", "--draft", file}, flags...)...)
	require.Zero(t, run.wait(), "%s%s", &run.stdout, &run.stderr)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(text), "in an earlier run. No owner is named.\ntopic read site/oven/+\n")
	arrives := func(reader *bt.Client, name string) bool {
		gateway.Publish(name, 0, nil)
		gateway.Sync()
		reader.Sync()
		return got(reader, name)
	}
	follow(t, m, run.stdout.String(), "To apply")
	require.True(t, arrives(hmi, "site/press/telemetry/rare"))
	require.False(t, arrives(laptop, "site/press/alarm"))
	follow(t, m, run.stdout.String(), "To undo")
	require.True(t, arrives(laptop, "site/press/alarm"))

	for path, refusal := range map[string]string{file: "never overwrites", policy: "it is the policy", filepath.Join(m.Dir, "mosquitto.conf"): "name another"} {
		again := start(t, append([]string{"access", "--draft", path}, flags...)...)
		require.Equal(t, 2, again.wait())
		require.Contains(t, again.stderr.String(), refusal)
	}
}
