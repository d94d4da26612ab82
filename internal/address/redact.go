package address

import (
	"regexp"
	"strings"
)

// Each pattern's first group is a secret. A password runs to the last @,
// because people do not escape the / # @ and spaces in one.
var (
	// One slash is enough: cleaning a file's path leaves no more.
	urlPassword = regexp.MustCompile(`(?s)[A-Za-z]:/+[^/:]*:(.+)@`)
	urlQuery    = regexp.MustCompile(`(?is)^\s*(?:mqtts?|wss?|https?|tcp|ssl|tls)://[^?]*\?(.*=.*)`)
	// Without a scheme, user:password@host must be the whole text or have a port,
	// so that a topic such as dev:1@site/state is left alone.
	barePassword = regexp.MustCompile(`(?s)^[^/:]+:(.+)@(?:[\w.-]+|\[[\w:.%]+\])(?::\d+(?:/.*)?)?$`)
)

// Redact hides the password, and the query that may hold a token, in a value
// that is a URL. It returns any other value as it is.
func Redact(value string) string {
	if !strings.Contains(value, ":/") {
		value = hide(barePassword, value)
	}
	return hide(urlQuery, hide(urlPassword, value))
}

// HasSecret reports whether Redact would hide something.
func HasSecret(value string) bool { return Redact(value) != value }

func hide(pattern *regexp.Regexp, value string) string {
	match := pattern.FindStringSubmatchIndex(value)
	if match == nil {
		return value
	}
	return value[:match[2]] + "xxxxx" + value[match[3]:]
}
