package sysreader

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/grant"
)

func TestAccessAdviceGrantsOneFilterInEachBrokersSyntax(t *testing.T) {
	request := grant.Request{Login: "o'neil", Filter: `a.b/+/"x*"/#`}
	want := map[string][]string{
		"mosquitto": {`addRoleACL 'o'\''neil-only' subscribeLiteral 'a.b/+/"x*"/#' allow`, `addClientRole 'o'\''neil' 'o'\''neil-only'`},
		"emqx":      {`{allow, {username, "o'neil"}, subscribe, [{eq, "a.b/+/\"x*\"/#"}]}.`},
		"vernemq":   {"`user o'neil`", "`topic read a.b/+/\"x*\"/#`"},
		"nanomq":    {`"username": "o'neil", "action": "subscribe", "topics": ["a.b/+/\"x*\"/#"]`},
		"nats":      {`"a//b.*.\"x*\".>", "a//b.*.\"x*\""`, "o'neil"},
		"rabbitmq":  {"`|^a/b\\.\\*\\.\"x\\*\"\\.#$`", `list_user_topic_permissions 'o'\''neil'`},
		"aws-iot":   {"`topicfilter/a.b/+/\"x${*}\"/#`", "`topic/a.b/*/\"x${*}\"/*`"},
		"hivemq":    {"`a.b/+/\"x*\"/#`", "o'neil"},
		"aedes":     {`"a.b/+/\"x*\"/#"`, "o'neil"},
	}
	for _, p := range products {
		if p.advice.Access == "" {
			continue
		}
		advice := grant.Advice(p.advice.Access, request)
		require.Contains(t, want, p.name)
		for _, text := range want[p.name] {
			require.Contains(t, advice, text, p.name)
		}
		require.NotRegexp(t, `\$SYS|USER|FILTER|<\w+:`, advice, p.name)
	}
}
