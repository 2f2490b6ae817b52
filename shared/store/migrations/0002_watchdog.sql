-- `fence` rises whenever the lease changes hands, so an earlier holder can be told from a later.
CREATE TABLE lease (
    name text PRIMARY KEY,
    holder text NOT NULL,
    fence bigint NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE job (name text PRIMARY KEY, ran_at timestamptz NOT NULL);

-- `scope` is a person, a feed, or null for everything. URLs hold secrets, so they are sealed.
CREATE TABLE route (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('alert', 'ping')),
    scope text,
    shown text NOT NULL,
    sealed text NOT NULL,
    pinged_for timestamptz
);

CREATE TABLE incident (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    subject text NOT NULL,
    feed text,
    cause text NOT NULL,
    summary text NOT NULL,
    evidence text NOT NULL,
    next_command text NOT NULL,
    since timestamptz NOT NULL,
    alerted_at timestamptz NOT NULL,
    snoozed_until timestamptz,
    closed_at timestamptz
);
CREATE UNIQUE INDEX incident_open ON incident (kind, subject) WHERE closed_at IS NULL;
CREATE INDEX incident_by_feed ON incident (feed, id);
-- The watchdog asks which outages ended a moment ago.
CREATE INDEX incident_by_close ON incident (closed_at) WHERE feed IS NULL;

-- Written with the incident and deleted after sending, so a crash can repeat an alert but not lose it.
CREATE TABLE alert (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    route_id integer NOT NULL REFERENCES route ON DELETE CASCADE,
    feed text,
    level text NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    not_before timestamptz
);
CREATE INDEX alert_by_route ON alert (route_id, id);
