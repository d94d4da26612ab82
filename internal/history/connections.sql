-- Schema 2 adds this to schema.sql.

-- A row is a connection that was open at the last look.
CREATE TABLE connections (
  connection TEXT PRIMARY KEY, -- boot ID, network namespace, socket cookie and peer address
  broker     INTEGER NOT NULL,
  last_seen  INTEGER NOT NULL,
  known      TEXT NOT NULL     -- JSON: its client and filters
) WITHOUT ROWID;
