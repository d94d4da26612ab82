-- Schema 3 adds this to connections.sql.

-- A row is a filter that a client held, a branch that it published to, or its will's topic.
CREATE TABLE uses (
  broker    INTEGER NOT NULL,
  username  TEXT NOT NULL,    -- empty for a client with no login
  client    TEXT NOT NULL,
  kind      TEXT NOT NULL,    -- read, write or will
  filter    TEXT NOT NULL,
  inferred  INTEGER NOT NULL, -- no look has seen it for certain
  last_seen INTEGER NOT NULL,
  PRIMARY KEY (broker, username, client, kind, filter)
) WITHOUT ROWID;

-- A row is a time in which a login's rights stayed the same.
CREATE TABLE rights (
  broker     INTEGER NOT NULL,
  username   TEXT NOT NULL,
  port       INTEGER NOT NULL, -- zero unless the listeners have different rules
  first_seen INTEGER NOT NULL,
  last_seen  INTEGER NOT NULL,
  rights     TEXT NOT NULL,    -- JSON: as in a result's access.logins, without their use
  PRIMARY KEY (broker, username, port, first_seen)
) WITHOUT ROWID;
