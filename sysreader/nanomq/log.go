package nanomq

import (
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

var splitLine = broker.SplitAfter(`(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) \[\d+\] (?:\x1b\[\d+m)?(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL)`, time.DateTime)

var (
	// Up to 0.25.3 a refusal names nothing, and only its source file tells it from a denied publish.
	bareRefusal  = regexp.MustCompile(`sub_handler\.c:\d+(?: \w+)?:(?:\x1b\[0m)? acl deny$`)
	namedRefusal = regexp.MustCompile(`acl deny subscribe clientid \[(.*?)\] username \[(.*?)\] topic \[(.*)\]`)
	arrival      = regexp.MustCompile(`\.c:\d+(?: \w+)?:(?:\x1b\[0m)? (.*) online!$`)
)

// subscribeTime is how soon after its connect an auditor subscribes. The log counts whole seconds.
const subscribeTime = time.Second

// logReader remembers who connected last, so that an audit's own refusals are not put down to a stranger.
type logReader struct{ now, auditorCame, otherCame time.Time }

func newLogReader(source *evidence.Source) func(broker.LogLine) bool {
	l := new(logReader)
	return broker.RefusalLog{Product: &identity, Split: l.split, Find: l.findRefusal}.Reader(source)
}

func (l *logReader) split(line string) (at time.Time, text string, ok bool) {
	l.now, text, ok = splitLine(line)
	return l.now, text, ok
}

func (l *logReader) findRefusal(_ *evidence.Source, text string) evidence.SubscribeRefusal {
	if m := arrival.FindStringSubmatch(text); m != nil {
		if strings.HasPrefix(m[1], model.IDPrefix) {
			l.auditorCame = l.now
		} else {
			l.otherCame = l.now
		}
		return evidence.SubscribeRefusal{}
	}
	if m := namedRefusal.FindStringSubmatch(text); m != nil {
		return evidence.SubscribeRefusal{Client: m[1], Filter: m[3], User: userName(m[2])}
	}
	isAuditors := l.now.Sub(l.auditorCame) <= subscribeTime && l.now.Sub(l.otherCame) > subscribeTime
	if !bareRefusal.MatchString(text) || isAuditors {
		return evidence.SubscribeRefusal{}
	}
	return evidence.SubscribeRefusal{Client: model.ClientNotLogged, Filter: model.FilterNotLogged, Nameless: true}
}
