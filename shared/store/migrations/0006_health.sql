-- The one row that says which instance this is and how far it has come. The broker holds the same
-- `id`, and a `beat` that is the same or one less. Any other difference means that a store is older.
CREATE TABLE instance (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    id text NOT NULL DEFAULT gen_random_uuid(),
    beat bigint NOT NULL DEFAULT 0,
    mismatch text,
    catching_up boolean NOT NULL DEFAULT false,
    missing text,
    proven_at timestamptz,
    copied_log bigint NOT NULL DEFAULT 0,
    copied_access bigint NOT NULL DEFAULT 0
);
INSERT INTO instance DEFAULT VALUES;

-- The broker's settings, corrections and token hashes, so that senders go on working if it is lost.
-- An entry of the access bucket has position 0.
CREATE TABLE broker_copy (
    subject text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (subject, position)
);

-- Routes, connectors and archives that have changed since they were last copied to the broker.
CREATE TABLE uncopied (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    name text NOT NULL
);

CREATE FUNCTION note_uncopied() RETURNS trigger LANGUAGE plpgsql SET search_path = arrivals AS $$
BEGIN
    INSERT INTO uncopied (kind, name)
    VALUES (TG_TABLE_NAME, coalesce(to_jsonb(NEW), to_jsonb(OLD)) ->> TG_ARGV[0]);
    RETURN NULL;
END $$;

CREATE TRIGGER changed AFTER INSERT OR DELETE OR UPDATE OF sealed ON route
FOR EACH ROW EXECUTE FUNCTION note_uncopied('id');
CREATE TRIGGER changed AFTER INSERT OR DELETE OR UPDATE OF sealed ON connector
FOR EACH ROW EXECUTE FUNCTION note_uncopied('feed');
CREATE TRIGGER changed AFTER INSERT OR DELETE OR UPDATE OF sealed, settings ON archive
FOR EACH ROW EXECUTE FUNCTION note_uncopied('name');

ALTER TABLE route ADD COLUMN failing_since timestamptz, ADD COLUMN failure text;

-- After a step back of the clock: how far the feed's marks lay ahead, and the time that its deadlines
-- count from until fresh data comes.
ALTER TABLE feed ADD COLUMN ahead_until timestamptz, ADD COLUMN counts_from timestamptz;
ALTER TYPE feed_progress ADD ATTRIBUTE ahead_until timestamptz, ADD ATTRIBUTE counts_from timestamptz;

-- When its schedule was last set, so that one set by a clock that was ahead can be told.
ALTER TABLE connector ADD COLUMN noted_at timestamptz;

-- Deliveries that were sent through BULK, from which no one can read whose they are.
CREATE TABLE deferred (
    delivery bytea PRIMARY KEY,
    feed text COLLATE "C" NOT NULL,
    backfill boolean NOT NULL,
    since timestamptz NOT NULL
);

-- By feed, those that have not landed, and from when that is trouble. A delivery that is landing
-- chunk by chunk is not waiting, and history may take its time as long as the queue moves.
CREATE VIEW waiting AS
WITH progress AS (
    SELECT w.*, d.committed_at,
        coalesce(d.chunks = cardinality(d.chunks_done), false) AS landed
    FROM deferred w LEFT JOIN delivery d ON d.id = w.delivery)
SELECT feed, count(*) AS deliveries, min(since) AS since,
    min(CASE WHEN backfill
        THEN greatest(since, (SELECT max(committed_at) FROM progress)) + interval '1 minute'
        ELSE greatest(since, committed_at) + interval '10 seconds' END) AS stuck_at
FROM progress WHERE NOT landed GROUP BY feed;

-- What a feed held when its metrics' rhythms were last judged.
CREATE TABLE rhythms_judged (
    feed_id integer PRIMARY KEY,
    newest timestamptz NOT NULL,
    old_records bigint NOT NULL
);

-- A regular metric that has stopped while its feed goes on. Those that stopped together share
-- `since`. It is back as soon as its newest event time passes `back_after`. It counts from
-- `since` on, and once it is `settled`, whatever the clock says.
CREATE TABLE silence (
    series_id integer PRIMARY KEY,
    feed_id integer NOT NULL,
    since timestamptz NOT NULL,
    back_after bigint NOT NULL,
    beat double precision NOT NULL,
    settled boolean NOT NULL
);

