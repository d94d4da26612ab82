package config

import (
	"fmt"
	"slices"

	"mqttaudit/internal/input"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/sqlite"
)

// Inputs is the files that must not be written over. It includes those that the
// policy names and this run does not use: the next run will.
type Inputs []inputFile

type inputFile struct {
	path      string
	role      string // such as "the --log file"
	isHistory bool
}

// FlagInputs lists the files that flags name.
func FlagInputs(flags policy.Settings) Inputs {
	var inputs Inputs
	for _, k := range keys {
		for _, path := range k.paths(&Settings{Settings: flags}) {
			inputs = append(inputs, filesOf(k, path, "the --"+k.flag()+" file")...)
		}
	}
	return inputs
}

// Inputs lists the policy and its NamedFiles.
func (f PolicyFile) Inputs(site *policy.Policy) Inputs {
	return f.NamedFiles(site).With("the policy", f.Path())
}

// NamedFiles lists the files that the policy names. If site is nil the policy
// is read now, and one that cannot be read names none.
func (f PolicyFile) NamedFiles(site *policy.Policy) Inputs {
	if site == nil {
		site, _, _ = f.parse()
	}
	if site == nil {
		return nil
	}
	var inputs Inputs
	if site.ClientsFile != "" {
		inputs = inputs.With("the policy's clients_file", f.Resolve(site.ClientsFile))
	}
	for _, k := range keys {
		for _, path := range k.paths(&Settings{Settings: site.Settings}) {
			inputs = append(inputs, filesOf(k, f.Resolve(path), "the policy's "+k.name)...)
		}
	}
	return inputs
}

// filesOf adds to a database the files that SQLite keeps beside it, and to a log its other files.
func filesOf(k key, path, role string) Inputs {
	isHistory := k.name == "history"
	files := Inputs{{path, role, isHistory}}
	if k.name == "log" {
		return files.With(role, logFiles(path)...)
	}
	if isHistory || k.name == "snapshot" {
		for _, side := range sqlite.SideFiles(input.FollowLinks(path)) {
			files = append(files, inputFile{side, "part of " + role, isHistory})
		}
	}
	return files
}

// With returns the inputs and some more, whose role is like "the saved result".
func (in Inputs) With(role string, paths ...string) Inputs {
	all := slices.Clone(in)
	for _, path := range paths {
		all = append(all, inputFile{path: path, role: role})
	}
	return all
}

// CheckOutputs refuses a path that leads to one of the inputs.
func (in Inputs) CheckOutputs(paths ...string) error {
	for _, path := range paths {
		for _, file := range in {
			if input.SameFile(file.path, path) {
				return fmt.Errorf("will not write %s: it is %s; name another file", path, file.role)
			}
		}
	}
	return nil
}

// CheckHistory refuses a history that would write over an input of another kind.
func (in Inputs) CheckHistory(path string) error {
	others := slices.DeleteFunc(slices.Clone(in), func(file inputFile) bool { return file.isHistory })
	written := append([]string{path}, sqlite.SideFiles(input.FollowLinks(path))...)
	if err := others.CheckOutputs(written...); err != nil {
		return fmt.Errorf("%w for the history", err)
	}
	return nil
}
