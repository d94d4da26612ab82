package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mqttaudit/internal/address"
)

const passwordAdvice = "a password goes in MQTTAUDIT_PASSWORD or --password-file"

var (
	// secretFlags may hold a credential, and are never repeated.
	secretFlags = []string{"api", "compare", "broker", "header"}
	// nameFlags may look like user:password@host without being that.
	nameFlags = []string{"client", "client-id", "username", "api-username", "compare-username"}
)

// refuseMisplacedSecrets stops a URL with a password from being taken for
// something else, which would put it in the result or send it to the broker.
func refuseMisplacedSecrets(cmd *cobra.Command, args []string) error {
	if cmd.Name() == "help" { // it prints an unknown topic itself
		for i := range args {
			args[i] = address.Redact(args[i])
		}
	}
	var err error
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if isMisplaced(flag.Name, value) {
				err = misplacedSecret(flag.Name)
			}
		}
	})
	return err
}

func isMisplaced(flag, value string) bool {
	if !address.HasSecret(value) || slices.Contains(secretFlags, flag) {
		return false
	}
	if slices.Contains(nameFlags, flag) {
		return strings.Contains(value, "://")
	}
	_, err := os.Lstat(value) // a file may have any name
	return err != nil
}

func misplacedSecret(flag string) error {
	return fmt.Errorf("--%s was given a URL with a password or token; the broker's URL goes after the command, with no flag", flag)
}

var flagName = regexp.MustCompile(`^[\w-]*`)

// explainFlagError leaves out what follows an unknown flag's name, as in -PSECRET.
func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		err = unknownFlag(unknown)
	}
	if _, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		err = errors.New("bad flag syntax: write a flag as --name or --name=value")
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && address.HasSecret(invalid.GetValue()) {
		err = misplacedSecret(invalid.GetFlag().Name)
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

func unknownFlag(unknown *pflag.NotExistError) error {
	name := "--" + flagName.FindString(unknown.GetSpecifiedName())
	if unknown.GetSpecifiedShortnames() != "" {
		name = "-" + unknown.GetSpecifiedName()
	}
	for _, forPassword := range []string{"--password", "--pass", "--pw", "-P"} {
		if strings.HasPrefix(strings.ToLower(name), forPassword) || name == forPassword {
			return fmt.Errorf("unknown flag: %s; %s", forPassword, passwordAdvice)
		}
	}
	return fmt.Errorf("unknown flag: %s", name)
}

// urlWord ends before the punctuation that a message puts around a value.
var urlWord = regexp.MustCompile(`[A-Za-z]+:/[^\s"]+`)

// redact hides the secrets in a message. It looks for the arguments first,
// because only they show where a password with a space or a quote in it ends.
func redact(message string, args []string) string {
	for _, arg := range args {
		if hidden := address.Redact(arg); hidden != arg {
			message = strings.ReplaceAll(message, strconv.Quote(arg), strconv.Quote(hidden))
			message = strings.ReplaceAll(message, arg, hidden)
		}
	}
	return urlWord.ReplaceAllStringFunc(message, address.Redact)
}
