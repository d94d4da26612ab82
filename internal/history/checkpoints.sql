-- A row is every session that a broker had at one line of its log.
CREATE TABLE checkpoints (
  broker   TEXT PRIMARY KEY, -- its name
  sessions BLOB NOT NULL     -- JSON
);
