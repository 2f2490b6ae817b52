-- The tables live in the private schema `arrivals`. Only the views in `public` are promised.

-- A double is much quicker than a numeric, and exact to the microsecond from 1834 to 2106.
CREATE FUNCTION micros(timestamptz) RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN (date_part('epoch', $1) * 1000000)::bigint;

CREATE FUNCTION instant(bigint) RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE
RETURN timestamptz 'epoch' + $1 * interval '1 microsecond';

-- A delivery's id begins with its time of receipt.
CREATE FUNCTION receipt(bytea) RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE
RETURN instant(('x' || encode(substring($1 FOR 8), 'hex'))::bit(64)::bigint);

-- Every commit locks and rewrites its feeds' rows, so the pages keep room for that.
CREATE TABLE feed (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    created_at timestamptz NOT NULL,
    revision integer NOT NULL DEFAULT 0,
    format text NOT NULL DEFAULT 'native',
    zone text,
    day_zone text NOT NULL DEFAULT 'UTC',
    watch text NOT NULL DEFAULT '{}',
    pauses tstzmultirange NOT NULL DEFAULT '{}',
    horizon timestamptz,
    learned text,
    learned_at timestamptz,
    changes bigint NOT NULL DEFAULT 0,
    received_at timestamptz,
    source_event_time timestamptz,
    validated_at timestamptz,
    committed_at timestamptz,
    last_committed_event_time timestamptz,
    fresh_at timestamptz,
    late_at timestamptz,
    stale_at timestamptz,
    due_metric text,
    contacts text NOT NULL DEFAULT '{}',
    cause text,
    cause_until timestamptz,
    shortfall bytea,
    refused_at timestamptz
) WITH (fillfactor = 50);

-- What a commit writes back. The driver encodes an array of rows faster than an array a column.
CREATE TYPE feed_progress AS (
    id integer, changes bigint, received_at timestamptz, source_event_time timestamptz,
    validated_at timestamptz, committed_at timestamptz, last_committed_event_time timestamptz,
    fresh_at timestamptz, late_at timestamptz, stale_at timestamptz, due_metric text,
    contacts text, cause text, cause_until timestamptz, shortfall bytea
);

CREATE TABLE metric (name text PRIMARY KEY, unit text, kind text NOT NULL);

CREATE TABLE series (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    feed_id integer NOT NULL,
    metric text COLLATE "C" NOT NULL,
    ceiling bigint NOT NULL,
    newest bigint,
    advanced_at timestamptz,
    advanced_to timestamptz,
    fresh_at timestamptz,
    UNIQUE (feed_id, metric)
) WITH (fillfactor = 50);

-- Columns are ordered so that a plain sample has no padding. `first_received_at` is null when it
-- is the receipt of `delivery`, and `deleted` is null unless the row is a tombstone.
CREATE TABLE observation (
    event_time timestamptz NOT NULL,
    variant bigint NOT NULL,
    change bigint NOT NULL,
    value double precision,
    series_id integer NOT NULL,
    record integer NOT NULL,
    utc_offset integer,
    delivery bytea NOT NULL,
    raw text NOT NULL,
    zone text,
    source_id text,
    first_received_at timestamptz,
    updated_at timestamptz,
    end_time timestamptz,
    lat double precision,
    lon double precision,
    sequence bigint,
    workout text,
    origin text,
    attributes text,
    deleted boolean,
    bucket integer,
    sent_unit text,
    unconverted boolean,
    PRIMARY KEY (series_id, event_time, variant)
) PARTITION BY RANGE (event_time);

CREATE TABLE partition (starts timestamptz PRIMARY KEY, ends timestamptz NOT NULL, name text NOT NULL);

-- A unique index cannot span partitions, so this finds the row of a source's id wherever it is.
CREATE TABLE source_record (
    feed_id integer NOT NULL,
    series_id integer NOT NULL,
    event_time timestamptz NOT NULL,
    source_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (feed_id, source_id)
);

