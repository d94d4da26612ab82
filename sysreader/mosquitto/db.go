package mosquitto

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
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
	for {
		_, err := io.ReadFull(r, header[:8])
		if errors.Is(err, io.EOF) {
			return l, nil
		}
		if err != nil {
			return l, err
		}
		kind := binary.BigEndian.Uint32(header)
		size := int64(binary.BigEndian.Uint32(header[4:]))
		if readChunk(&l, r, kind, size) != nil {
			return l, io.ErrUnexpectedEOF
		}
	}
}

func readChunk(l *evidence.Listing, r io.Reader, kind uint32, size int64) error {
	if kind != chunkClient && kind != chunkSubscription {
		_, err := io.CopyN(io.Discard, r, size)
		return err
	}
	if size > maxSessionChunk {
		return wire.ErrMalformed
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	if kind == chunkClient {
		return addClient(l, &wire.Fields{Rest: body})
	}
	return addSubscription(l, &wire.Fields{Rest: body})
}

func addClient(l *evidence.Listing, f *wire.Fields) error {
	expiresAt := max(f.Uint(4), f.Uint(4)) // in the broker's byte order, and zero while connected
	interval := f.Uint(4)
	f.Take(2)
	idLen := f.Uint(2)
	f.Take(8)
	id := string(f.Take(int(idLen)))
	if f.Bad {
		return wire.ErrMalformed
	}
	l.Clients = append(l.Clients, storedClient(id, interval != 0, expiresAt != 0))
	return nil
}

func addSubscription(l *evidence.Listing, f *wire.Fields) error {
	f.Take(4)
	idLen := f.Uint(2)
	filterLen := f.Uint(2)
	qos := f.Uint(1)
	bits := byte(f.Uint(1))
	f.Take(2)
	sub := evidence.Subscription{Client: string(f.Take(int(idLen))), Filter: string(f.Take(int(filterLen))), Options: model.OptionsOf(bits)}
	if f.Bad || qos > 2 {
		return wire.ErrMalformed
	}
	sub.QoS = qosLevels[qos]
	if *sub.Options.RetainHandling == 0 {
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
