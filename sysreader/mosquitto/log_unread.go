package mosquitto

import (
	"regexp"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

var (
	// eventLine starts like a line that changes who is connected, or what a client holds or loses.
	eventLine = regexp.MustCompile(`^(?:New (?:client|bridge|connection) |Expiring |Outgoing messages |Socket error |Bad socket |` +
		`Client .*\b(?:disconnect|connected|clos(?:ed|ing)|timeout|timed out))`)
	// preludeLine is about a connection that never logged in, or whose end has a line of its own.
	preludeLine = regexp.MustCompile(`^Client (?:connection from |.* (?:connected with too large Will payload$|sent .*, disconnecting\.$|` +
		`has exceeded its receive-maximum |negotiated \S+ cipher ))`)
	// tornStamp is a line that follows the first digits of another.
	tornStamp = regexp.MustCompile(`^\d{11,20}: `)
	// wordFilter is a subscribe to a filter of one level. "Restored 2 clients" and "Warning: 2 files" are not.
	wordFilter = regexp.MustCompile(`^(\S*[^\s:]) ([012]) (\S+)$`)
)

// leftOver takes a line that nothing else has read.
func (l *fileReader) leftOver(at time.Time, text string) {
	if eventLine.MatchString(text) && !preludeLine.MatchString(text) && (l.recognised || l.stamps.Width > 0) {
		l.source.Break(at, model.LineUnread, text)
		return
	}
	if l.recognised && tornStamp.MatchString(text) {
		l.source.Break(at, model.LineDamaged, text)
		return
	}
	if m := wordFilter.FindStringSubmatch(text); m != nil && l.recognised && m[1] != "Restored" {
		l.source.MayHold(at, evidence.Subscription{Client: m[1], Filter: m[3], QoS: qosLevels[m[2][0]-'0']})
	}
}
