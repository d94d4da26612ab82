package diagnose

import (
	"fmt"
	"slices"

	"mqttaudit/internal/model"
)

// causeCode is what scripts test a cause by. A correction's faults are codes too.
type causeCode string

const (
	aclSilent        causeCode = "acl-silent"
	clientIDConflict causeCode = "client-id-conflict"
	dropped          causeCode = "dropped"
	invalidFilter    causeCode = "invalid-filter"
	noLocal          causeCode = "no-local"
	noMatch          causeCode = "no-match"
	noSuback         causeCode = "no-suback"
	noSubscription   causeCode = "no-subscription"
	noTraffic        causeCode = "no-traffic"
	notAuthorized    causeCode = "not-authorized"
	notConnected     causeCode = "not-connected"
	offline          causeCode = "offline"
	otherBroker      causeCode = "other-broker"
	partialMatch     causeCode = "partial-match"
	refused          causeCode = "refused"
	retainedOnly     causeCode = "retained-only"
	sharedGroup      causeCode = "shared-group"
	unseen           causeCode = "unseen"
	unsupported      causeCode = "unsupported"
)

// notes gathers a Diagnosis.
type notes struct {
	*model.Diagnosis
	progress func(step string) // optional
}

func (n *notes) step(format string, args ...any) {
	step := fmt.Sprintf(format, args...)
	n.Steps = append(n.Steps, step)
	if n.progress != nil {
		n.progress(step)
	}
}

func (n *notes) cause(code causeCode, format string, args ...any) {
	c := model.Cause{Code: string(code), Detail: fmt.Sprintf(format, args...)}
	if !slices.Contains(n.Causes, c) {
		n.Causes = append(n.Causes, c)
	}
}

// fault adds a cause that keeps messages from the client.
func (n *notes) fault(code causeCode, format string, args ...any) {
	n.cause(code, format, args...)
	n.silence()
}

// silence makes the verdict silent, unless a refusal already says more.
func (n *notes) silence() {
	if n.Verdict != model.Refused {
		n.Verdict = model.Silent
	}
}

// doubt makes the verdict unknown.
func (n *notes) doubt(format string, args ...any) {
	n.Verdict = model.Unseen
	n.cause(unseen, format, args...)
}

// invalid concludes on a filter that breaks a rule of MQTT.
func (n *notes) invalid(err error) {
	n.Verdict = model.Invalid
	n.cause(invalidFilter, "%v", err)
}
