package history

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"mqttaudit/internal/model"
)

// Checkpoint returns the broker's latest, or nil.
func (r *Recorder) Checkpoint() (*model.Checkpoint, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.db == nil { // Flush says that the disk is full
		return nil, nil
	}
	var data []byte
	err := r.db.QueryRow(`SELECT sessions FROM checkpoints WHERE broker = ?`, r.Broker).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	c := new(model.Checkpoint)
	if err == nil {
		err = json.Unmarshal(data, c)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the sessions in the history %s: %w", r.path, err)
	}
	return c, nil
}

// SaveCheckpoint replaces the broker's.
func (r *Recorder) SaveCheckpoint(c *model.Checkpoint) error {
	data, err := json.Marshal(c)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && r.db != nil {
		_, err = r.db.Exec(`REPLACE INTO checkpoints VALUES (?, ?)`, r.Broker, data)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the sessions in the history %s: %w", r.path, explainDisk(err))
	}
	return nil
}
