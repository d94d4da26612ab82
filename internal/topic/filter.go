// Package topic is the only place that knows MQTT's wildcard rules.
package topic

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLength is the longest topic or filter that MQTT can carry, in bytes.
const MaxLength = 65535

// Split separates a filter into its share group, if any, and the part that is
// matched against topics. It knows the brokers' own prefixes too. A queue's
// consumers share its messages, so a queue counts as a group.
func Split(filter string) (group, path string) {
	prefix, rest, ok := strings.Cut(filter, "/")
	if !ok || !IsSystem(prefix) {
		return "", filter
	}
	name, afterName, named := strings.Cut(rest, "/")
	switch prefix {
	case "$share", "$oshare", "$SharedSubscription": // MQTT 5, BifroMQ, Amlen
		if named {
			return name, afterName
		}
	case "$queue", "$q": // EMQX. Newer versions put a name after $queue, which only they can tell from a level.
		return prefix, rest
	case "$stream", "$s": // EMQX, with a name or an offset
		if named {
			return "", afterName
		}
	case "$exclusive": // EMQX
		return "", rest
	case "$noexport": // Solace, also in front of $share
		return Split(rest)
	}
	return "", filter
}

// Path returns the filter without its share prefix.
func Path(filter string) string {
	_, path := Split(filter)
	return path
}

// claimingPrefixes take messages away from other clients.
var claimingPrefixes = []string{"$share", "$oshare", "$queue", "$q", "$exclusive"}

// Claims reports whether a filter starts with a prefix that is known to take
// messages away from other clients. Some brokers ignore its letter case.
func Claims(filter string) bool { return startsWithAny(filter, claimingPrefixes) }

// harmlessRoots are the $ branches that are known to be plain topics: brokers'
// own statistics, AWS IoT's reserved topics, Sparkplug's stored births, and
// HiveMQ's copies of undelivered messages.
var harmlessRoots = []string{"$SYS", "$aws", "$sparkplug", "$dropped", "$expired", "$dead"}

// Harmless reports whether subscribing to a filter only copies messages. Under
// any other $ prefix, some broker may join a group or create a stored queue,
// and each release can add one. So this is a list of what is allowed.
func Harmless(filter string) bool { return !IsSystem(filter) || startsWithAny(filter, harmlessRoots) }

func startsWithAny(filter string, levels []string) bool {
	first, _, _ := strings.Cut(filter, "/")
	return slices.ContainsFunc(levels, func(level string) bool { return strings.EqualFold(first, level) })
}

// Validate names the rule that a filter breaks, or returns nil.
func Validate(filter string) error {
	group, path := Split(filter)
	switch {
	case filter == "":
		return errors.New("a filter cannot be empty [MQTT-4.7.3-1]")
	case len(filter) > MaxLength:
		return fmt.Errorf("a filter cannot be longer than %d bytes [MQTT-4.7.3-3]", MaxLength)
	case !utf8.ValidString(filter):
		return errors.New("a filter must be valid UTF-8 [MQTT-1.5.4-1]")
	case strings.ContainsFunc(filter, unicode.IsControl):
		return errors.New("a filter cannot hold control characters; brokers disconnect for them (MQTT 5 §1.5.4)")
	case path == "" || Claims(path) || strings.HasPrefix(filter, "$share/") && (group == "" || HasWildcard(group)):
		return errors.New("a shared filter is $share/GROUP/FILTER, with no wildcard in the group [MQTT-4.8.2-2]")
	}
	for more := true; more; {
		var level string
		level, path, more = strings.Cut(path, "/")
		switch {
		case level == "#" && more:
			return errors.New("# must be the last level [MQTT-4.7.1-1]")
		case len(level) > 1 && strings.Contains(level, "#"):
			return errors.New("# must be a whole level, and the last one [MQTT-4.7.1-1]")
		case len(level) > 1 && strings.Contains(level, "+"):
			return errors.New("+ must be a whole level [MQTT-4.7.1-2]")
		}
	}
	return nil
}

// HasWildcard reports whether the filter can match more than one topic.
func HasWildcard(filter string) bool {
	return strings.Contains(filter, "#") || strings.Contains(filter, "+")
}

// IsSystem reports whether a topic or path starts with $, where leading
// wildcards do not reach [MQTT-4.7.2-1].
func IsSystem(name string) bool { return strings.HasPrefix(name, "$") }

// IsOpenEnded reports whether the filter ends in #.
func IsOpenEnded(filter string) bool { return filter == "#" || strings.HasSuffix(filter, "/#") }

// IsBroad reports whether a path ends in # and has at most one literal level. A $ path never is.
func IsBroad(path string) bool { return IsOpenEnded(path) && Literals(path) <= 1 && !IsSystem(path) }

// Literals counts the levels of a path that are not wildcards.
func Literals(path string) (n int) {
	for level := range strings.SplitSeq(path, "/") {
		if !isWild(level) {
			n++
		}
	}
	return n
}

func isWild(level string) bool { return level == "+" || level == "#" }

// IsSparkplug reports whether a topic or path lies in the Sparkplug B namespace.
func IsSparkplug(name string) bool { return strings.HasPrefix(name, "spBv1.0/") }
