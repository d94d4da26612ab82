package emqx

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

const refusalMessage = "authorization_permission_denied"

var (
	splitTextLine = broker.SplitAfter(`(\d{4}-\d\d-\d\dT\S+) \[[a-z]+\] `, time.RFC3339)
	// fieldKey starts a field. Values are not quoted, and their order varies by version.
	fieldKey = regexp.MustCompile(`(?:^|, )(tag|clientid|msg|peername|username|topic|action|source|line|mfa|pid|tns|reason|ipaddr|period|dropped): `)
)

// splitLine takes both the text and the JSON formatter's lines.
func splitLine(line string) (time.Time, string, bool) {
	if !strings.HasPrefix(line, `{"time":`) {
		at, text, ok := splitTextLine(line)
		return at, text, ok && !strings.HasPrefix(text, "<") && strings.Contains(text, "msg: ")
	}
	var entry struct {
		Time       json.RawMessage
		Level, Msg string
	}
	if json.Unmarshal([]byte(line), &entry) != nil || entry.Level == "" || entry.Msg == "" {
		return time.Time{}, "", false
	}
	var at time.Time
	var micros int64
	if json.Unmarshal(entry.Time, &micros) == nil {
		at = broker.FromMillis(micros / 1000)
	} else if json.Unmarshal(entry.Time, &at) != nil {
		return time.Time{}, "", false
	}
	return at, line, true
}

func findRefusal(source *evidence.Source, text string) evidence.SubscribeRefusal {
	if !strings.Contains(text, refusalMessage) {
		return evidence.SubscribeRefusal{}
	}
	fields := parseFields(text)
	switch {
	case fields["msg"] == "log_events_throttled_during_last_period":
		source.Gap(model.Gap{
			Code:    model.SourceOmits,
			Affects: model.Refusals,
			Cause:   "EMQX logged only the first denial of each minute, and dropped others",
		})
	case fields["msg"] == refusalMessage && strings.HasPrefix(fields["action"], "SUBSCRIBE"):
		return evidence.SubscribeRefusal{Client: fields["clientid"], Filter: fields["topic"], User: loginOf(fields["username"])}
	}
	return evidence.SubscribeRefusal{}
}

// loginOf is empty for a client with no user name.
func loginOf(name string) string {
	if name == "undefined" {
		return ""
	}
	return name
}

func parseFields(text string) map[string]string {
	fields := map[string]string{}
	var object map[string]broker.Lenient[string]
	if json.Unmarshal([]byte(text), &object) == nil {
		for key, field := range object {
			fields[key] = field.Value
		}
		return fields
	}
	keys := fieldKey.FindAllStringSubmatchIndex(text, -1)
	for i, key := range keys {
		end := len(text)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		fields[text[key[2]:key[3]]] = text[key[1]:end]
	}
	return fields
}
