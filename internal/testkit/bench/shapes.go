//go:build linux

package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// shape is a kind of site. Its i-th subscription is a client's, under a login that has a rule for it.
type shape struct {
	name string
	// subscriptions and topics are the usual numbers.
	subscriptions, topics int
	client, login         func(i int) string
	topic, filter         func(i int) string
	// granted is the path that the rule allows. The rules to try have the same, but for the odd numbers.
	granted func(i int) string
	rules   func(w io.Writer, s shape, halved bool)
	// leaves is how a client goes, if each comes back several times.
	leaves string
}

func plainShape(name string, change func(*shape)) shape {
	s := shape{name: name, subscriptions: 1000, topics: 1000, client: deviceID, login: deviceID, topic: deviceTopic, filter: deviceFilter, rules: printACL}
	change(&s)
	if s.granted == nil {
		s.granted = s.filter
	}
	return s
}

func topicShape(name string, topic, filter func(i int) string) shape {
	return plainShape(name, func(s *shape) { s.topics, s.topic, s.filter = 10_000, topic, filter })
}

func always(text string) func(int) string { return func(int) string { return text } }

func numbered(format string) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, i) }
}

func digitLevels(i, digits int) string {
	return strings.Join(strings.Split(fmt.Sprintf("%0*d", digits, i), ""), "/")
}

func uniqueID(i int) string { return fmt.Sprintf("%08x-41d4-a716", uint32(i)*2654435761) }

var shapes = []shape{
	topicShape("deep trees",
		func(i int) string { return strings.Repeat("level/", 20) + digitLevels(i, 6) },
		func(i int) string { return strings.Repeat("+/", 20) + digitLevels(i, 5) + "/#" }),
	topicShape("one wide level", numbered("tags/Tag%d"), func(i int) string { return fmt.Sprint("tags/Tag", 7*i) }),
	topicShape("a unique ID in every topic",
		func(i int) string { return "dev/" + uniqueID(i) + "/telemetry" },
		func(i int) string { return "dev/" + uniqueID(i) + "/cmd/#" }),
	topicShape("distinct wildcards",
		func(i int) string { return fmt.Sprintf("site/%d/line/%d/t%d", i%100, i/100%100, i/10_000) },
		func(i int) string {
			return fmt.Sprintf([]string{"site/%d/+/%d/#", "+/%d/line/%d/+", "site/+/line/%d/t%d"}[i%3], i/3%100, i/300)
		}),
	plainShape("one client with 5,000 filters", func(s *shape) {
		s.subscriptions, s.topics, s.client, s.login = 5000, 5000, always("historian"), always("historian")
	}),
	plainShape("900-byte IDs", func(s *shape) { s.client = numbered(strings.Repeat("plant-gateway-", 63) + "%018d") }),
	plainShape("a `$share` group for each client", func(s *shape) {
		s.filter, s.granted = numbered("$share/group%d/site/#"), always("site/#")
	}),
	plainShape("a finding for each client", func(s *shape) { s.client, s.filter = numbered("historian-%d"), always("#") }),
	plainShape("a dynamic security role for each login", func(s *shape) { s.rules = printRoles }),
	plainShape("one login for the fleet", func(s *shape) {
		s.login, s.filter, s.granted = always("fleet"), always("site/#"), deviceFilter
	}),
	plainShape("a storm of takeovers", func(s *shape) { s.leaves = "already connected, closing old connection" }),
	plainShape("a storm of reconnects", func(s *shape) { s.leaves = "has exceeded timeout, disconnecting" }),
}

// stormVisits is how often each client of a storm connects.
const stormVisits = 5

func (s shape) printLog(w io.Writer) {
	at, visits := time.Now().Add(-time.Hour).Unix(), 1
	if s.leaves != "" {
		visits = stormVisits
	}
	for visit := range visits {
		now := at + int64(visit)
		for i := range s.subscriptions {
			id := s.client(i)
			if visit > 0 {
				_, _ = fmt.Fprintf(w, "%d: Client %s %s.\n", now, id, s.leaves)
			}
			if i == 0 || id != s.client(i-1) {
				_, _ = fmt.Fprintf(w, "%d: New client connected from 10.%d.0.1:%d as %s (p2, c1, k60, u'%s').\n", now, visit, 1024+i, id, s.login(i))
			}
			_, _ = fmt.Fprintf(w, "%d: %s 0 %s\n", now, id, s.filter(i))
		}
	}
}

func printACL(w io.Writer, s shape, halved bool) {
	for i := range s.subscriptions {
		if !halved || i%2 == 0 {
			_, _ = fmt.Fprintf(w, "user %s\ntopic readwrite %s\n", s.login(i), s.granted(i))
		}
	}
}

func printRoles(w io.Writer, s shape, halved bool) {
	list := func(item func(i int) string) {
		for i := range s.subscriptions {
			if i > 0 {
				_, _ = io.WriteString(w, ",\n")
			}
			_, _ = io.WriteString(w, item(i))
		}
	}
	_, _ = io.WriteString(w, `{"clients":[`)
	list(func(i int) string { return fmt.Sprintf(`{"username":%q,"roles":[{"rolename":"r%d"}]}`, s.login(i), i) })
	_, _ = io.WriteString(w, `],"roles":[`)
	list(func(i int) string {
		right := fmt.Sprintf(`"topic":%q,"allow":%t`, s.granted(i), !halved || i%2 == 0)
		return fmt.Sprintf(`{"rolename":"r%d","acls":[{"acltype":"subscribePattern",%s},{"acltype":"publishClientReceive",%[2]s}]}`, i, right)
	})
	_, _ = io.WriteString(w, "]}")
}

// distinct counts the different names of the subscriptions.
func (s shape) distinct(name func(int) string) int {
	if name(0) == name(1) {
		return 1
	}
	return s.subscriptions
}

// breaks counts the filters that lose something under the rules to try.
func (s shape) breaks() int {
	if s.distinct(s.filter) < s.distinct(s.granted) { // each takes in every rule
		return s.subscriptions
	}
	return s.subscriptions / 2
}
