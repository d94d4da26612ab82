package mosquitto

import (
	"bufio"
	"path"
	"time"

	"mqttaudit/internal/evidence"
)

// saveTime is how long after its line's second a save may end. A later file may be of the next save.
const saveTime = 2 * time.Second

// lookRest keeps the reading to a tenth of the time, on a broker that saves at every change.
const lookRest = 10

// save is a log line that says that the broker wrote mosquitto.db.
type save struct {
	file string
	at   time.Time
}

// savedSessions reads mosquitto.db if it is still what a save wrote. Its date could not show
// that, but no copy can set back the time of its last change. It returns nil otherwise.
func (c *Configuration) savedSessions(s save) *evidence.Listing {
	file := c.config.PersistenceFile
	if c.err != nil || c.namedByHand() || file == "" || path.Clean(file) != path.Clean(s.file) {
		return nil
	}
	unchanged := func() bool {
		entry, err := c.place.Stat(file)
		return err == nil && !entry.Changed.Before(s.at) && entry.Changed.Before(s.at.Add(saveTime))
	}
	if !unchanged() {
		return nil
	}
	f, err := c.place.Open(file)
	if err != nil {
		return nil
	}
	defer f.Close()
	began := time.Now()
	defer func() { c.nextLook = time.Now().Add(lookRest * time.Since(began)) }()
	r := bufio.NewReader(f)
	if head, _ := r.Peek(len(dbMagic)); string(head) != dbMagic {
		return nil
	}
	l, err := readDB(r)
	if err != nil || !unchanged() {
		return nil
	}
	return &l
}

// stored is the sessions that the broker has just saved, or has just restored from the last save.
func (c *Configuration) stored(l evidence.Load) *evidence.Listing {
	switch l.Kind {
	case evidence.Save:
		c.lastSave = save{l.SavedTo, l.At}
		if time.Now().Before(c.nextLook) {
			return nil
		}
	case evidence.Startup:
		if l.ConfigFile != c.place.Path || c.changed().IsZero() || !c.changed().Before(c.lastSave.at) {
			return nil // it may have started without that file
		}
	default:
		return nil
	}
	return c.savedSessions(c.lastSave)
}
