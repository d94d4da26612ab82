-- Times are Unix milliseconds.

CREATE TABLE brokers (
  id         INTEGER PRIMARY KEY,
  name       TEXT NOT NULL UNIQUE, -- host:port, or else the site
  site       TEXT NOT NULL,
  first_seen INTEGER NOT NULL,
  last_seen  INTEGER NOT NULL,
  visibility TEXT NOT NULL,        -- JSON: what the last look could see
  approvals  TEXT                  -- JSON: the last policy's owner register
);

CREATE TABLE clients (
  broker     INTEGER NOT NULL,
  client     TEXT NOT NULL,
  address    TEXT NOT NULL,
  role       TEXT NOT NULL,
  first_seen INTEGER NOT NULL,
  last_seen  INTEGER NOT NULL,
  PRIMARY KEY (broker, client)
) WITHOUT ROWID;

CREATE TABLE subscriptions (
  id          INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused: hours.traffic refers to it
  broker      INTEGER NOT NULL,
  client      TEXT NOT NULL,
  filter      TEXT NOT NULL,
  qos         INTEGER,
  inferred    INTEGER NOT NULL,
  since       INTEGER NOT NULL,
  since_exact INTEGER NOT NULL,
  first_seen  INTEGER NOT NULL,
  appeared    INTEGER NOT NULL, -- first seen since it was last gone
  last_seen   INTEGER NOT NULL,
  gone        INTEGER,          -- when it was absent with every subscription in sight
  UNIQUE (broker, client, filter)
);

CREATE TABLE findings (
  broker     INTEGER NOT NULL,
  rule       TEXT NOT NULL,
  client     TEXT NOT NULL,
  filter     TEXT NOT NULL,
  severity   TEXT NOT NULL,
  message    TEXT NOT NULL,
  first_seen INTEGER NOT NULL,
  last_seen  INTEGER NOT NULL,
  UNIQUE (broker, rule, client, filter)
);

-- A row is the part of one run that fell in one clock hour.
CREATE TABLE hours (
  broker   INTEGER NOT NULL,
  began    INTEGER NOT NULL,
  ended    INTEGER NOT NULL,
  seconds  REAL NOT NULL,    -- in which traffic was counted
  messages REAL NOT NULL,
  peak     REAL NOT NULL,    -- the busiest second
  fan_out  REAL,
  complete INTEGER NOT NULL, -- every subscription was in sight at its end
  branches TEXT NOT NULL,    -- one a line
  traffic  BLOB NOT NULL,    -- of each wildcard, packed
  UNIQUE (broker, began)
);
