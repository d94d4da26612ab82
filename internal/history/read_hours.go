package history

import (
	"database/sql"
	"slices"

	"mqttaudit/internal/review"
	"mqttaudit/internal/sqlite"
)

// hourRow is a row of the hours table.
type hourRow struct {
	began, ended int64
	total        review.Traffic
	fanOut       *float64
	branches     string
	packed       sql.RawBytes
}

// readHours adds up the traffic of both periods. index gives a subscription's place by its ID.
func (b *broker) readHours(tx *sql.Tx, index map[int64]int) error {
	const query = `SELECT began, ended, seconds, messages, peak, fan_out, branches, traffic FROM hours
		WHERE broker = ? AND ended > ? ORDER BY began`
	before := periodSum{period: &b.Before}
	now := periodSum{period: &b.Now}
	var coveredTo int64 // runs that overlap must not count their time twice
	err := sqlite.Each(tx, query, func(rows *sql.Rows) error {
		var h hourRow
		err := rows.Scan(&h.began, &h.ended, &h.total.Seconds, &h.total.Messages, &h.total.Peak, &h.fanOut, &h.branches, &h.packed)
		if err != nil {
			return err
		}
		newSeconds := min(h.total.Seconds, float64(max(h.ended-coveredTo, 0))/1000)
		coveredTo = max(coveredTo, h.ended)
		if b.isNow(h) {
			now.add(h, newSeconds)
		} else {
			before.add(h, newSeconds)
		}
		return b.addWildcards(h, index)
	}, b.id, b.Before.From.UnixMilli())
	before.finish()
	now.finish()
	return err
}

// isNow gives an hour to the period that holds its middle. The latest hour always
// counts as now, or a period of minutes would be empty.
func (b *broker) isNow(h hourRow) bool {
	isLatest := b.Now.Looked && h.ended == b.Latest.UnixMilli()
	middle := (h.began + h.ended) / 2
	return b.Baseline || isLatest || middle > b.Now.From.UnixMilli()
}

func (b *broker) addWildcards(h hourRow, index map[int64]int) error {
	isNow := b.isNow(h)
	endedBefore := h.ended <= b.Now.From.UnixMilli()
	return unpack(h.total.Seconds, h.packed, func(id int64, t review.Traffic) {
		i, wanted := index[id]
		if !wanted {
			return
		}
		held := &b.Subscriptions[i]
		if isNow {
			held.Now.Add(t)
			return
		}
		held.Before.Add(t)
		held.SeenBefore = held.SeenBefore || endedBefore
	})
}

// periodSum adds hours to a period.
type periodSum struct {
	period  *review.Period
	counted review.Traffic // with the time of overlapping runs counted twice
	// The copies sent, and the messages that they are of, in the hours that know their fan-out.
	copies, copied float64
}

func (s *periodSum) add(h hourRow, newSeconds float64) {
	s.counted.Add(h.total)
	s.period.Looked = true
	s.period.Seconds += newSeconds
	if h.total.Seconds > 0 && !slices.Contains(s.period.Branches, h.branches) {
		s.period.Branches = append(s.period.Branches, h.branches)
	}
	if h.fanOut != nil {
		s.copies += *h.fanOut * h.total.Messages
		s.copied += h.total.Messages
	}
}

func (s *periodSum) finish() {
	if s.counted.Seconds > 0 {
		s.period.Messages = s.counted.Messages * s.period.Seconds / s.counted.Seconds
		s.period.Peak = s.counted.Peak
	}
	if s.copied > 0 {
		s.period.FanOut = new(s.copies / s.copied)
	}
}