-- Numbers are given out under the feed's lock, so they become visible in order and serve as a
-- cursor. The rows of a change lie between its two event times and carry its number. When
-- `rewrote` is set, a correction may have altered or withdrawn any row between them.
CREATE TABLE change (
    feed_id integer NOT NULL,
    rewrote boolean NOT NULL,
    number bigint NOT NULL,
    validated_at timestamptz NOT NULL,
    committed_at timestamptz NOT NULL,
    first_event timestamptz,
    last_event timestamptz,
    PRIMARY KEY (feed_id, number)
);

CREATE TABLE delivery (
    id bytea PRIMARY KEY,
    feed_id integer NOT NULL,
    position bigint NOT NULL,
    batch text,
    backfill boolean NOT NULL,
    declared integer,
    size bigint NOT NULL,
    sha256 bytea NOT NULL,
    parser_version text NOT NULL,
    validated_at timestamptz NOT NULL,
    committed_at timestamptz NOT NULL,
    chunks integer,
    chunks_done integer[] NOT NULL,
    first_event timestamptz,
    last_event timestamptz,
    has_ids boolean NOT NULL,
    contested boolean NOT NULL,
    undone boolean NOT NULL,
    digest bigint NOT NULL,
    new integer NOT NULL,
    updated integer NOT NULL,
    duplicate integer NOT NULL,
    rejected integer NOT NULL,
    ignored integer NOT NULL,
    note text,
    letters_expire_at timestamptz
);
-- Corrections select a feed's deliveries by time of receipt.
CREATE INDEX delivery_by_feed ON delivery (feed_id, id);

CREATE TABLE dead_letter (
    id text PRIMARY KEY,
    feed_id integer NOT NULL,
    delivery bytea NOT NULL,
    reason text NOT NULL,
    detail text NOT NULL,
    record integer,
    field text,
    count integer NOT NULL,
    shape text[] NOT NULL,
    position bigint,
    expires_at timestamptz NOT NULL,
    dismissed boolean NOT NULL
);
CREATE INDEX dead_letter_by_delivery ON dead_letter (feed_id, delivery);

CREATE TABLE feed_day (
    feed_id integer NOT NULL,
    day date NOT NULL,
    deliveries bigint NOT NULL,
    new bigint NOT NULL,
    updated bigint NOT NULL,
    duplicate bigint NOT NULL,
    rejected bigint NOT NULL,
    ignored bigint NOT NULL,
    backfilled bigint NOT NULL,
    future bigint NOT NULL,
    late bigint NOT NULL,
    lag integer NOT NULL,
    slots bit(300) NOT NULL,
    PRIMARY KEY (feed_id, day)
) WITH (fillfactor = 70);

CREATE TABLE correction (
    id text PRIMARY KEY,
    feed_id integer NOT NULL,
    position bigint NOT NULL,
    done boolean NOT NULL,
    report text NOT NULL
);