CREATE VIEW stopped_metric AS
SELECT x.feed_id, x.series_id, s.metric, instant(s.newest) AS newest, x.since, x.beat, x.settled
FROM silence x JOIN series s ON s.id = x.series_id JOIN feed f ON f.id = x.feed_id
WHERE s.newest <= x.back_after AND f.watch::jsonb -> 'metrics' -> s.metric IS NULL
    AND instant(s.newest) > coalesce((f.watch::jsonb -> 'ended' ->> s.metric)::timestamptz, '-infinity');

ALTER FUNCTION feed_status_at(timestamptz) RENAME TO replaced;

-- State follows from stored deadlines and the time of asking, so nothing can leave it green.
-- `trouble` is why no data is landing at all, and `held_since` the receipt of the oldest that waits.
CREATE FUNCTION feed_status_at(now timestamptz, trouble text, held_since timestamptz) RETURNS TABLE (
    feed text, state text, cause text, metric text, last_received_at timestamptz,
    last_committed_event_time timestamptz, new_today bigint, source_event_time timestamptz,
    received_at timestamptz, validated_at timestamptz, committed_at timestamptz,
    fresh_at timestamptz, late_at timestamptz, stale_at timestamptz
) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT f.name,
        CASE WHEN now <@ f.pauses THEN 'paused'
            WHEN imposed IS NOT NULL OR now > f.stale_at THEN 'stale'
            WHEN f.fresh_at IS NULL THEN 'waiting'
            WHEN in_time THEN 'fresh'
            ELSE 'late' END,
        CASE WHEN now <@ f.pauses THEN NULL
            WHEN imposed IS NOT NULL OR in_time THEN imposed
            WHEN held_since <= f.stale_at OR w.feed IS NOT NULL THEN 'backlog'
            WHEN f.refused_at > coalesce(f.received_at, '-infinity') THEN 'wrong_credentials'
            WHEN now <= f.cause_until THEN f.cause
            ELSE 'nothing_received' END,
        CASE WHEN imposed = 'metric_stopped' THEN m.names ELSE f.due_metric END,
        f.received_at, f.last_committed_event_time, coalesce(d.new, 0),
        f.source_event_time, f.received_at, f.validated_at, f.committed_at,
        f.fresh_at, f.late_at, f.stale_at
    FROM feed f
    LEFT JOIN feed_day d ON d.feed_id = f.id AND d.day = local_day(now, f.day_zone)
    LEFT JOIN waiting w ON w.feed = f.name
    LEFT JOIN incident r ON r.kind = 'rejections' AND r.subject = f.name AND r.closed_at IS NULL
    LEFT JOIN (
        SELECT feed_id, string_agg(metric, ', ' ORDER BY metric) AS names FROM stopped_metric
        WHERE settled OR since <= now GROUP BY feed_id
    ) m ON m.feed_id = f.id,
    LATERAL (SELECT
        f.fresh_at IS NOT NULL AND least(f.fresh_at, f.counts_from) < now + interval '1 minute'
            AND now <= f.late_at IS NOT FALSE AS in_time,
        CASE WHEN trouble IS NOT NULL THEN trouble
            WHEN now > w.stuck_at THEN 'backlog'
            WHEN now > f.stale_at THEN NULL
            WHEN r.cause IS NOT NULL THEN r.cause
            WHEN m.names IS NOT NULL AND f.fresh_at IS NOT NULL THEN 'metric_stopped' END AS imposed
    ) judged;
END;

-- For the view, which can ask no service. It runs as its owner, since readers may see no table.
CREATE FUNCTION feed_status_now() RETURNS TABLE (
    feed text, state text, cause text, metric text, last_received_at timestamptz,
    last_committed_event_time timestamptz, new_today bigint, source_event_time timestamptz,
    received_at timestamptz, validated_at timestamptz, committed_at timestamptz,
    fresh_at timestamptz, late_at timestamptz, stale_at timestamptz
) LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    SELECT s.* FROM instance i, feed_status_at(statement_timestamp(), coalesce(
        i.mismatch,
        (SELECT min(cause) FROM incident WHERE kind = 'outage' AND closed_at IS NULL),
        CASE WHEN i.catching_up THEN 'catching_up'
            WHEN abs(extract(epoch FROM statement_timestamp() - i.proven_at)) < 25 THEN NULL
            ELSE 'unproven' END
    ), NULL) s;
END;

-- Replaced and not dropped, so that users' own views and grants stay.
CREATE OR REPLACE VIEW public.feed_status AS SELECT * FROM feed_status_now();
DROP FUNCTION replaced(timestamptz);
