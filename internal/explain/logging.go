package explain

import (
	"path"
	"slices"

	"mqttaudit/internal/model"
)

var (
	// allLogTypes repeats Mosquitto's four defaults, because any log_type line replaces them.
	allLogTypes = []string{"error", "warning", "notice", "information", "subscribe", "unsubscribe"}
	// Notices have the connects, and information the starts and reloads.
	neededLogTypes = []string{"notice", "information", "subscribe", "unsubscribe"}
)

// LogLines is the log_type lines that a Mosquitto's configuration lacks. If that is not known, it is all of them.
func LogLines(c *model.BrokerConfig) (lines []string) {
	types := allLogTypes
	if c != nil && !c.DefaultLogTypes {
		types = slices.DeleteFunc(slices.Clone(neededLogTypes), func(t string) bool { return slices.Contains(c.LogTypes, t) })
	}
	for _, t := range types {
		lines = append(lines, "log_type "+t)
	}
	return lines
}

// FileToAddTo is where lines for a Mosquitto go. It prefers a new file, which is undone by deleting it.
func FileToAddTo(c *model.BrokerConfig) string {
	switch {
	case c != nil && len(c.IncludeDirs) > 0:
		return path.Join(c.IncludeDirs[0], "mqttaudit.conf")
	case c != nil && c.File != "":
		return c.File
	}
	return "mosquitto.conf"
}

// IsMosquitto also holds for a broker of which only Mosquitto's configuration is known.
func IsMosquitto(b *model.Broker) bool { return b.Product == "mosquitto" || b.Config != nil }

// logMore is the step for a log that leaves out connects, subscribes or unsubscribes.
func (e explainer) logMore() model.Step {
	if !IsMosquitto(&e.Broker) {
		return model.Step{Do: e.Broker.Advice.Logging}
	}
	step := model.Step{Do: "Have the broker log subscribes from now on; a reload keeps clients connected.", File: "mosquitto.conf", Lines: LogLines(nil), Reload: true}
	c := e.Broker.Config
	if c == nil {
		return step
	}
	step.File = FileToAddTo(c)
	if lacking := LogLines(c); lacking != nil {
		step.Lines = lacking
	} else if !c.ConnectionMessages {
		step.File, step.Lines = "", nil
	}
	if !c.ConnectionMessages {
		step.Do = "Remove the line `connection_messages false` from the broker's configuration."
	}
	return step
}
