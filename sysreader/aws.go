package sysreader

import (
	"regexp"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

const awsPast = "AWS IoT Core announces only what happens during the audit, so listen until the clients have reconnected. " +
	"The policy must allow iot:Subscribe and iot:Receive on `$aws/events/presence/*` and `$aws/events/subscriptions/*`."

var awsIoT = &product{
	name: "aws-iot",
	advice: model.Advice{
		Subscriptions: awsPast,
		Clients:       awsPast,
		Refusals:      "AWS IoT Core reports other clients' refusals only to CloudWatch, as failed `Subscribe` entries.",
		Access:        "In an IoT policy that only this client has, allow iot:Subscribe on the resource `topicfilter/<filter:iam>`, and iot:Receive on `topic/<path:iam-pattern>`.",
	},
}

func init() {
	awsIoT.filters, awsIoT.topics = awsFilters, awsTopics
	register(awsIoT)
}

var awsEndpoint = regexp.MustCompile(`(?i)\.iot(-fips)?\.[a-z0-9-]+\.(amazonaws\.com(\.cn)?|api\.aws)\.?(:\d+)?$`)

func awsFilters(host string) []string {
	if !awsEndpoint.MatchString(host) {
		return nil
	}
	return []string{"$aws/events/presence/#", "$aws/events/subscriptions/#"}
}

// awsEvents reads lifecycle events, which may repeat or come out of order.
type awsEvents struct {
	*Sys
	latest map[awsSubject]int64 // timestamps
}

// awsSubject is a client's filter, or else its connects or its disconnects.
type awsSubject struct {
	client, filter string
	left           bool
}

func awsTopics(s *Sys) func(message) bool {
	return (&awsEvents{s, map[awsSubject]int64{}}).read
}

func (s *awsEvents) read(m message) bool {
	if !strings.HasPrefix(m.topic, "$aws/events/") {
		return false
	}
	var e struct {
		ClientID, EventType, IPAddress, DisconnectReason string
		Timestamp                                        int64
		Topics                                           []string
	}
	if !m.event(&e) || e.ClientID == "" {
		return true
	}
	awsIoT.identify(s.store, "")
	came, left := awsSubject{client: e.ClientID}, awsSubject{client: e.ClientID, left: true}
	switch {
	case e.EventType == "connected":
		if s.isNews(came, e.Timestamp) && e.Timestamp >= s.latest[left] {
			s.source.Arrived(m.at, e.ClientID, e.IPAddress)
		}
	case e.EventType == "disconnected":
		// A replaced connection's client is still there.
		if e.DisconnectReason != "DUPLICATE_CLIENTID" && s.isNews(left, e.Timestamp) && e.Timestamp >= s.latest[came] {
			s.source.Disconnected(m.at, e.ClientID)
		}
	case e.Timestamp >= s.latest[left]: // a late event must not bring back a client that has left
		for _, filter := range e.Topics {
			switch {
			case filter == "" || !s.isNews(awsSubject{client: e.ClientID, filter: filter}, e.Timestamp):
			case e.EventType == "subscribed":
				s.source.Subscribed(m.at, evidence.Subscription{Client: e.ClientID, Filter: filter})
			case e.EventType == "unsubscribed":
				s.source.Unsubscribed(m.at, e.ClientID, filter)
			}
		}
	}
	return true
}

// isNews reports whether an event is the latest on its subject, and notes it.
func (s *awsEvents) isNews(subject awsSubject, timestamp int64) bool {
	if timestamp <= s.latest[subject] {
		return false
	}
	if len(s.latest) >= maxRemembered { // events are only ever a little late
		clear(s.latest)
	}
	s.latest[subject] = timestamp
	return true
}
