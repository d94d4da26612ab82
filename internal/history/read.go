package history

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"mqttaudit/internal/review"
	"mqttaudit/internal/show"
	"mqttaudit/internal/sqlite"
)

// Query is a period to review.
type Query struct {
	Now    time.Time
	Since  time.Duration
	Broker string // an address or a name; empty for every broker
}

// Read returns each broker's record of a period and of the one before it.
func Read(path string, q Query) (records []*review.Record, err error) {
	err = view(path, func(tx *sql.Tx) error {
		brokers, err := readBrokers(tx, q)
		if err != nil {
			return err
		}
		for _, b := range brokers {
			if err := b.read(tx); err != nil {
				return err
			}
			records = append(records, &b.Record)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot review %s: %w", path, err)
	}
	return records, nil
}

type broker struct {
	review.Record
	id, first int64
	zone      *time.Location
}

func (b *broker) time(ms int64) time.Time { return time.UnixMilli(ms).In(b.zone) }

func (q Query) selects(b *broker) bool {
	return q.Broker == "" || q.Broker == b.Broker || q.Broker == b.Site || review.BrokerName(q.Broker, q.Broker) == b.Broker
}

func readBrokers(tx *sql.Tx, q Query) (brokers []*broker, err error) {
	var names []string
	const query = `SELECT id, name, site, first_seen, last_seen, visibility, coalesce(approvals, 'null') FROM brokers ORDER BY name`
	from := q.Now.Add(-q.Since)
	err = sqlite.Each(tx, query, func(rows *sql.Rows) error {
		b := &broker{zone: q.Now.Location()}
		var last int64
		var visibility, approvals []byte
		if err := rows.Scan(&b.id, &b.Broker, &b.Site, &b.first, &last, &visibility, &approvals); err != nil {
			return err
		}
		names = append(names, b.Broker)
		if !q.selects(b) {
			return nil
		}
		b.Latest = b.time(last)
		b.Now = review.Period{From: from, To: q.Now}
		b.Before = review.Period{From: from.Add(-q.Since), To: from}
		brokers = append(brokers, b)
		if err := json.Unmarshal(visibility, &b.Visibility); err != nil {
			return err
		}
		return json.Unmarshal(approvals, &b.Approvals)
	})
	switch {
	case err != nil:
		return nil, err
	case names == nil:
		return nil, errEmpty
	case brokers == nil:
		return nil, fmt.Errorf("it has no broker by that name, only %s", show.List(names, 20))
	}
	return brokers, nil
}

func (b *broker) read(tx *sql.Tx) error {
	from := b.Now.From.UnixMilli()
	b.Now.Looked = b.Latest.After(b.Now.From)
	b.Baseline = b.first > from
	b.Reference = b.time(b.first)
	const lastHourBefore = `SELECT ended, complete FROM hours WHERE broker = ? AND began <= ? ORDER BY began DESC LIMIT 1`
	err := sqlite.Each(tx, lastHourBefore, func(rows *sql.Rows) error {
		var ended int64
		err := rows.Scan(&ended, &b.Before.Complete)
		if !b.Baseline {
			b.Reference = b.time(min(ended, from))
		}
		return err
	}, b.id, max(from, b.first))
	if err != nil {
		return err
	}
	if !b.Baseline && b.Reference.Before(b.Before.From) && b.Now.Looked {
		b.Notes = append(b.Notes, "Nothing was recorded in the period before, so changes are counted from "+show.Time(b.Reference)+".")
	}
	if err := b.readRights(tx); err != nil {
		return err
	}
	ids, err := b.readSubscriptions(tx)
	if err != nil {
		return err
	}
	if err := b.readIdentities(tx); err != nil {
		return err
	}
	return b.readHours(tx, ids)
}

// readSubscriptions takes a filter without a wildcard only if it came or went,
// as it may be what a wildcard was widened from or narrowed to.
func (b *broker) readSubscriptions(tx *sql.Tx) (index map[int64]int, err error) {
	const query = `SELECT id, client, filter, inferred, since, since_exact, first_seen, appeared, last_seen, gone FROM subscriptions
		WHERE broker = ?1 AND (gone > ?2 OR gone IS NULL AND (appeared > ?2 OR instr(filter, '#') OR instr(filter, '+')))`
	index = map[int64]int{}
	err = sqlite.Each(tx, query, func(rows *sql.Rows) error {
		var h review.Held
		var id, since, first, appeared, last int64
		var gone *int64
		if err := rows.Scan(&id, &h.Client, &h.Filter, &h.Inferred, &since, &h.SinceExact, &first, &appeared, &last, &gone); err != nil {
			return err
		}
		h.Since = b.time(since)
		h.Appeared = b.time(appeared)
		h.LastSeen = b.time(last)
		if gone != nil {
			h.Gone = b.time(*gone)
		}
		h.SeenBefore = b.Baseline && first <= b.first
		h.SeenNow = h.LastSeen.After(b.Now.From)
		h.InSight = h.SeenNow && !h.LastSeen.Before(b.Latest)
		index[id] = len(b.Subscriptions)
		b.Subscriptions = append(b.Subscriptions, h)
		return nil
	}, b.id, b.Reference.UnixMilli())
	return index, err
}
