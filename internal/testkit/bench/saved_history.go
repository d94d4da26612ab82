//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"

	"mqttaudit/internal/sqlite"
)

const hoursInYear = 365 * 24

func recordFleets(b *bench) (string, error) {
	s := &steps{bench: b}
	var checks []error
	for _, clients := range []int{10_000, 100_000} {
		evidence, err := fleet{clients: clients, held: time.Hour}.write(b)
		if err != nil {
			return "", err
		}
		history := b.path(fmt.Sprint("fleet", clients, ".db"))
		audit := append([]string{"audit", "--history", history}, evidence...)
		s.run("first `audit`", audit...)
		s.run("second", audit...)
		s.run("`review`", "review", "--history", history, "-o", b.path("review.json"))
		checks = append(checks, checkReview(b.path("review.json"), reviewed{wildcards: clients + inferred}, 0))
	}
	return s.result(checks...)
}

func yearsOfHistory(b *bench) (string, error) {
	m, err := b.mosquitto(noCounts)
	if err != nil {
		return "", err
	}
	defer m.stop()
	s := &steps{bench: b}
	var checks []error
	for _, clients := range []int{1000, 10_000} {
		f := fleet{clients: clients, held: time.Hour}
		history := b.path(fmt.Sprint("year", clients, ".db"))
		if err := f.recordYear(b, history, "127.0.0.1:"+m.plain); err != nil {
			return "", err
		}
		s.run("`review` of a week", "review", "--history", history, "-o", b.path("week.json"))
		s.run("of the year", "review", "--history", history, "--since", "365d", "-o", b.path("year.json"))
		checks = append(checks,
			checkReview(b.path("week.json"), reviewed{wildcards: clients + inferred}, 7*24-2),
			checkReview(b.path("year.json"), reviewed{wildcards: clients + inferred, transient: 10 * clients}, hoursInYear-2))
		u, err := f.serveYear(b, m, history)
		s.note("`serve` until it has recorded", u, err)
	}
	return s.result(checks...)
}

// stretchToYear repeats the one hour of a history back through a year, in which ten visitors came and went for each client.
const stretchToYear = `
	UPDATE hours SET began = ended - 3600000, seconds = 3600;
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 365 * 24)
		INSERT INTO hours SELECT broker, began - i * 3600000, ended - i * 3600000, seconds, messages, peak, fan_out, complete, branches, traffic
		FROM n, (SELECT * FROM hours LIMIT 1);
	UPDATE brokers SET first_seen = (SELECT min(began) FROM hours);
	UPDATE subscriptions SET (since, first_seen, appeared) = (SELECT first_seen, first_seen, first_seen FROM brokers);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10),
		visits AS MATERIALIZED (SELECT *, last_seen - i * 30 * 86400000 AS at FROM n, subscriptions WHERE NOT inferred)
		INSERT INTO subscriptions SELECT NULL, broker, 'visitor-' || i || '-' || id, filter, qos, 0, at, 1, at, at, at, at + 60000 FROM visits;`

func (f fleet) recordYear(b *bench, history, broker string) error {
	evidence, err := f.write(b)
	first := &steps{bench: b, err: err}
	first.run("audit", append([]string{"audit", "--history", history}, evidence...)...)
	if first.err != nil {
		return first.err
	}
	db, err := sqlite.Open(history, "mode=rw")
	if err != nil {
		return err
	}
	_, stretchErr := db.Exec(stretchToYear)
	_, renameErr := db.Exec(`UPDATE brokers SET name = ?`, broker)
	return errors.Join(stretchErr, renameErr, db.Close())
}

// serveYear fails unless each wildcard has the age that only the history knows.
func (f fleet) serveYear(b *bench, m *mosquitto, history string) (usage, error) {
	s, err := b.service(m, "--log", b.path("fleet.log"), "--history", history)
	if err != nil {
		return usage{}, err
	}
	err = s.await("history_write_ok 1")
	if err == nil {
		err = s.get("/report.json", f.checkYearOld)
	}
	u, stopErr := s.stop()
	return u, errors.Join(err, stopErr)
}

func (f fleet) checkYearOld(body io.Reader) error {
	var result struct {
		Subscriptions []struct {
			Since time.Time `json:"since"`
		} `json:"subscriptions"`
	}
	err := json.UnmarshalRead(body, &result)
	old := 0
	for _, sub := range result.Subscriptions {
		if time.Since(sub.Since).Hours() >= hoursInYear {
			old++
		}
	}
	if err == nil && old != f.clients {
		return fmt.Errorf("%d wildcards are a year old, not %d", old, f.clients)
	}
	return err
}
