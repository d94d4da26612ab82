package draft

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
)

// Formats lists the names that a user can give.
var Formats = []string{string(ACLFile), string(DynamicSecurity), string(EMQX)}

// CheckPolicy fails if the policy does not say who belongs on the broker.
func CheckPolicy(site *policy.Policy) error {
	if len(site.Clients) == 0 {
		return errors.New("the policy lists no clients, so a draft would cut everyone off; run `mqttaudit init` first")
	}
	return nil
}

// todaysRules has no Rules if the broker's cannot be read, or are EMQX's, which a draft goes above.
func todaysRules(r *model.Result) (model.RuleFile, error) {
	if r.Rules == nil || r.Rules.Takes(access.EMQX) {
		return model.RuleFile{}, nil
	}
	today, err := r.Rules.OnlyFile()
	if err != nil {
		return today, fmt.Errorf("no draft can be made, as %w; edit a copy of the rules, and check it with --try", err)
	}
	return today, nil
}

// chooseFormat takes the broker's own, unless another is asked for. The file's name counts only where the broker has none.
func chooseFormat(in Input, today *access.Rules) (Format, error) {
	var own Format
	switch product := in.Result.Broker.Product; {
	case today != nil && today.Format() == access.DynamicSecurity:
		own = DynamicSecurity
	case today != nil:
		own = ACLFile
	case product == "emqx", in.Result.Broker.ACLDialect == "" && filepath.Base(in.File) == "acl.conf":
		own = EMQX
	}
	format := in.Format
	if format == "" {
		format = own
	}
	switch {
	case format != EMQX && today == nil:
		return "", errors.New("today's access rules are not known; run this with sudo on Mosquitto's machine, or name them with --acl. " +
			"For EMQX, pass --draft-format emqx")
	case format != EMQX && format != own:
		return "", fmt.Errorf("the broker would not load a draft for %s, as it uses %s; leave out --draft-format", format, own)
	case format == DynamicSecurity && strings.EqualFold(filepath.Ext(in.File), ".json"):
		return "", errors.New("the draft for dynamic security is a shell script; name a file such as draft.sh")
	}
	return format, nil
}
