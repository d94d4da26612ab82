package mosquitto

import (
	"database/sql"
	"errors"
	"fmt"
	"os"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
	"mqttaudit/internal/sqlite"
)

// readSQLite reads the store of 2.1's persist-sqlite plugin.
func readSQLite(path string, f *input.File) (l evidence.Listing, err error) {
	l.Omit("the SQLite store leaves out sessions that end with their connection")
	if f.Stream || f.Compressed || path == "-" {
		return l, errors.New("an SQLite store must be a plain file")
	}
	// With no write-ahead log, SQLite would make one beside the broker's file.
	wal, err := os.Stat(path + "-wal")
	options := "mode=ro&immutable=1"
	if err == nil {
		options = "mode=ro"
		if wal.ModTime().After(f.Modified) {
			f.Modified = wal.ModTime()
		}
	}
	db, err := sqlite.Open(path, options)
	if err != nil {
		return l, err
	}
	defer db.Close()
	err = sqlite.Each(db, `SELECT client_id, coalesce(username, ''), session_expiry_time FROM clients`, func(rows *sql.Rows) error {
		var id, user string
		var expiresAt sql.NullInt64
		err := rows.Scan(&id, &user, &expiresAt)
		c := storedClient(id, true, expiresAt.Int64 != 0)
		c.User = user
		l.Clients = append(l.Clients, c)
		return err
	})
	if err == nil {
		err = sqlite.Each(db, `SELECT client_id, topic, subscription_options FROM subscriptions`, func(rows *sql.Rows) error {
			var sub evidence.Subscription
			var bits byte
			err := rows.Scan(&sub.Client, &sub.Filter, &bits)
			sub.QoS = new(int(bits & 3))
			sub.Options = model.OptionsOf(bits)
			l.Subscriptions = append(l.Subscriptions, sub)
			return err
		})
	}
	if err != nil {
		return l, fmt.Errorf("it cannot be read as Mosquitto's SQLite store: %w", err)
	}
	return l, nil
}
