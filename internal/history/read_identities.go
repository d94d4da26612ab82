package history

import (
	"database/sql"

	"mqttaudit/internal/review"
	"mqttaudit/internal/sqlite"
)

// readIdentities gives each subscription the last address and login of its client. Logins are kept from schema 3 on.
func (b *broker) readIdentities(tx *sql.Tx) error {
	held := map[string][]*review.Held{}
	for i := range b.Subscriptions {
		h := &b.Subscriptions[i]
		held[h.Client] = append(held[h.Client], h)
	}
	each := func(query string, set func(*review.Held, string)) error {
		return sqlite.Each(tx, query, func(rows *sql.Rows) error {
			var client, value string
			err := rows.Scan(&client, &value)
			for _, h := range held[client] {
				set(h, value)
			}
			return err
		}, b.id)
	}
	err := each(`SELECT client, address FROM clients WHERE broker = ?`, func(h *review.Held, address string) { h.Address = address })
	if err != nil {
		return err
	}
	var version int
	if err := tx.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil || version < 3 {
		return err
	}
	const logins = `SELECT client, username FROM uses WHERE broker = ? GROUP BY client, username ORDER BY max(last_seen)`
	return each(logins, func(h *review.Held, user string) { h.User, h.Anonymous = user, user == "" })
}
