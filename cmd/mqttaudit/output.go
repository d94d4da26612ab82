package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"mqttaudit/internal/config"
	"mqttaudit/internal/model"
	"mqttaudit/internal/report"
	"mqttaudit/internal/review"
)

// output is the flags that say where a result goes.
type output[T any] struct {
	formats report.Formats[T]
	format  string
	files   []string
	style   report.Style // the parts that flags set
}

func (o *output[T]) addFlags(cmd *cobra.Command, formats report.Formats[T]) {
	o.formats = formats
	cmd.Flags().StringVar(&o.format, "format", "text", "`format` of standard output: "+strings.Join(formats.Names(), ", "))
	offer(cmd, "format", formats.Names()...)
	cmd.Flags().StringArrayVarP(&o.files, "output", "o", nil, "also write a `file`, in the format of its extension; repeatable")
}

// check finds mistakes before the work, so that no result is lost to them.
func (o *output[T]) check() error {
	if _, err := o.formats.Named(o.format); err != nil {
		return err
	}
	for _, path := range o.files {
		if _, err := o.formats.ForFile(path); err != nil {
			return err
		}
		if err := checkWritable(path); err != nil {
			return err
		}
	}
	return nil
}

func checkWritable(path string) error {
	trial, err := os.CreateTemp(filepath.Dir(path), ".mqttaudit")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	_ = trial.Close()
	_ = os.Remove(trial.Name())
	return nil
}

// write saves the files first, because a closed pipe ends the process.
func (o *output[T]) write(value T) error {
	var failed error
	for _, path := range o.files {
		failed = errors.Join(failed, o.formats.Save(path, value, o.styled(report.Style{Width: pipedWidth})))
	}
	format, err := o.formats.Named(o.format)
	if err != nil {
		return err
	}
	return errors.Join(failed, format.Write(os.Stdout, value, o.styled(styleOf(os.Stdout))))
}

// styled adds to a style the parts that flags set.
func (o *output[T]) styled(style report.Style) report.Style {
	style.Topics, style.Verbose = o.style.Topics, o.style.Verbose
	return style
}

// pipedWidth is where text is wrapped if it goes to no terminal.
const pipedWidth = 100

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func styleOf(f *os.File) report.Style {
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil {
		return report.Style{Width: pipedWidth}
	}
	return report.Style{Width: min(width, 120), Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

const defaultTop = 1000

// verdict is the output flags of the commands that end in an audit's result.
type verdict struct {
	output[*model.Result]
	top    int
	failOn string
	level  model.Severity
	// baseline is nil unless the result is to be compared with an earlier one.
	baseline *review.Baseline
}

func (v *verdict) addFlags(cmd *cobra.Command) {
	v.output.addFlags(cmd, report.Audit)
	cmd.Flags().IntVar(&v.top, "top", defaultTop, "`number` of topics to list, 0 for all; text lists them only if this is given")
	cmd.Flags().BoolVar(&v.style.Verbose, "verbose", false, "print all the evidence, further steps, tables and checks")
	cmd.Flags().StringVar(&v.failOn, "fail-on", "warning", "lowest `severity` that gives exit code 1: info, warning or error")
	offer(cmd, "fail-on", "info", "warning", "error")
}

func (v *verdict) check(cmd *cobra.Command) error {
	err := v.level.UnmarshalText([]byte(v.failOn))
	if err != nil || v.level == model.Off {
		return fmt.Errorf("--fail-on %q: use info, warning or error", v.failOn)
	}
	if v.top < 0 {
		return errors.New("--top cannot be negative")
	}
	if cmd.Flags().Changed("top") {
		v.style.Topics = -1
	}
	return v.output.check()
}

// readBaseline comes before the audit, so that a wrong name costs no waiting.
func (v *verdict) readBaseline(path string) error {
	if path == "" {
		return nil
	}
	if err := (config.Inputs{}).With("the baseline", path).CheckOutputs(v.files...); err != nil {
		return err
	}
	before, err := readResult(path)
	if err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	v.baseline = review.NewBaseline(before)
	return nil
}

// conclude writes the result, and returns its exit code.
func (v *verdict) conclude(r *model.Result) error {
	r = r.FailingOn(v.level)
	if v.baseline != nil {
		r.Baseline = v.baseline.Compare(r)
	}
	if err := v.write(r); err != nil {
		return err
	}
	return exitFor(r.Outcome)
}

func exitFor(outcome model.Outcome) error {
	switch outcome {
	case model.Clear:
		return nil
	case model.Findings:
		return exitFindings
	}
	return exitIncomplete
}

// offer gives shell completion a flag's values.
func offer(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
