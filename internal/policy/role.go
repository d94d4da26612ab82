package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Role is what a client is for.
type Role string

// The roles.
const (
	Historian   Role = "historian"
	HMI         Role = "hmi"
	Alarm       Role = "alarm"
	Dashboard   Role = "dashboard"
	Engineering Role = "engineering"
	Gateway     Role = "gateway"
	Bridge      Role = "bridge"
	Other       Role = "other"
)

// UnmarshalText reads a role in any letter case.
func (r *Role) UnmarshalText(text []byte) error {
	*r = Role(strings.ToLower(strings.TrimSpace(string(text))))
	if !slices.Contains([]Role{"", Historian, HMI, Alarm, Dashboard, Engineering, Gateway, Bridge, Other}, *r) {
		return fmt.Errorf("%q is not a role: use historian, hmi, alarm, dashboard, engineering, gateway, bridge or other", text)
	}
	return nil
}

// roleWords is whole words of a client ID that suggest a role. The first role
// that has one wins, so that "historian-dashboard" is a dashboard.
var roleWords = []struct {
	role  Role
	words []string
}{
	{Engineering, []string{"eng", "engineering", "laptop", "explorer", "mqttx", "mqttfx"}},
	{Dashboard, []string{"dash", "dashboard", "grafana"}},
	{HMI, []string{"hmi"}},
	{Historian, []string{"historian", "hist", "archiver", "telegraf", "influx", "influxdb", "timescale", "canary"}},
	{Alarm, []string{"alarm", "alarms"}},
	{Bridge, []string{"bridge"}},
	{Gateway, []string{"gateway", "gw"}},
}

var idWord = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// distinctLength is the length from which a word counts even inside a longer one.
const distinctLength = 9

func hasWord(id, word string) bool {
	return slices.ContainsFunc(idWord.FindAllString(id, -1), func(w string) bool { return strings.EqualFold(w, word) })
}

// GuessRole guesses from a client ID, and returns "" if nothing suggests a role.
func GuessRole(id string) Role {
	lower := strings.ToLower(id)
	for _, r := range roleWords {
		for _, word := range r.words {
			if !strings.Contains(lower, word) {
				continue
			}
			if len(word) >= distinctLength || hasWord(id, word) {
				return r.role
			}
		}
	}
	return ""
}
