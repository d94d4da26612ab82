package history

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"mqttaudit/internal/model"
)

// keepClosed is how long a connection is kept after a look that had sockets, but not it.
// Another run may be watching other listeners.
const keepClosed = time.Hour

// Connections returns what earlier runs knew, by model.Socket's Connection. That is
// unique everywhere, so it does not matter what those runs called the broker.
// Connections are recorded only after this has succeeded, so that none is overwritten unread.
func (r *Recorder) Connections() (map[string]model.Remembered, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.db == nil { // Flush says that the disk is full
		return nil, nil
	}
	known, err := readConnections(r.db)
	if err != nil {
		return nil, fmt.Errorf("cannot read the connections in the history %s: %w", r.path, err)
	}
	r.remembers = true
	return known, nil
}

func readConnections(db *sql.DB) (map[string]model.Remembered, error) {
	rows, err := db.Query(`SELECT connection, known FROM connections`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	known := map[string]model.Remembered{}
	for rows.Next() {
		var connection string
		var data []byte
		var was model.Remembered
		if err := rows.Scan(&connection, &data); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(data, &was); err != nil {
			return nil, err
		}
		known[connection] = was
	}
	return known, rows.Err()
}

func (r *Recorder) writeConnections(b *batch, broker int64) {
	open := openConnections(r.latest)
	if !r.remembers || len(open) == 0 {
		return
	}
	now := r.latest.End.UnixMilli()
	for _, c := range open {
		b.exec(`INSERT INTO connections VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
			SET broker = excluded.broker, last_seen = excluded.last_seen, known = excluded.known WHERE excluded.last_seen >= last_seen`,
			c.connection, broker, now, b.json(c.Remembered))
	}
	b.exec(`DELETE FROM connections WHERE broker = ? AND last_seen < ?`, broker, now-keepClosed.Milliseconds())
}

type connection struct {
	connection string
	model.Remembered
}

// openConnections is what is worth remembering, by the client's name. The next run
// takes a name for certain, so one that is only presumed is left out.
func openConnections(result *model.Result) map[string]*connection {
	open := map[string]*connection{}
	for _, c := range result.Clients {
		if c.Self || c.Presumed || c.Socket == nil || c.Socket.Connection == "" {
			continue
		}
		open[c.Name()] = &connection{c.Socket.Connection, model.Remembered{
			Seen: result.End, ID: c.ID, Since: c.Since, User: c.User, Protocol: c.Protocol, Persistent: c.Persistent, Bridge: c.Bridge,
		}}
	}
	for _, sub := range result.Subscriptions {
		c := open[sub.Client]
		if c == nil || sub.Presumed && !slices.Contains(sub.Sources, model.HistorySource) {
			continue
		}
		f := model.RememberedFilter{Filter: sub.Filter, QoS: sub.QoS, Since: sub.Since, SinceExact: sub.SinceExact}
		if sub.Inferred {
			f.Confidence, f.Narrowest = sub.Confidence, sub.Narrowest
		}
		c.Filters = append(c.Filters, f)
	}
	return open
}
