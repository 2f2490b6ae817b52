-- A connector whose state is 'reauthorize' is in the manual queue, and nothing retries it.
CREATE TABLE connector (
    feed text PRIMARY KEY,
    shown text NOT NULL,
    sealed text NOT NULL,
    state text NOT NULL,
    created_at timestamptz NOT NULL,
    poll_at timestamptz NOT NULL,
    probe_at timestamptz NOT NULL,
    failures integer NOT NULL DEFAULT 0,
    read_until timestamptz,
    sync_token text
);

CREATE TABLE probe (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    feed text NOT NULL REFERENCES connector ON DELETE CASCADE,
    at timestamptz NOT NULL,
    state text NOT NULL,
    status integer,
    www_authenticate text,
    error_code text,
    refreshed boolean NOT NULL
);
CREATE INDEX probe_by_feed ON probe (feed, id);

CREATE TABLE run (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    feed text NOT NULL REFERENCES connector ON DELETE CASCADE,
    started_at timestamptz NOT NULL,
    finished_at timestamptz,
    outcome text NOT NULL DEFAULT 'running',
    pages integer NOT NULL DEFAULT 0,
    reported integer NOT NULL DEFAULT 0,
    reported_new integer NOT NULL DEFAULT 0,
    stored integer NOT NULL DEFAULT 0,
    duplicate integer NOT NULL DEFAULT 0,
    rejected integer NOT NULL DEFAULT 0
);
CREATE INDEX run_by_feed ON run (feed, id);

-- The time from which an app may make its next request, shared by all of its people and copies.
CREATE TABLE rate_budget (name text PRIMARY KEY, next_at timestamptz NOT NULL);
