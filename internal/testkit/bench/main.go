//go:build linux

// Bench measures the whole binary beside mosquitto_sub on the same streams, and
// checks every count. Run it from the repository's root:
//
//	go run ./internal/testkit/bench [PATTERN]
//
// PATTERN picks rows by name. Those named Long run only when asked for.
// Where it can, it runs in namespaces of its own.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// repeats is odd, so that the median is a run.
const repeats = 3

// row is one line of the table.
type row struct {
	name string
	run  func(*bench) (string, error)
}

// bench has the programs under test, in a scratch folder.
type bench struct{ dir string }

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

var errReported = errors.New("the run in namespaces failed, and has said why")

func main() {
	err := run()
	if errors.Is(err, errReported) {
		os.Exit(1)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run() error {
	pattern, err := regexp.Compile(strings.Join(os.Args[1:], "|"))
	if err != nil {
		return err
	}
	if dir := os.Getenv(programsVariable); dir != "" && os.Getpid() == 1 {
		if err := exec.Command(loopbackUp[0], loopbackUp[1:]...).Run(); err != nil {
			return err
		}
		return printRows(dir, pattern)
	}
	dir, err := os.MkdirTemp("", "mqttaudit-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", "-o", dir, "./cmd/mqttaudit", "./internal/testkit/bench/firehose", "./internal/testkit/bench/pahosub")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	again := isolated(dir)
	if again == nil {
		return printRows(dir, pattern)
	}
	if again.Run() != nil {
		return errReported
	}
	return nil
}

func printRows(dir string, pattern *regexp.Regexp) error {
	fmt.Println("| Work | Result |\n|---|---|")
	for _, r := range slices.Concat(firehoseRows(), floodRows(), idleRows(), captureRows(), clientRows(), savedRows(), overlapRows(), commandRows(), longRows()) {
		if !pattern.MatchString(r.name) || strings.HasPrefix(r.name, "Long") && !strings.Contains(pattern.String(), "Long") {
			continue
		}
		result, err := r.run(&bench{dir})
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		fmt.Printf("| %s | %s |\n", r.name, result)
	}
	return nil
}

// cost is what a program spent on a stream.
type cost struct {
	Micros float64 `json:"cpu_us_per_msg"`
	MiB    float64 `json:"peak_rss_mib"`
}

func median(measure func() (cost, error)) (cost, error) {
	costs := make([]cost, repeats)
	for i := range costs {
		var err error
		costs[i], err = measure()
		if err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return int(1e6 * (a.Micros - b.Micros)) })
	return costs[repeats/2], nil
}

// compare measures both programs, and words the result.
func compare(own func() (cost, error), peerName string, peer func() (cost, error)) (string, error) {
	ours, err := median(own)
	if err != nil {
		return "", err
	}
	theirs, err := median(peer)
	return fmt.Sprintf("%.3f µs a message and %.0f MiB; %s %.2f µs; **%.1f times less**",
		ours.Micros, ours.MiB, peerName, theirs.Micros, theirs.Micros/ours.Micros), err
}

// checkTotals fails unless the saved result has counted everything.
func (b *bench) checkTotals(messages, topics int) error {
	data, err := os.ReadFile(b.path("result.json"))
	if err != nil {
		return err
	}
	var result struct {
		Totals struct{ Messages, Topics int }
	}
	if err := json.Unmarshal(data, &result); err != nil {
		return err
	}
	if got := result.Totals; got.Messages != messages || got.Topics != topics {
		return fmt.Errorf("counted %d messages on %d topics, not %d on %d", got.Messages, got.Topics, messages, topics)
	}
	return os.Remove(b.path("result.json"))
}
