package sysreader

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

const emqxDenied = "authorization_permission_denied"

var (
	emqxCutText = cutStamp(`(\d{4}-\d\d-\d\dT\S+) \[[a-z]+\] `, time.RFC3339)
	// emqxKey starts a field. Values are not quoted, and their order varies by version.
	emqxKey = regexp.MustCompile(`(?:^|, )(tag|clientid|msg|peername|username|topic|action|source|line|mfa|pid|tns|reason|ipaddr|period|dropped): `)
)

// emqxCut takes both the text and the JSON formatter's lines.
func emqxCut(line string) (time.Time, string, bool) {
	if !strings.HasPrefix(line, `{"time":`) {
		at, text, ok := emqxCutText(line)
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
	if micros := int64(0); json.Unmarshal(entry.Time, &micros) == nil {
		at = fromMillis(micros / 1000)
	} else if json.Unmarshal(entry.Time, &at) != nil {
		return time.Time{}, "", false
	}
	return at, line, true
}

func emqxDenial(source *evidence.Source, text string) (client, filter, login string) {
	if !strings.Contains(text, emqxDenied) {
		return "", "", ""
	}
	fields := emqxFields(text)
	switch {
	case fields["msg"] == "log_events_throttled_during_last_period":
		source.Gap(model.Gap{Code: model.SourceOmits, Affects: model.Refusals, Cause: "EMQX logged only the first denial of each minute, and dropped others"})
	case fields["msg"] == emqxDenied && strings.HasPrefix(fields["action"], "SUBSCRIBE"):
		return fields["clientid"], fields["topic"], emqxLogin(fields["username"])
	}
	return "", "", ""
}

// emqxLogin is empty for a client with no user name.
func emqxLogin(name string) string {
	if name == "undefined" {
		return ""
	}
	return name
}

func emqxFields(text string) map[string]string {
	fields := map[string]string{}
	var object map[string]loose[string]
	if json.Unmarshal([]byte(text), &object) == nil {
		for key, field := range object {
			fields[key] = field.value
		}
		return fields
	}
	keys := emqxKey.FindAllStringSubmatchIndex(text, -1)
	for i, key := range keys {
		end := len(text)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		fields[text[key[2]:key[3]]] = text[key[1]:end]
	}
	return fields
}
