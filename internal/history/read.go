package history

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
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

func readBrokers(tx *sql.Tx, q Query) (brokers []*broker, err error) {
	var names []string
	err = sqlite.Each(tx, `SELECT id, name, site, first_seen, last_seen, visibility, coalesce(approvals, 'null') FROM brokers ORDER BY name`, func(rows *sql.Rows) error {
		b, from := &broker{zone: q.Now.Location()}, q.Now.Add(-q.Since)
		var last int64
		var visibility, approvals []byte
		if err := rows.Scan(&b.id, &b.Broker, &b.Site, &b.first, &last, &visibility, &approvals); err != nil {
			return err
		}
		if names = append(names, b.Broker); q.Broker != "" && q.Broker != b.Broker && q.Broker != b.Site && review.BrokerName(q.Broker, q.Broker) != b.Broker {
			return nil
		}
		b.Latest, b.Now, b.Before = b.time(last), review.Period{From: from, To: q.Now}, review.Period{From: from.Add(-q.Since), To: from}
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
	b.Now.Looked, b.Baseline, b.Reference = b.Latest.After(b.Now.From), b.first > from, b.time(b.first)
	err := sqlite.Each(tx, `SELECT ended, complete FROM hours WHERE broker = ? AND began <= ? ORDER BY began DESC LIMIT 1`, func(rows *sql.Rows) error {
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
	ids, err := b.readSubscriptions(tx)
	if err != nil {
		return err
	}
	return b.readHours(tx, ids)
}

// readSubscriptions takes a filter without a wildcard only if it came or went,
// as it may be what a wildcard was widened from or narrowed to.
func (b *broker) readSubscriptions(tx *sql.Tx) (index map[int64]int, err error) {
	index = map[int64]int{}
	return index, sqlite.Each(tx, `SELECT id, client, filter, inferred, since, since_exact, first_seen, appeared, last_seen, gone FROM subscriptions
		WHERE broker = ?1 AND (gone > ?2 OR gone IS NULL AND (appeared > ?2 OR instr(filter, '#') OR instr(filter, '+')))`, func(rows *sql.Rows) error {
		var h review.Held
		var id, since, first, appeared, last int64
		var gone *int64
		if err := rows.Scan(&id, &h.Client, &h.Filter, &h.Inferred, &since, &h.SinceExact, &first, &appeared, &last, &gone); err != nil {
			return err
		}
		if h.Since, h.Appeared, h.LastSeen = b.time(since), b.time(appeared), b.time(last); gone != nil {
			h.Gone = b.time(*gone)
		}
		h.SeenBefore, h.SeenNow = b.Baseline && first <= b.first, h.LastSeen.After(b.Now.From)
		h.InSight = h.SeenNow && !h.LastSeen.Before(b.Latest)
		index[id], b.Subscriptions = len(b.Subscriptions), append(b.Subscriptions, h)
		return nil
	}, b.id, b.Reference.UnixMilli())
}

// readHours gives each hour to the period that holds its middle.
func (b *broker) readHours(tx *sql.Tx, index map[int64]int) error {
	var covered int64 // runs that overlap must not count their time twice
	var fanOut, fanOutWeight [2]float64
	var counted [2]review.Traffic
	periods := [2]*review.Period{&b.Before, &b.Now}
	err := sqlite.Each(tx, `SELECT began, ended, seconds, messages, peak, fan_out, branches, traffic FROM hours
		WHERE broker = ? AND ended > ? ORDER BY began`, func(rows *sql.Rows) error {
		var began, ended int64
		var t review.Traffic
		var copies *float64
		var branches string
		var packed sql.RawBytes
		if err := rows.Scan(&began, &ended, &t.Seconds, &t.Messages, &t.Peak, &copies, &branches, &packed); err != nil {
			return err
		}
		n := 0
		// The latest hour always counts as now, or a period of minutes would be empty.
		if (began+ended)/2 > b.Now.From.UnixMilli() || b.Now.Looked && ended == b.Latest.UnixMilli() || b.Baseline {
			n = 1
		}
		p := periods[n]
		counted[n].Add(t)
		p.Looked, p.Seconds = true, p.Seconds+min(t.Seconds, float64(max(ended-covered, 0))/1000)
		if covered = max(covered, ended); t.Seconds > 0 && !slices.Contains(p.Branches, branches) {
			p.Branches = append(p.Branches, branches)
		}
		if copies != nil {
			fanOut[n], fanOutWeight[n] = fanOut[n]+*copies*t.Messages, fanOutWeight[n]+t.Messages
		}
		earlier := n == 0 && ended <= b.Now.From.UnixMilli()
		return unpack(t.Seconds, packed, func(id int64, t review.Traffic) {
			if i, ok := index[id]; !ok {
				return
			} else if h := &b.Subscriptions[i]; n == 1 {
				h.Now.Add(t)
			} else {
				h.SeenBefore = h.SeenBefore || earlier
				h.Before.Add(t)
			}
		})
	}, b.id, b.Before.From.UnixMilli())
	for n, p := range periods {
		if counted[n].Seconds > 0 {
			p.Messages, p.Peak = counted[n].Messages*p.Seconds/counted[n].Seconds, counted[n].Peak
		}
		if fanOutWeight[n] > 0 {
			p.FanOut = new(fanOut[n] / fanOutWeight[n])
		}
	}
	return err
}
