package mosquitto

import (
	"bufio"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
	"mqttaudit/internal/sqlite"
	"mqttaudit/internal/wire"
)

const (
	dbMagic   = "\x00\xB5\x00mosquitto db"
	dbVersion = 6

	chunkSubscription = 5
	chunkClient       = 6
	maxSessionChunk   = 3 << 16 // its fixed part and two strings
)

// readDB reads the clients and subscriptions, and passes over the
// messages. User names are left out: up to 2.0.15 they are the wrong client's,
// and may run on into the broker's memory.
func readDB(r *bufio.Reader) (l evidence.Listing, err error) {
	l.Omit("mosquitto.db leaves out sessions that connected with the Clean flag, every $share subscription, and changes since it was saved")
	header := make([]byte, len(dbMagic)+8)
	if _, err := io.ReadFull(r, header); err != nil {
		return l, errors.New("it ends inside its header")
	}
	if version := binary.BigEndian.Uint32(header[len(header)-4:]); version != dbVersion {
		return l, fmt.Errorf("it is version %d of mosquitto.db, and only version %d (Mosquitto 2.x) can be read", version, dbVersion)
	}
	var body []byte
	for {
		if _, err := io.ReadFull(r, header[:8]); errors.Is(err, io.EOF) {
			return l, nil
		} else if err != nil {
			return l, err
		}
		kind, size := binary.BigEndian.Uint32(header), int64(binary.BigEndian.Uint32(header[4:]))
		if kind != chunkClient && kind != chunkSubscription {
			_, err = io.CopyN(io.Discard, r, size)
		} else if size > maxSessionChunk {
			err = io.ErrUnexpectedEOF
		} else {
			body = slices.Grow(body[:0], int(size))[:size]
			if _, err = io.ReadFull(r, body); err == nil {
				err = addChunk(&l, kind, &wire.Fields{Rest: body})
			}
		}
		if err != nil {
			return l, io.ErrUnexpectedEOF
		}
	}
}

func addChunk(l *evidence.Listing, kind uint32, f *wire.Fields) error {
	if kind == chunkClient {
		expiresAt := max(f.Uint(4), f.Uint(4)) // in the broker's byte order, and zero while connected
		interval := f.Uint(4)
		f.Take(2)
		idLen := f.Uint(2)
		f.Take(8)
		if id := string(f.Take(int(idLen))); !f.Bad {
			l.Clients = append(l.Clients, storedClient(id, interval != 0, expiresAt != 0))
			return nil
		}
		return wire.ErrMalformed
	}
	f.Take(4)
	idLen, filterLen, qos, bits := f.Uint(2), f.Uint(2), f.Uint(1), byte(f.Uint(1))
	f.Take(2)
	sub := evidence.Subscription{Client: string(f.Take(int(idLen))), Filter: string(f.Take(int(filterLen))), Options: model.OptionsOf(bits)}
	if f.Bad || qos > 2 {
		return wire.ErrMalformed
	}
	if sub.QoS = qosLevels[qos]; *sub.Options.RetainHandling == 0 {
		sub.Options.RetainHandling = nil // 2.0 does not save it
	}
	l.Subscriptions = append(l.Subscriptions, sub)
	return nil
}

// storedClient is offline for certain only if its expiry has begun to run.
func storedClient(id string, persistent, expiring bool) evidence.Client {
	c := evidence.Client{ID: id, Persistent: &persistent}
	if expiring {
		c.Connected = new(false)
	}
	return c
}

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
			sub.QoS, sub.Options = new(int(bits&3)), model.OptionsOf(bits)
			l.Subscriptions = append(l.Subscriptions, sub)
			return err
		})
	}
	if err != nil {
		return l, fmt.Errorf("it cannot be read as Mosquitto's SQLite store: %w", err)
	}
	return l, nil
}
