package sysreader

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/input"
)

// journalTimeout is how long journalctl may take to find its first line.
const journalTimeout = 10 * time.Second

// journalField starts a match, such as CONTAINER_NAME=broker, which may stand for a unit's name.
var journalField = regexp.MustCompile(`^[A-Z_]+=`)

// journalctl reads a unit's lines since the machine started, in full.
func journalctl(ctx context.Context, unit string, options ...string) *exec.Cmd {
	if !journalField.MatchString(unit) {
		unit = "--unit=" + unit
	}
	common := []string{unit, "--boot", "--quiet", "--all", "--no-pager", "--utc", "--output=short-iso-precise"}
	return exec.CommandContext(ctx, "journalctl", append(common, options...)...)
}

// HasJournal reports whether this user can read any line of a unit's.
func HasJournal(unit string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), journalTimeout)
	defer cancel()
	line, _ := journalctl(ctx, unit, "--lines=1").Output()
	return len(line) > 0
}

func openJournal(unit string, follow bool) (*input.File, error) {
	if !HasJournal(unit) {
		return nil, fmt.Errorf("journalctl shows this user no line of %s", unit)
	}
	options := []string{"--no-tail"}
	if follow {
		options = append(options, "--follow")
	}
	return input.FromCommand(journalctl(context.Background(), unit, options...), journalTimeout)
}

// isSuppression spots the journal's note that a service has logged too fast.
func isSuppression(line, text string) bool {
	return strings.HasPrefix(text, "Suppressed ") && strings.Contains(line, "systemd-journal")
}
