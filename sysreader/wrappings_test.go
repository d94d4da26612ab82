package sysreader_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// entry is a broker's line as a wrapper gets it.
type entry struct {
	text string
	n    int
	at   time.Time
}

func (e entry) local(layout string) string { return e.at.Local().Format(layout) }
func (e entry) iso() string                { return e.at.UTC().Format(time.RFC3339Nano) }
func (e entry) stamp() string              { return e.local(time.Stamp) }
func (e entry) tag() string                { return fmt.Sprintf("broker[%d]: ", 998+e.n/3) }
func (e entry) pick(words ...string) string {
	return words[e.n%len(words)]
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func (e entry) cri() string { return e.iso() + e.pick(" stdout", " stderr") + " F " + e.text }
func (e entry) docker() string {
	return fmt.Sprintf(`{"log":%s,"stream":"stderr","time":%q}`, quoted(e.text+"\n"), e.iso())
}

func (e entry) journalJSON(message string) string {
	fields := []string{
		`"MESSAGE":` + message, fmt.Sprintf(`"__REALTIME_TIMESTAMP":"%d"`, e.at.UnixMicro()),
		`"__MONOTONIC_TIMESTAMP":"1500000000"`, `"_CMDLINE":"/usr/sbin/broker -c \"a b\""`,
	}
	first := e.n % len(fields)
	return "{" + strings.Join(append(fields[first:], fields[:first]...), ",") + "}"
}

// pieces splits every other line in two, from the third on.
func (e entry) pieces(piece, last func(entry) string) string {
	if e.n == 0 || e.n%2 == 1 {
		return last(e)
	}
	a, b := e, e
	a.text, b.text = e.text[:len(e.text)/2], e.text[len(e.text)/2:]
	return piece(a) + "\n" + last(b)
}

type wrap = func(entry) string

func journalIn(month string) wrap {
	return func(e entry) string { return month + e.local(" 02 15:04:05") + " pi " + e.tag() + e.text }
}

func behind(layout, words string) wrap {
	return func(e entry) string { return e.local(layout) + words + e.text }
}

// datedWrappings each give a line's time. Their logs are of a day in December.
var datedWrappings = map[string]wrap{
	"journal":            journalIn("Dec"),
	"journal in German":  journalIn("Dez"),
	"journal in French":  journalIn("déc."),
	"journal in Spanish": journalIn("dic"),
	"journal in Polish":  journalIn("gru"),
	"journal in Russian": journalIn("дек"),
	"journal in Chinese": journalIn("12月"),
	"journal in Korean":  journalIn("12월"),
	"journal, no host":   behind(time.Stamp, " broker[61]: "),
	"journal, precise":   behind(time.StampMicro, " pi broker[61]: "),
	"journal, iso":       behind("2006-01-02T15:04:05-0700", " pi broker[61]: "),
	"journal, iso exact": behind("2006-01-02T15:04:05.000000-07:00", " pi broker[61]: "),
	"journal, full":      behind("Mon 2006-01-02 15:04:05 MST", " pi broker[61]: "),
	"journal, with unit": behind("Mon 2006-01-02 15:04:05 MST", " pi broker.service[61]: "),
	"journal, unix":      func(e entry) string { return fmt.Sprintf("%d.%06d pi %s%s", e.at.Unix(), e.n, e.tag(), e.text) },
	"journal, with others": func(e entry) string {
		return "-- Boot 5f1c --\n" + e.stamp() + " pi systemd[1]: Started the broker.\n" + journalIn("Dec")(e)
	},
	"journal, JSON":     func(e entry) string { return e.journalJSON(quoted(e.text)) },
	"journal, JSON seq": func(e entry) string { return "\x1e" + e.journalJSON(quoted(e.text)) },
	"journal, JSON sse": func(e entry) string { return "data: " + e.journalJSON(quoted(e.text)) + "\n" },
	"journal, bytes": func(e entry) string {
		return e.journalJSON(strings.ReplaceAll(fmt.Sprintf("%d", []byte("\x1b[32m"+e.text+"\x1b[0m")), " ", ","))
	},
	"syslog, no pid": behind(time.Stamp, " pi broker: "),
	"rsyslog": func(e entry) string {
		return e.local("2006-01-02T15:04:05.000000-07:00 pi ") + e.tag() + strings.ReplaceAll(e.text, "\t", "#011")
	},
	"RFC 3164": func(e entry) string { return e.pick("<29>", "<7>") + e.stamp() + " pi " + e.tag() + e.text },
	"RFC 5424": func(e entry) string { return "<29>1 " + e.iso() + " pi broker 61 - - " + e.text },
	"RFC 5424 with data": func(e entry) string {
		return fmt.Sprintf(`<29>1 %s pi broker 61 - [meta sequenceId="%d"] %s`, e.iso(), e.n, e.text)
	},
	"busybox": func(e entry) string { return e.stamp() + " gw daemon." + e.pick("notice ", "err ") + e.tag() + e.text },
	"OpenWrt": func(e entry) string {
		return e.local(time.ANSIC) + " daemon." + e.pick("notice ", "info ") + e.tag() + e.text
	},
	"s6":      behind("2006-01-02 15:04:05.000000000", "  "),
	"svlogd":  behind("2006-01-02_15:04:05.00000", " "),
	"ts":      behind(time.Stamp, " "),
	"bracket": behind("[2006-01-02 15:04:05]", " "),
	"pm2":     func(e entry) string { return "0|broker  | " + e.local("2006-01-02T15:04:05") + ": " + e.text },
	"Windows": behind("01/02/2006 3:04:05 PM", "\tInformation\t"),
	"balena":  behind("[Logs]    [1/2/2006, 3:04:05 PM]", " [broker] "),
	"snap":    func(e entry) string { return e.iso() + " broker.broker[61]: " + e.text },

	"docker logs -t":   func(e entry) string { return e.iso() + " " + e.text },
	"Compose -t":       func(e entry) string { return "broker-1  | " + e.iso() + " " + e.text },
	"Docker's JSON":    entry.docker,
	"CRI":              entry.cri,
	"kubectl --prefix": func(e entry) string { return "[pod/broker-0/broker] " + e.iso() + " " + e.text },
	"CRI in pieces": func(e entry) string {
		return e.pieces(func(e entry) string { return strings.Replace(e.cri(), " F ", " P ", 1) }, entry.cri)
	},
	"Docker's JSON in pieces": func(e entry) string {
		return e.pieces(func(e entry) string { return strings.Replace(e.docker(), `\n"`, `"`, 1) }, entry.docker)
	},
	"logcli": func(e entry) string { return e.iso() + ` {app="broker", stream="stderr"} ` + e.text },
	"Loki's JSON": func(e entry) string {
		return fmt.Sprintf(`{"labels":{"app":"broker"},"line":%s,"timestamp":%q}`, quoted(e.text), e.iso())
	},
	"Docker's JSON in Loki's": func(e entry) string { return fmt.Sprintf(`{"line":%s}`, quoted(e.docker())) },
	"CRI in Fluent Bit's JSON": func(e entry) string {
		return fmt.Sprintf(`{"date":%d.5,"log":%s}`, e.at.Unix(), quoted(e.cri()))
	},
	"Fluent Bit's file": func(e entry) string {
		return fmt.Sprintf(`kube.broker: [%d.123456789, {"stream":"stderr","log":%s}]`, e.at.Unix(), quoted(e.text))
	},
	"Fluentd": func(e entry) string { return fmt.Sprintf("%s\tdocker.broker\t{\"log\":%s}", e.iso(), quoted(e.text)) },
	"Filebeat": func(e entry) string {
		return fmt.Sprintf(`{"@timestamp": %q, "event": {"original": %s}}`, e.iso(), quoted(e.text))
	},
	"CloudWatch": func(e entry) string { return fmt.Sprintf("%s ecs/broker/5f1c %s", e.iso(), e.text) },
	"logfmt":     func(e entry) string { return fmt.Sprintf("ts=%s msg=%s unit=broker", e.iso(), strconv.Quote(e.text)) },
	"Grafana":    func(e entry) string { return fmt.Sprintf("%d\t%s\t%s", e.at.UnixMilli(), e.iso(), e.text) },
	"CSV": func(e entry) string {
		return fmt.Sprintf(`%d,"a, b","%s",stderr`, e.at.UnixMilli(), strings.ReplaceAll(e.text, `"`, `""`))
	},
}

var undatedWrappings = map[string]wrap{
	"CRLF":            func(e entry) string { return e.text + "\r" },
	"a terminal's CR": func(e entry) string { return e.text + "\r\r" },
	"colours":         func(e entry) string { return e.pick("\x1b[0;1;31m", "") + e.text + "\x1b[0m" },
	"indented":        func(e entry) string { return "    " + e.text },
	"quoted in mail":  func(e entry) string { return "> " + e.text },
	"cat -n":          func(e entry) string { return fmt.Sprintf("%6d\t%s", e.n+1, e.text) },
	"grep -Hn":        func(e entry) string { return fmt.Sprintf("broker.log:%d:%s", e.n+1, e.text) },
	"Compose":         func(e entry) string { return "broker-1  | " + e.text },
	"Compose, colour": func(e entry) string { return "\x1b[36mbroker_1  |\x1b[0m " + e.text },
	"Swarm":           func(e entry) string { return "site_broker.1.x7k2@node-2    | " + e.text },
	"stern":           func(e entry) string { return "broker-0 broker " + e.text },
	"daemontools":     func(e entry) string { return fmt.Sprintf("@40000000%016x %s", e.at.Unix()<<32, e.text) },
	"journal, monotonic": func(e entry) string {
		return fmt.Sprintf("[%12.6f] pi %s%s", 9998.5+float64(e.n), e.tag(), e.text)
	},
	"journal, verbose": func(e entry) string {
		return e.local("Mon 2006-01-02 15:04:05 MST") + " [s=5f1c;i=2]\n    PRIORITY=6\n    MESSAGE=" + e.text + "\n    _PID=61"
	},
	"journal, export": func(e entry) string {
		return fmt.Sprintf("__REALTIME_TIMESTAMP=%d\nMESSAGE=%s\n_COMM=broker\n", e.at.UnixMicro(), e.text)
	},
	"journal, pretty JSON": func(e entry) string { return "{\n\t\"_PID\" : \"61\",\n\t\"MESSAGE\" : " + quoted(e.text) + ",\n}" },
}

// firstLineAt is when a wrapped log begins; each line comes a second after the last.
var firstLineAt = time.Date(2025, time.December, 23, 11, 26, 40, 0, time.UTC)

func wrapped(w wrap, lines []string) (out []string) {
	for n, text := range lines {
		fraction := time.Duration(n%4*n%9) * 100_010_000 // a runtime trims its zeros
		out = append(out, w(entry{text, n, firstLineAt.Add(time.Duration(n)*time.Second + fraction)}))
	}
	return out
}
