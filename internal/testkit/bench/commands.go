//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

func commandRows() []row {
	rows := []row{{"Start-up: `--help`", func(b *bench) (string, error) {
		var took []time.Duration
		for range 21 {
			u, err := measure(exec.Command(b.path("mqttaudit"), "--help"))
			took = append(took, u.wall)
			if err != nil {
				return "", err
			}
		}
		slices.Sort(took)
		return fmt.Sprintf("%.0f ms", took[10].Seconds()*1000), nil
	}}}
	for _, s := range shapes {
		rows = append(rows, row{"Commands on " + s.name, s.time})
	}
	return rows
}

// command is a run of the binary, with the check of what it wrote.
type command struct {
	name  string
	args  []string
	check func() error
}

// time runs each command at the usual size and at ten times that, and gives the seconds of CPU.
func (s shape) time(b *bench) (string, error) {
	var parts []string
	var mib float64
	large := s
	large.subscriptions, large.topics = 10*s.subscriptions, 10*s.topics
	for round, site := range []shape{s, large} {
		dir, err := os.MkdirTemp(b.dir, "site")
		if err == nil {
			defer os.RemoveAll(dir)
			err = site.write(&bench{dir})
		}
		if err != nil {
			return "", err
		}
		for i, c := range site.commands(&bench{dir}) {
			cmd := exec.Command(b.path("mqttaudit"), c.args...)
			cmd.Dir = dir
			u, err := measure(cmd)
			if err == nil {
				err = c.check()
			}
			if err != nil {
				return "", fmt.Errorf("%s: %w", c.name, err)
			}
			if round == 0 {
				parts = append(parts, fmt.Sprintf("%s %.2f", c.name, u.cpu.Seconds()))
			} else {
				parts[i] += fmt.Sprintf(", %.2f", u.cpu.Seconds())
			}
			mib = max(mib, u.mib)
		}
	}
	return fmt.Sprintf("Seconds of CPU: %s; at most %.0f MiB", strings.Join(parts, "; "), mib), nil
}

func (s shape) write(site *bench) error {
	return errors.Join(
		writeCapture(site.path("site.pcap"), 2*s.topics, s.topic),
		writeFile(site.path("site.log"), s.printLog),
		writeFile(site.path("rules"), func(w io.Writer) { s.rules(w, s, false) }),
		writeFile(site.path("halved"), func(w io.Writer) { s.rules(w, s, true) }),
		os.WriteFile(site.path("site.yaml"), []byte(`clients: [{id: "dev-*", role: gateway}]`), 0o600),
	)
}

// outputs is the flags that write a file in each of some formats, beside the text on standard output.
func outputs(name string, extensions ...string) (flags []string) {
	for _, extension := range extensions {
		flags = append(flags, "-o", name+"."+extension)
	}
	return flags
}

// commands are run in the site's folder, and in this order.
func (s shape) commands(site *bench) []command {
	evidence := []string{"--no-discover", "--pcap", "site.pcap", "--log", "site.log", "--acl", "rules"}
	listen := func(args ...string) []string { return slices.Concat(args, evidence, []string{"--policy", "site.yaml"}) }
	items := func(file string, want int, keys ...string) func() error {
		return func() error { return checkItems(site.path(file), want, keys...) }
	}
	lines := func(file string, want int, text string) func() error {
		return func() error { return checkLines(site.path(file), text, want) }
	}
	logins := s.distinct(s.login)
	// The capture's subscriber has no ID, and one inferred filter.
	subscriptions := s.subscriptions + 1
	return []command{
		{"audit", append(listen("audit", "--top", "0"), outputs("audit", "json", "html", "md", "csv", "xml")...), func() error {
			return errors.Join(items("audit.json", s.topics, "topics")(), items("audit.json", subscriptions, "subscriptions")())
		}},
		{"why", listen("why", strings.ToUpper(s.topic(7)), "-o", "why.json"), lines("why.json", 1, `  "verdict": "silent"`)},
		{"why --client", listen("why", "--client", s.client(7), "-o", "why.json"), lines("why.json", 1, `      "detail": "it holds `)},
		{"size", listen("size", "#", s.granted(1), "-o", "size.json"), items("size.json", 2, "filters")},
		{"doctor", listen("doctor", "-o", "doctor.json"), items("doctor.json", 5, "checks")},
		{"init", append([]string{"init", "-o", "init.yaml"}, evidence...), lines("init.yaml", 1, "clients:")},
		{"access", append(listen("access"), outputs("access", "json", "html", "md", "csv")...), items("access.json", logins, "access", "logins")},
		{"--try", append(listen("access", "--try", "halved"), outputs("try", "json", "html", "md", "csv")...), items("try.json", s.breaks(), "access", "breaks")},
		{"--draft", listen("access", "--draft", "draft"), lines("draft", 1, "# Least-privilege rules")},
		{"--draft for EMQX", listen("access", "--draft", "acl.conf", "--draft-format", "emqx"), lines("acl.conf", logins, "%% Login ")},
		{"report", append([]string{"report", "audit.json"}, outputs("report", "json", "html", "md", "csv", "xml")...), items("report.json", subscriptions, "subscriptions")},
		{"review", append([]string{"review", "audit.json", "audit.json"}, outputs("review", "json", "html", "md")...), items("review.json", 0, "changes")},
	}
}
