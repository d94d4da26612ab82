package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manCommand is for packagers.
func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "man DIR",
		Short:  "Write the manual pages",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(cmd *cobra.Command, args []string) error { return writeManPages(cmd.Root(), args[0]) },
	}
}

func writeManPages(cmd *cobra.Command, dir string) error {
	for _, sub := range subcommands(cmd) {
		if err := writeManPages(sub, dir); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, manName(cmd)+".1"), []byte(manPage(cmd)), 0o644)
}

func subcommands(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(sub *cobra.Command) bool { return !sub.IsAvailableCommand() })
}

func manName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// manPage writes roff itself. Cobra's pages go through Markdown, which joins an option to its description.
func manPage(cmd *cobra.Command) string {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	var page roff
	// No hyphenation and no justifying, so that a flag can be copied.
	page.line(`.TH "%s" 1 "" "mqttaudit %s" "User Commands"`+"\n.nh\n.ad l", strings.ToUpper(manName(cmd)), cmd.Root().Version)
	page.line(".SH NAME\n%s \\- %s", manName(cmd), cmd.Short)
	page.line(".SH SYNOPSIS\n%s", cmd.UseLine())
	if cmd.Long != "" {
		page.line(".SH DESCRIPTION")
		page.prose(cmd.Long)
	}
	if cmd.HasAvailableSubCommands() {
		page.line(".SH COMMANDS")
		for _, sub := range subcommands(cmd) {
			page.line(".TP\n\\fB%s\\fR(1)\n%s", manName(sub), sub.Short)
		}
	}
	page.line(".SH OPTIONS")
	cmd.LocalFlags().VisitAll(page.option)
	cmd.InheritedFlags().VisitAll(page.option)
	if cmd.Example != "" {
		page.line(".SH EXAMPLES\n.nf\n%s\n.fi", cmd.Example)
	}
	if cmd.HasParent() {
		page.line(".SH SEE ALSO\n\\fB%s\\fR(1)", manName(cmd.Parent()))
	}
	return page.String()
}

type roff struct{ strings.Builder }

// roffEscapes keeps text from being read as a request, and from being set in characters that a shell does not know.
var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.")

// line fills a format of roff with plain texts.
func (r *roff) line(format string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = roffEscapes.Replace("\n" + text)[1:]
	}
	fmt.Fprintf(r, format+"\n", escaped...)
}

// prose fills paragraphs, and leaves indented lines as they are.
func (r *roff) prose(text string) {
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		switch {
		case line == "":
			r.line(".PP")
		case line[0] == ' ' || line[0] == '\t':
			r.line(".nf\n%s\n.fi", line)
		default:
			r.line("%s", line)
		}
	}
}

func (r *roff) option(f *pflag.Flag) {
	if f.Hidden {
		return
	}
	names := "--" + f.Name
	if f.Shorthand != "" {
		names = "-" + f.Shorthand + ", " + names
	}
	value, usage := pflag.UnquoteUsage(f)
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	r.line(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", names, value, usage)
}