-- Everything about an observation, with the keys that our own queries need.
CREATE VIEW observation_detail AS
SELECT
    encode(sha256(convert_to(
        '["' || f.name || '",' || CASE
            WHEN o.source_id IS NOT NULL THEN to_json(o.source_id)::text
            ELSE '"' || s.metric || '","'
                || to_char(o.event_time AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
                || '",' || coalesce(o.sequence, 0)
                || coalesce(',["workout",' || to_json(o.workout)::text || ']', '')
                || coalesce(',["origin",' || to_json(o.origin)::text || ']', '')
                || coalesce(',["position",' || o.lat || ',' || o.lon || ']', '')
                || coalesce(',["bucket",' || o.bucket || ']', '')
        END || ']', 'UTF8')), 'hex') AS id,
    f.name AS feed,
    s.metric,
    o.event_time AS event_time_utc,
    o.end_time AS end_time_utc,
    o.value,
    CASE WHEN o.unconverted THEN o.sent_unit ELSE m.unit END AS unit,
    o.sent_unit,
    o.lat,
    o.lon,
    o.raw AS timestamp_raw,
    CASE WHEN o.utc_offset < 0 THEN '-' ELSE '+' END
        || to_char(abs(o.utc_offset) * interval '1 second', 'HH24:MI') AS source_utc_offset,
    o.zone AS timezone,
    o.source_id AS source_record_id,
    o.sequence AS source_sequence,
    o.workout,
    o.origin,
    o.bucket AS bucket_seconds,
    o.attributes::jsonb AS attributes,
    array_remove(ARRAY[
        CASE WHEN o.event_time > interval '5 minutes' + CASE
            WHEN o.source_id IS NULL THEN coalesce(o.first_received_at, receipt(o.delivery))
            ELSE receipt(o.delivery) END THEN 'future' END,
        CASE WHEN coalesce(o.end_time, o.event_time)
            < coalesce(o.first_received_at, receipt(o.delivery)) - interval '48 hours'
            THEN 'late' END
    ], NULL) AS flags,
    coalesce(o.first_received_at, receipt(o.delivery)) AS received_at,
    c.validated_at,
    c.committed_at,
    s.feed_id,
    o.series_id,
    o.variant,
    o.change,
    o.delivery,
    o.record,
    o.deleted IS TRUE AS deleted
FROM observation o
JOIN series s ON s.id = o.series_id
JOIN feed f ON f.id = s.feed_id
LEFT JOIN metric m ON m.name = s.metric
LEFT JOIN change c ON c.feed_id = s.feed_id AND c.number = o.change;

CREATE VIEW public.observations AS
SELECT id, feed, metric, event_time_utc, end_time_utc, value, unit, sent_unit, lat, lon, timestamp_raw,
    source_utc_offset, timezone, source_record_id, source_sequence, workout, origin,
    bucket_seconds, attributes, flags, received_at, validated_at, committed_at
FROM observation_detail
WHERE NOT deleted;

-- A zone as this server can use it, or else its usual offset. A name that the server's own zone
-- files lack would fail every query of the status, and it reads four as winter time all year.
CREATE FUNCTION usable_zone(zone text, usual_offset text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    zone := CASE zone WHEN 'CET' THEN 'Europe/Brussels' WHEN 'MET' THEN 'Europe/Brussels'
        WHEN 'EET' THEN 'Europe/Athens' WHEN 'WET' THEN 'Europe/Lisbon' ELSE zone END;
    PERFORM now() AT TIME ZONE zone;
    RETURN zone;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN usual_offset;
END $$;

-- A fixed offset is stored as +09:00, which PostgreSQL would read with the sign reversed.
CREATE FUNCTION local_day(at timestamptz, zone text) RETURNS date LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN zone ~ '^[-+]' THEN at AT TIME ZONE zone::interval
    ELSE at AT TIME ZONE zone END::date;

-- State follows from stored deadlines and the time of asking, so nothing can leave it green.
CREATE FUNCTION feed_status_at(now timestamptz) RETURNS TABLE (
    feed text, state text, cause text, metric text, last_received_at timestamptz,
    last_committed_event_time timestamptz, new_today bigint, source_event_time timestamptz,
    received_at timestamptz, validated_at timestamptz, committed_at timestamptz,
    fresh_at timestamptz, late_at timestamptz, stale_at timestamptz
) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT f.name,
        CASE WHEN now <@ f.pauses THEN 'paused'
            WHEN now > f.stale_at THEN 'stale'
            WHEN f.fresh_at IS NULL THEN 'waiting'
            WHEN now > f.late_at THEN 'late'
            ELSE 'fresh' END,
        CASE WHEN now <@ f.pauses OR (f.fresh_at IS NOT NULL AND now <= f.late_at IS NOT FALSE)
                THEN NULL
            WHEN f.refused_at > coalesce(f.received_at, '-infinity') THEN 'wrong_credentials'
            WHEN now <= f.cause_until THEN f.cause
            ELSE 'nothing_received' END,
        f.due_metric, f.received_at, f.last_committed_event_time, coalesce(d.new, 0),
        f.source_event_time, f.received_at, f.validated_at, f.committed_at,
        f.fresh_at, f.late_at, f.stale_at
    FROM feed f
    LEFT JOIN feed_day d ON d.feed_id = f.id AND d.day = local_day(now, f.day_zone);
END;

CREATE VIEW public.feed_status AS SELECT * FROM feed_status_at(statement_timestamp());
