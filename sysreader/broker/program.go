package broker

import (
	"os"
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// Program is how a product is found on its machine.
type Program struct {
	// Title is its name for people, Command that of its process, and ConfigName that of its main file.
	Title, Command, ConfigName string
	// Is, if set, tells it from other programs with that Command.
	Is func(Launch) bool
	// User is the account that its packages make, and ImageUser the one in its container image.
	User      string
	ImageUser uint64
	// Place fills in where a process's configuration is.
	Place func(Launch, *ConfigPlace)
	// ReadConfig returns, with an error, what could be read. No error quotes a line.
	ReadConfig func(ConfigPlace) (Config, error)
	// OnlyMQTT is set if every port of its process is for MQTT, unless the configuration says otherwise.
	// Of any other program, only the listeners that the configuration names are used.
	OnlyMQTT bool
	// PortOptions name a port on its command line.
	PortOptions []string
	// APIKey says what its admin API takes, if it has one that is worth a login.
	APIKey string
}

// Launch is a process's command line, without the program.
type Launch []string

// Values lists those that it gives to one option.
func (l Launch) Values(names ...string) (values []string) {
	for i := 1; i < len(l); i++ {
		if slices.Contains(names, l[i-1]) {
			values = append(values, l[i])
		}
	}
	return values
}

// Last is the value of an option that counts only once.
func (l Launch) Last(names ...string) string {
	values := l.Values(names...)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// Environment is the variables of the broker's process, if there is one. They hold secrets.
func (p ConfigPlace) Environment() (map[string]string, error) {
	if p.PID == 0 {
		return map[string]string{}, nil
	}
	data, err := os.ReadFile(p.procPath("environ"))
	variables := map[string]string{}
	for entry := range strings.SplitSeq(string(data), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	return variables, err
}

// ReplaceGap withdraws the gap that a source stated before, and states another if that has a Code.
func ReplaceGap(source *evidence.Source, old *model.Gap, gap model.Gap) {
	if gap.Code != old.Code || gap.Subject != old.Subject {
		source.Withdraw(old.Code, old.Subject)
	}
	*old = gap
	if gap.Code != "" {
		source.Gap(gap)
	}
}
