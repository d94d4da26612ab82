//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"time"
)

func clientRows() []row {
	approved, listed := plainFleet, plainFleet
	approved.approved, listed.owned = 10_000, plainFleet.clients
	few := fleet{clients: 10, held: time.Hour, approved: 10, owned: 10}
	return []row{
		{"Fleet of 100,000 clients", plainFleet.audit(nil)},
		{"Fleet of 100,000 clients, each with a finding", faultyFleet.audit(nil)},
		{"Fleet of 100,000 clients and 10,000 approvals", approved.audit(approved.writeApprovals)},
		{"Fleet of 100,000 clients and as many ID patterns", listed.audit(listed.writePatterns)},
		{"Fleet of 1,000,000 clients", fleet{clients: 1_000_000, held: time.Hour}.audit(nil)},
		{"Policy of 25,000 entries and as many approvals", few.audit(writeEntries(25_000))},
		{"Policy of 16 MiB", few.audit(writeEntries(127_000))},
	}
}

// policyWriter writes a policy, and any file that it names.
type policyWriter func(b *bench, path string) error

// audit measures the text report, and checks the counts in another run's JSON. The policy may be nil.
func (f fleet) audit(policy policyWriter) func(*bench) (string, error) {
	return func(b *bench) (string, error) {
		evidence, err := f.write(b)
		args := append([]string{"audit"}, evidence...)
		if policy != nil {
			args = append(args, "--policy", b.path("fleet.yaml"))
			err = errors.Join(err, policy(b, b.path("fleet.yaml")))
		}
		runs := make([]usage, repeats)
		for i := 0; i < repeats && err == nil; i++ {
			runs[i], err = measure(exec.Command(b.path("mqttaudit"), args...))
		}
		if err != nil {
			return "", err
		}
		slices.SortFunc(runs, func(a, b usage) int { return cmp.Compare(a.cpu, b.cpu) })
		most := slices.MaxFunc(runs, func(a, b usage) int { return cmp.Compare(a.mib, b.mib) })
		result := fmt.Sprintf("%.2f s of CPU and %.0f MiB", runs[repeats/2].cpu.Seconds(), most.mib)
		return result, f.checkOutput(exec.Command(b.path("mqttaudit"), append(args, "--format", "json")...))
	}
}

// checkOutput reads the JSON from a pipe, as it may come to gigabytes.
func (f fleet) checkOutput(cmd *exec.Cmd) error {
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	fault := f.check(out)
	_, _ = io.Copy(io.Discard, out)
	_, err = finish(cmd, time.Now())
	return errors.Join(fault, err)
}

// writeApprovals gives each approval one device's filter, and all of them the same client.
func (f fleet) writeApprovals(_ *bench, path string) error {
	return writeFile(path, func(w io.Writer) {
		_, _ = fmt.Fprintln(w, "wildcards:")
		for i := range f.approved {
			_, _ = fmt.Fprintf(w, "  - {client: \"dev-*\", filter: %q, owner: OT, purpose: Commands}\n", deviceFilter(i))
		}
	})
}

func (f fleet) writePatterns(b *bench, path string) error {
	return errors.Join(
		writeFile(path, func(w io.Writer) { _, _ = fmt.Fprintln(w, "clients_file: fleet.csv") }),
		writeFile(b.path("fleet.csv"), func(w io.Writer) {
			_, _ = fmt.Fprintln(w, "id,owner")
			for i := range f.owned {
				_, _ = fmt.Fprintf(w, "%s*,OT\n", deviceID(i))
			}
		}))
}

// writeEntries lists and approves each of n devices. The first come last, so that a few of them show that all was read.
func writeEntries(n int) policyWriter {
	return func(_ *bench, path string) error {
		return writeFile(path, func(w io.Writer) {
			_, _ = fmt.Fprintln(w, "clients:")
			for i := n - 1; i >= 0; i-- {
				_, _ = fmt.Fprintf(w, "  - id: %s\n    owner: OT\n", deviceID(i))
			}
			_, _ = fmt.Fprintln(w, "wildcards:")
			for i := n - 1; i >= 0; i-- {
				_, _ = fmt.Fprintf(w, "  - client: %s\n    filter: %s\n    owner: OT\n    purpose: Commands\n", deviceID(i), deviceFilter(i))
			}
		})
	}
}
