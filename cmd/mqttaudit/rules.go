package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"mqttaudit/internal/config"
	"mqttaudit/internal/report"
	"mqttaudit/rules"
)

func rulesCommand() *cobra.Command {
	var out output[[]*rules.Rule]
	cmd := &cobra.Command{
		Use:     "rules [ID]",
		Short:   "List the rules, or explain one",
		Example: "  mqttaudit rules\n  mqttaudit rules broad-filter",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := config.PolicyFile("").Inputs(nil).CheckOutputs(out.files...); err != nil {
				return err
			}
			if len(args) == 0 {
				return out.write(rules.All())
			}
			rule := rules.Find(strings.ToLower(args[0]))
			if rule == nil {
				return fmt.Errorf("there is no rule %q; `mqttaudit rules` lists them", args[0])
			}
			return out.write([]*rules.Rule{rule})
		},
	}
	for _, rule := range rules.All() {
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(rule.ID, rule.Title))
	}
	markdown := func(w io.Writer, list []*rules.Rule, _ report.Style) error {
		_, err := io.WriteString(w, rules.Reference(list))
		return err
	}
	out.addFlags(cmd, report.Formats[[]*rules.Rule]{
		report.Text(rulesText),
		report.JSON[[]*rules.Rule](),
		{Name: "markdown", Extensions: []string{".md"}, Write: markdown},
	})
	return cmd
}

func rulesText(p *report.Printer, list []*rules.Rule) {
	if len(list) == 1 {
		p.Para(report.Bold, "", "%s: %s", list[0].ID, list[0].Title)
		for _, s := range list[0].Sections() {
			p.Heading(s.Name)
			p.Para(report.Plain, "  ", "%s", s.Text)
		}
		return
	}
	var rows [][]string
	for _, r := range list {
		kind := ""
		if r.Core {
			kind = "core"
		}
		rows = append(rows, []string{r.ID, kind, r.Title})
	}
	p.Table([]string{"rule", "", "fires when"}, rows)
}
