package suggest

import (
	"fmt"
	"strings"

	"mqttaudit/internal/topic"
)

// Explain words one difference between a filter and a topic.
func Explain(s Step) string {
	level := fmt.Sprintf("level %d", s.Level)
	switch s.Fault {
	case Case:
		return fmt.Sprintf("%s differs only in case: %q is published as %q", level, s.Want, s.Got)
	case Characters:
		if s.Level == 0 {
			return fmt.Sprintf("%q is still encoded, or was read in the wrong character set; it stands for %q", s.Want, s.Got)
		}
		text := fmt.Sprintf("%s has stray, invisible or look-alike characters: %+q is published as %+q", level, s.Want, s.Got)
		if strings.TrimSpace(s.Got) != s.Got {
			text += "; the space is in the topic, so the publisher is the likelier culprit"
		} else if topic.HasWildcard(s.Want) {
			text = fmt.Sprintf("%s has stray characters around its wildcard: %+q", level, s.Want)
		}
		return text
	case Misspelling:
		if namesAnother(s) {
			return fmt.Sprintf("nothing was seen with %q at %s, only with %q, which may be another unit", s.Want, level, s.Got)
		}
		return fmt.Sprintf("%q looks like a misspelling of %q", s.Want, s.Got)
	case Truncation:
		return fmt.Sprintf("%s is %q, but %q is published; a level must match in full", level, s.Want, s.Got)
	case OtherNumber:
		return fmt.Sprintf("nothing was seen with %q at %s, only with the like of %q; it may be quiet, or the number wrong", s.Want, level, s.Got)
	case MissingLevel:
		if s.Level == 1 {
			return fmt.Sprintf("the topics have the prefix level %q, as a bridge or mount point would add", s.Got)
		}
		return fmt.Sprintf("the topics have a further level %q before %s; + matches exactly one level", s.Got, level)
	case ExtraLevel:
		return fmt.Sprintf("%s, %q, is one level too many", level, s.Want)
	case EmptyLevel:
		return fmt.Sprintf("a leading, trailing or doubled slash makes an empty level, which only one of filter and topic has at %s", level)
	case SwappedLevels:
		return fmt.Sprintf("%q is published in the other order, as %q", s.Want, s.Got)
	case TrafficBelow:
		return "the traffic is below the filter's last level, and only # reaches there"
	case ForeignPattern:
		return fmt.Sprintf("%q is no wildcard here: MQTT has only + for one whole level, and # at the end for the rest", s.Want)
	case Placeholder:
		return fmt.Sprintf("%q looks like a placeholder that was never filled in", s.Want)
	case Separator:
		return fmt.Sprintf("the levels are divided differently, %q against %q; only / divides them", s.Want, s.Got)
	case ShellExpansion:
		word := "a $VARIABLE"
		switch s.Level {
		case 0:
			word = "$share"
		case 1:
			word = s.Got
		}
		return fmt.Sprintf("a shell probably expanded %s to nothing; put a filter with $ in single quotes, as in '$SYS/#' or '$share/group/topic'", word)
	case DollarTopic:
		return fmt.Sprintf("a leading wildcard never matches a topic that starts with $ [MQTT-4.7.2-1], so name %s", s.Got)
	case Address:
		return fmt.Sprintf("%q is the broker's address, and no part of a topic", s.Want)
	case ShareGroup:
		return fmt.Sprintf("the level after $share/ names the group, so the topics' first level %q is lost in %q; a group and a slash must come before it", s.Got, s.Want)
	case List:
		return "MQTT has no lists: a comma or space is part of the filter, so subscribe to each filter on its own"
	}
	return string(s.Fault)
}
