--
-- PostgreSQL database dump
--



SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: arrivals; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA arrivals;


--
-- Name: feed_progress; Type: TYPE; Schema: arrivals; Owner: -
--

CREATE TYPE arrivals.feed_progress AS (
	id integer,
	changes bigint,
	received_at timestamp with time zone,
	source_event_time timestamp with time zone,
	validated_at timestamp with time zone,
	committed_at timestamp with time zone,
	last_committed_event_time timestamp with time zone,
	fresh_at timestamp with time zone,
	late_at timestamp with time zone,
	stale_at timestamp with time zone,
	due_metric text,
	contacts text,
	cause text,
	cause_until timestamp with time zone,
	shortfall bytea
);


--
-- Name: local_day(timestamp with time zone, text); Type: FUNCTION; Schema: arrivals; Owner: -
--

CREATE FUNCTION arrivals.local_day(at timestamp with time zone, zone text) RETURNS date
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN (CASE WHEN (zone ~ '^[-+]'::text) THEN (at AT TIME ZONE (zone)::interval) ELSE (at AT TIME ZONE zone) END)::date;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: feed; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.feed (
    id integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL,
    revision integer DEFAULT 0 NOT NULL,
    format text DEFAULT 'native'::text NOT NULL,
    zone text,
    day_zone text DEFAULT 'UTC'::text NOT NULL,
    watch text DEFAULT '{}'::text NOT NULL,
    pauses tstzmultirange DEFAULT '{}'::tstzmultirange NOT NULL,
    horizon timestamp with time zone,
    learned text,
    learned_at timestamp with time zone,
    changes bigint DEFAULT 0 NOT NULL,
    received_at timestamp with time zone,
    source_event_time timestamp with time zone,
    validated_at timestamp with time zone,
    committed_at timestamp with time zone,
    last_committed_event_time timestamp with time zone,
    fresh_at timestamp with time zone,
    late_at timestamp with time zone,
    stale_at timestamp with time zone,
    due_metric text,
    contacts text DEFAULT '{}'::text NOT NULL,
    cause text,
    cause_until timestamp with time zone,
    shortfall bytea,
    refused_at timestamp with time zone
)
WITH (fillfactor='50');


--
-- Name: feed_day; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.feed_day (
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
    slots bit(300) NOT NULL
)
WITH (fillfactor='70');


--
-- Name: feed_status_at(timestamp with time zone); Type: FUNCTION; Schema: arrivals; Owner: -
--

CREATE FUNCTION arrivals.feed_status_at(now timestamp with time zone) RETURNS TABLE(feed text, state text, cause text, metric text, last_received_at timestamp with time zone, last_committed_event_time timestamp with time zone, new_today bigint, source_event_time timestamp with time zone, received_at timestamp with time zone, validated_at timestamp with time zone, committed_at timestamp with time zone, fresh_at timestamp with time zone, late_at timestamp with time zone, stale_at timestamp with time zone)
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 SELECT f.name,
         CASE
             WHEN (feed_status_at.now <@ f.pauses) THEN 'paused'::text
             WHEN (feed_status_at.now > f.stale_at) THEN 'stale'::text
             WHEN (f.fresh_at IS NULL) THEN 'waiting'::text
             WHEN (feed_status_at.now > f.late_at) THEN 'late'::text
             ELSE 'fresh'::text
         END AS "case",
         CASE
             WHEN ((feed_status_at.now <@ f.pauses) OR ((f.fresh_at IS NOT NULL) AND ((feed_status_at.now <= f.late_at) IS NOT FALSE))) THEN NULL::text
             WHEN (f.refused_at > COALESCE(f.received_at, '-infinity'::timestamp with time zone)) THEN 'wrong_credentials'::text
             WHEN (feed_status_at.now <= f.cause_until) THEN f.cause
             ELSE 'nothing_received'::text
         END AS "case",
     f.due_metric,
     f.received_at,
     f.last_committed_event_time,
     COALESCE(d.new, (0)::bigint) AS "coalesce",
     f.source_event_time,
     f.received_at,
     f.validated_at,
     f.committed_at,
     f.fresh_at,
     f.late_at,
     f.stale_at
    FROM (arrivals.feed f
      LEFT JOIN arrivals.feed_day d ON (((d.feed_id = f.id) AND (d.day = arrivals.local_day(feed_status_at.now, f.day_zone)))));
END;


--
-- Name: instant(bigint); Type: FUNCTION; Schema: arrivals; Owner: -
--

CREATE FUNCTION arrivals.instant(bigint) RETURNS timestamp with time zone
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ('1970-01-01 00:00:00+00'::timestamp with time zone + (($1)::double precision * '00:00:00.000001'::interval));


--
-- Name: micros(timestamp with time zone); Type: FUNCTION; Schema: arrivals; Owner: -
--

CREATE FUNCTION arrivals.micros(timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ((date_part('epoch'::text, $1) * (1000000)::double precision))::bigint;


--
-- Name: receipt(bytea); Type: FUNCTION; Schema: arrivals; Owner: -
--

CREATE FUNCTION arrivals.receipt(bytea) RETURNS timestamp with time zone
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN arrivals.instant(((('x'::text || encode(SUBSTRING($1 FROM 1 FOR 8), 'hex'::text)))::bit(64))::bigint);


--
-- Name: usable_zone(text, text); Type: FUNCTION; Schema: arrivals; Owner: -
--

CREATE FUNCTION arrivals.usable_zone(zone text, usual_offset text) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    zone := CASE zone WHEN 'CET' THEN 'Europe/Brussels' WHEN 'MET' THEN 'Europe/Brussels'
        WHEN 'EET' THEN 'Europe/Athens' WHEN 'WET' THEN 'Europe/Lisbon' ELSE zone END;
    PERFORM now() AT TIME ZONE zone;
    RETURN zone;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN usual_offset;
END $$;


--
-- Name: alert; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.alert (
    id bigint NOT NULL,
    route_id integer NOT NULL,
    feed text,
    level text NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    not_before timestamp with time zone
);


--
-- Name: alert_id_seq; Type: SEQUENCE; Schema: arrivals; Owner: -
--

ALTER TABLE arrivals.alert ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME arrivals.alert_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: archive; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.archive (
    name text NOT NULL,
    shown text NOT NULL,
    sealed text NOT NULL,
    settings text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    audited_at timestamp with time zone,
    advanced_at timestamp with time zone,
    reference bigint
);


--
-- Name: change; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.change (
    feed_id integer NOT NULL,
    rewrote boolean NOT NULL,
    number bigint NOT NULL,
    validated_at timestamp with time zone NOT NULL,
    committed_at timestamp with time zone NOT NULL,
    first_event timestamp with time zone,
    last_event timestamp with time zone
);


--
-- Name: connector; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.connector (
    feed text NOT NULL,
    shown text NOT NULL,
    sealed text NOT NULL,
    state text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    poll_at timestamp with time zone NOT NULL,
    probe_at timestamp with time zone NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    read_until timestamp with time zone,
    sync_token text
);


--
-- Name: correction; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.correction (
    id text NOT NULL,
    feed_id integer NOT NULL,
    "position" bigint NOT NULL,
    done boolean NOT NULL,
    report text NOT NULL
);


--
-- Name: dead_letter; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.dead_letter (
    id text NOT NULL,
    feed_id integer NOT NULL,
    delivery bytea NOT NULL,
    reason text NOT NULL,
    detail text NOT NULL,
    record integer,
    field text,
    count integer NOT NULL,
    shape text[] NOT NULL,
    "position" bigint,
    expires_at timestamp with time zone NOT NULL,
    dismissed boolean NOT NULL
);


--
-- Name: delivery; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.delivery (
    id bytea NOT NULL,
    feed_id integer NOT NULL,
    "position" bigint NOT NULL,
    batch text,
    backfill boolean NOT NULL,
    declared integer,
    size bigint NOT NULL,
    sha256 bytea NOT NULL,
    parser_version text NOT NULL,
    validated_at timestamp with time zone NOT NULL,
    committed_at timestamp with time zone NOT NULL,
    chunks integer,
    chunks_done integer[] NOT NULL,
    first_event timestamp with time zone,
    last_event timestamp with time zone,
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
    letters_expire_at timestamp with time zone
);


--
-- Name: departure; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.departure (
    feed_id integer NOT NULL,
    workout text NOT NULL,
    variant bigint NOT NULL
);


--
-- Name: feed_id_seq; Type: SEQUENCE; Schema: arrivals; Owner: -
--

ALTER TABLE arrivals.feed ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME arrivals.feed_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: incident; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.incident (
    id bigint NOT NULL,
    kind text NOT NULL,
    subject text NOT NULL,
    feed text,
    cause text NOT NULL,
    summary text NOT NULL,
    evidence text NOT NULL,
    next_command text NOT NULL,
    since timestamp with time zone NOT NULL,
    alerted_at timestamp with time zone NOT NULL,
    snoozed_until timestamp with time zone,
    closed_at timestamp with time zone
);


--
-- Name: incident_id_seq; Type: SEQUENCE; Schema: arrivals; Owner: -
--

ALTER TABLE arrivals.incident ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME arrivals.incident_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: job; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.job (
    name text NOT NULL,
    ran_at timestamp with time zone NOT NULL
);


--
-- Name: lease; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.lease (
    name text NOT NULL,
    holder text NOT NULL,
    fence bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


--
-- Name: metric; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.metric (
    name text NOT NULL,
    unit text,
    kind text NOT NULL
);


--
-- Name: migration; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.migration (
    number integer NOT NULL,
    applied_at timestamp with time zone NOT NULL
);


--
-- Name: observation; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.observation (
    event_time timestamp with time zone NOT NULL,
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
    first_received_at timestamp with time zone,
    updated_at timestamp with time zone,
    end_time timestamp with time zone,
    lat double precision,
    lon double precision,
    sequence bigint,
    workout text,
    origin text,
    attributes text,
    deleted boolean,
    bucket integer,
    sent_unit text,
    unconverted boolean
)
PARTITION BY RANGE (event_time);


--
-- Name: observation_2011; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.observation_2011 (
    event_time timestamp with time zone NOT NULL,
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
    first_received_at timestamp with time zone,
    updated_at timestamp with time zone,
    end_time timestamp with time zone,
    lat double precision,
    lon double precision,
    sequence bigint,
    workout text,
    origin text,
    attributes text,
    deleted boolean,
    bucket integer,
    sent_unit text,
    unconverted boolean
);


--
-- Name: observation_2024; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.observation_2024 (
    event_time timestamp with time zone NOT NULL,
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
    first_received_at timestamp with time zone,
    updated_at timestamp with time zone,
    end_time timestamp with time zone,
    lat double precision,
    lon double precision,
    sequence bigint,
    workout text,
    origin text,
    attributes text,
    deleted boolean,
    bucket integer,
    sent_unit text,
    unconverted boolean
);


--
-- Name: observation_2027_01; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.observation_2027_01 (
    event_time timestamp with time zone NOT NULL,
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
    first_received_at timestamp with time zone,
    updated_at timestamp with time zone,
    end_time timestamp with time zone,
    lat double precision,
    lon double precision,
    sequence bigint,
    workout text,
    origin text,
    attributes text,
    deleted boolean,
    bucket integer,
    sent_unit text,
    unconverted boolean
);


--
-- Name: series; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.series (
    id integer NOT NULL,
    feed_id integer NOT NULL,
    metric text NOT NULL COLLATE pg_catalog."C",
    ceiling bigint NOT NULL,
    newest bigint,
    advanced_at timestamp with time zone,
    advanced_to timestamp with time zone,
    fresh_at timestamp with time zone
)
WITH (fillfactor='50');


--
-- Name: observation_detail; Type: VIEW; Schema: arrivals; Owner: -
--

CREATE VIEW arrivals.observation_detail AS
 SELECT encode(sha256(convert_to((((('["'::text || f.name) || '",'::text) ||
        CASE
            WHEN (o.source_id IS NOT NULL) THEN (to_json(o.source_id))::text
            ELSE ((((((((('"'::text || s.metric) || '","'::text) || to_char((o.event_time AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'::text)) || '",'::text) || COALESCE(o.sequence, (0)::bigint)) || COALESCE(((',["workout",'::text || (to_json(o.workout))::text) || ']'::text), ''::text)) || COALESCE(((',["origin",'::text || (to_json(o.origin))::text) || ']'::text), ''::text)) || COALESCE(((((',["position",'::text || o.lat) || ','::text) || o.lon) || ']'::text), ''::text)) || COALESCE(((',["bucket",'::text || o.bucket) || ']'::text), ''::text))
        END) || ']'::text), 'UTF8'::name)), 'hex'::text) AS id,
    f.name AS feed,
    s.metric,
    o.event_time AS event_time_utc,
    o.end_time AS end_time_utc,
    o.value,
        CASE
            WHEN o.unconverted THEN o.sent_unit
            ELSE m.unit
        END AS unit,
    o.sent_unit,
    o.lat,
    o.lon,
    o.raw AS timestamp_raw,
    (
        CASE
            WHEN (o.utc_offset < 0) THEN '-'::text
            ELSE '+'::text
        END || to_char(((abs(o.utc_offset))::double precision * '00:00:01'::interval), 'HH24:MI'::text)) AS source_utc_offset,
    o.zone AS timezone,
    o.source_id AS source_record_id,
    o.sequence AS source_sequence,
    o.workout,
    o.origin,
    o.bucket AS bucket_seconds,
    (o.attributes)::jsonb AS attributes,
    array_remove(ARRAY[
        CASE
            WHEN (o.event_time > ('00:05:00'::interval +
            CASE
                WHEN (o.source_id IS NULL) THEN COALESCE(o.first_received_at, arrivals.receipt(o.delivery))
                ELSE arrivals.receipt(o.delivery)
            END)) THEN 'future'::text
            ELSE NULL::text
        END,
        CASE
            WHEN (COALESCE(o.end_time, o.event_time) < (COALESCE(o.first_received_at, arrivals.receipt(o.delivery)) - '48:00:00'::interval)) THEN 'late'::text
            ELSE NULL::text
        END], NULL::text) AS flags,
    COALESCE(o.first_received_at, arrivals.receipt(o.delivery)) AS received_at,
    c.validated_at,
    c.committed_at,
    s.feed_id,
    o.series_id,
    o.variant,
    o.change,
    o.delivery,
    o.record,
    (o.deleted IS TRUE) AS deleted
   FROM ((((arrivals.observation o
     JOIN arrivals.series s ON ((s.id = o.series_id)))
     JOIN arrivals.feed f ON ((f.id = s.feed_id)))
     LEFT JOIN arrivals.metric m ON ((m.name = s.metric)))
     LEFT JOIN arrivals.change c ON (((c.feed_id = s.feed_id) AND (c.number = o.change))));


--
-- Name: partition; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.partition (
    starts timestamp with time zone NOT NULL,
    ends timestamp with time zone NOT NULL,
    name text NOT NULL
);


--
-- Name: probe; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.probe (
    id bigint NOT NULL,
    feed text NOT NULL,
    at timestamp with time zone NOT NULL,
    state text NOT NULL,
    status integer,
    www_authenticate text,
    error_code text,
    refreshed boolean NOT NULL
);


--
-- Name: probe_id_seq; Type: SEQUENCE; Schema: arrivals; Owner: -
--

ALTER TABLE arrivals.probe ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME arrivals.probe_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: rate_budget; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.rate_budget (
    name text NOT NULL,
    next_at timestamp with time zone NOT NULL
);


--
-- Name: route; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.route (
    id integer NOT NULL,
    kind text NOT NULL,
    scope text,
    shown text NOT NULL,
    sealed text NOT NULL,
    pinged_for timestamp with time zone,
    CONSTRAINT route_kind_check CHECK ((kind = ANY (ARRAY['alert'::text, 'ping'::text])))
);


--
-- Name: route_id_seq; Type: SEQUENCE; Schema: arrivals; Owner: -
--

ALTER TABLE arrivals.route ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME arrivals.route_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: run; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.run (
    id bigint NOT NULL,
    feed text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    outcome text DEFAULT 'running'::text NOT NULL,
    pages integer DEFAULT 0 NOT NULL,
    reported integer DEFAULT 0 NOT NULL,
    reported_new integer DEFAULT 0 NOT NULL,
    stored integer DEFAULT 0 NOT NULL,
    duplicate integer DEFAULT 0 NOT NULL,
    rejected integer DEFAULT 0 NOT NULL
);


--
-- Name: run_id_seq; Type: SEQUENCE; Schema: arrivals; Owner: -
--

ALTER TABLE arrivals.run ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME arrivals.run_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: series_id_seq; Type: SEQUENCE; Schema: arrivals; Owner: -
--

ALTER TABLE arrivals.series ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME arrivals.series_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: snapshot; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.snapshot (
    id bigint NOT NULL,
    archive text NOT NULL,
    verdict text NOT NULL,
    ok boolean NOT NULL,
    fault text,
    detail text NOT NULL,
    manifest jsonb NOT NULL
);


--
-- Name: snapshot_id_seq; Type: SEQUENCE; Schema: arrivals; Owner: -
--

ALTER TABLE arrivals.snapshot ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME arrivals.snapshot_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: source_record; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.source_record (
    feed_id integer NOT NULL,
    series_id integer NOT NULL,
    event_time timestamp with time zone NOT NULL,
    source_id text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: workout; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.workout (
    person text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL,
    feed text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    heard_at timestamp with time zone,
    figures text NOT NULL,
    trace text NOT NULL
);


--
-- Name: workout_part; Type: TABLE; Schema: arrivals; Owner: -
--

CREATE TABLE arrivals.workout_part (
    feed_id integer NOT NULL,
    workout text NOT NULL,
    first_event timestamp with time zone NOT NULL,
    last_event timestamp with time zone NOT NULL,
    first_change bigint NOT NULL,
    changes bigint DEFAULT 1 NOT NULL,
    derived bigint DEFAULT 0 NOT NULL,
    derived_at timestamp with time zone
)
WITH (fillfactor='70');


--
-- Name: feed_status; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.feed_status AS
 SELECT feed_status_at.feed,
    feed_status_at.state,
    feed_status_at.cause,
    feed_status_at.metric,
    feed_status_at.last_received_at,
    feed_status_at.last_committed_event_time,
    feed_status_at.new_today,
    feed_status_at.source_event_time,
    feed_status_at.received_at,
    feed_status_at.validated_at,
    feed_status_at.committed_at,
    feed_status_at.fresh_at,
    feed_status_at.late_at,
    feed_status_at.stale_at
   FROM arrivals.feed_status_at(statement_timestamp()) feed_status_at(feed, state, cause, metric, last_received_at, last_committed_event_time, new_today, source_event_time, received_at, validated_at, committed_at, fresh_at, late_at, stale_at);


--
-- Name: observations; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.observations AS
 SELECT observation_detail.id,
    observation_detail.feed,
    observation_detail.metric,
    observation_detail.event_time_utc,
    observation_detail.end_time_utc,
    observation_detail.value,
    observation_detail.unit,
    observation_detail.sent_unit,
    observation_detail.lat,
    observation_detail.lon,
    observation_detail.timestamp_raw,
    observation_detail.source_utc_offset,
    observation_detail.timezone,
    observation_detail.source_record_id,
    observation_detail.source_sequence,
    observation_detail.workout,
    observation_detail.origin,
    observation_detail.bucket_seconds,
    observation_detail.attributes,
    observation_detail.flags,
    observation_detail.received_at,
    observation_detail.validated_at,
    observation_detail.committed_at
   FROM arrivals.observation_detail
  WHERE (NOT observation_detail.deleted);


--
-- Name: observation_2011; Type: TABLE ATTACH; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.observation ATTACH PARTITION arrivals.observation_2011 FOR VALUES FROM ('2011-01-01 00:00:00+00') TO ('2012-01-01 00:00:00+00');


--
-- Name: observation_2024; Type: TABLE ATTACH; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.observation ATTACH PARTITION arrivals.observation_2024 FOR VALUES FROM ('2024-01-01 00:00:00+00') TO ('2025-01-01 00:00:00+00');


--
-- Name: observation_2027_01; Type: TABLE ATTACH; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.observation ATTACH PARTITION arrivals.observation_2027_01 FOR VALUES FROM ('2027-01-01 00:00:00+00') TO ('2027-02-01 00:00:00+00');


--
-- Data for Name: alert; Type: TABLE DATA; Schema: arrivals; Owner: -
--



--
-- Data for Name: archive; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.archive VALUES
	('nights.csv', '/tmp/arrivals-9dt4r31h/archives/nights.csv', 'gAAAAABrO5T8dlbNlH0j6LDtdQ2pK2wLzQSRQU_FKXY_zHKKVOBuriYcNwAR9QigzUc1JYIvYLofoyuyXexogDaYlUWfpmFcYZ4i3sjdWZvoeFZbc7H8MkB-mUKzF4kVZf1N9Q-Dpr_QoC_3JHZmh3AFADiqTSqIYuBos76mUome8ecpbDsRwaE=', '{"type":"archive.1","feed":"ana.watch","layout":{"id_column":"id","zone":"Europe/Berlin","ignore":["Note"]},"cadence":{"grace":216000.0,"every":2592000.0}}', '2027-01-04 12:47:56.808554+00', '2027-01-04 12:47:59.709403+00', NULL, 1),
	('weights.json', '/tmp/arrivals-9dt4r31h/archives/weights.json', 'gAAAAABrO5T9jDix4ly0uI6-eq_PyrNv80Sbghp1dWIQFVKdAzq7sxLXVccDUhP5abH-vKOPE-gly6lwLulS1GH89llWCB_FIOLSk4QOMlQMyN--t-TNqH625VF0fpUSffcHkXhQ-1D4PJ1jg9DUsuyDE__ij6yIlCC5q6rV-y9Wo0-AIlMDUj0=', '{"type":"archive.1","layout":{}}', '2027-01-04 12:47:57.85713+00', '2027-01-04 12:48:01.292881+00', NULL, 2);


--
-- Data for Name: change; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.change VALUES
	(1, false, 1, '2027-01-04 12:46:03.627833+00', '2027-01-04 12:46:03.638781+00', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00'),
	(1, false, 2, '2027-01-04 12:46:05.848619+00', '2027-01-04 12:46:05.850761+00', '2024-06-01 10:02:00+00', '2024-06-01 10:02:00+00'),
	(5, false, 1, '2027-01-04 12:46:08.06034+00', '2027-01-04 12:46:08.06794+00', '2024-06-01 10:01:00+00', '2024-06-01 10:07:00+00'),
	(5, false, 2, '2027-01-04 12:46:08.0657+00', '2027-01-04 12:46:08.080673+00', '2024-06-01 10:03:00+00', '2024-06-01 10:05:00+00'),
	(7, false, 1, '2027-01-04 12:46:10.649363+00', '2027-01-04 12:46:11.509231+00', '2024-06-01 10:00:00+00', '2024-06-01 14:10:00+00'),
	(9, false, 1, '2027-01-04 12:46:12.616014+00', '2027-01-04 12:46:12.655899+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(11, false, 1, '2027-01-04 12:46:13.940579+00', '2027-01-04 12:46:13.953591+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(13, false, 1, '2027-01-04 12:46:15.499016+00', '2027-01-04 12:46:15.506723+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(15, false, 1, '2027-01-04 12:46:16.960111+00', '2027-01-04 12:46:16.965869+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(17, false, 1, '2027-01-04 12:46:18.060824+00', '2027-01-04 12:46:18.067788+00', '2024-05-31 22:10:00+00', '2024-06-01 06:00:00+00'),
	(19, false, 1, '2027-01-04 12:46:19.34863+00', '2027-01-04 12:46:19.353933+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(21, false, 1, '2027-01-04 12:46:21.993823+00', '2027-01-04 12:46:21.999809+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(21, false, 2, '2027-01-04 12:46:22.039519+00', '2027-01-04 12:46:22.045463+00', '2024-06-01 10:03:00+00', '2024-06-01 10:04:00+00'),
	(21, false, 3, '2027-01-04 12:46:22.072028+00', '2027-01-04 12:46:22.093885+00', '2024-06-01 10:01:00+00', '2024-06-01 10:02:00+00'),
	(21, false, 4, '2027-01-04 12:46:22.082529+00', '2027-01-04 12:46:22.151699+00', '2011-02-03 03:05:06.789012+00', '2027-01-04 12:46:22.040608+00'),
	(29, false, 1, '2027-01-04 12:46:40.168801+00', '2027-01-04 12:46:40.696607+00', '2024-06-03 05:00:00+00', '2024-06-17 05:00:00+00'),
	(25, false, 1, '2027-01-04 12:46:42.98043+00', '2027-01-04 12:46:43.018832+00', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00'),
	(25, false, 2, '2027-01-04 12:46:44.910501+00', '2027-01-04 12:46:44.919902+00', '2024-06-01 10:10:00+00', '2024-06-01 10:11:00+00'),
	(27, false, 1, '2027-01-04 12:46:46.210155+00', '2027-01-04 12:46:46.214372+00', '2024-06-01 10:20:00+00', '2024-06-01 10:21:00+00'),
	(25, false, 3, '2027-01-04 12:46:48.028215+00', '2027-01-04 12:46:48.058279+00', '2024-06-03 10:00:00+00', '2024-06-03 10:03:00+00'),
	(29, false, 2, '2027-01-04 12:46:50.466513+00', '2027-01-04 12:46:50.47741+00', '2027-01-04 12:46:50.457793+00', '2027-01-04 12:46:50.457793+00'),
	(35, false, 1, '2027-01-04 12:47:02.711728+00', '2027-01-04 12:47:02.720728+00', '2024-06-01 01:00:00+00', '2024-06-01 01:01:00+00'),
	(39, false, 1, '2027-01-04 12:47:09.719211+00', '2027-01-04 12:47:10.490795+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(41, false, 1, '2027-01-04 12:47:15.042426+00', '2027-01-04 12:47:15.0556+00', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00'),
	(41, false, 2, '2027-01-04 12:47:17.704582+00', '2027-01-04 12:47:17.839444+00', NULL, NULL),
	(41, true, 3, '2027-01-04 12:47:17.704582+00', '2027-01-04 12:47:17.839444+00', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00'),
	(45, false, 1, '2027-01-04 12:47:21.63943+00', '2027-01-04 12:47:21.642388+00', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00'),
	(45, false, 2, '2027-01-04 12:47:24.714631+00', '2027-01-04 12:47:24.904413+00', NULL, NULL),
	(45, true, 3, '2027-01-04 12:47:24.714631+00', '2027-01-04 12:47:24.904413+00', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00'),
	(49, false, 1, '2027-01-04 12:47:28.639697+00', '2027-01-04 12:47:28.64751+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(49, false, 2, '2027-01-04 12:47:31.148849+00', '2027-01-04 12:47:31.337257+00', NULL, NULL),
	(49, true, 3, '2027-01-04 12:47:31.148849+00', '2027-01-04 12:47:31.337257+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(51, false, 1, '2027-01-04 12:47:32.93297+00', '2027-01-04 12:47:32.961329+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(51, false, 2, '2027-01-04 12:47:32.973788+00', '2027-01-04 12:47:32.976256+00', '2024-06-05 10:00:00+00', '2024-06-09 10:00:00+00'),
	(51, false, 3, '2027-01-04 12:47:36.281853+00', '2027-01-04 12:47:36.407071+00', NULL, NULL),
	(51, true, 4, '2027-01-04 12:47:36.281853+00', '2027-01-04 12:47:36.407071+00', '2024-06-01 01:00:00+00', '2024-06-01 10:00:00+00'),
	(51, false, 5, '2027-01-04 12:47:39.248058+00', '2027-01-04 12:47:39.336328+00', NULL, NULL),
	(51, true, 6, '2027-01-04 12:47:39.248058+00', '2027-01-04 12:47:39.336328+00', '2024-06-05 10:00:00+00', '2024-06-05 15:00:00+00'),
	(53, false, 1, '2027-01-04 12:47:41.470756+00', '2027-01-04 12:47:41.474542+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00'),
	(53, false, 2, '2027-01-04 12:47:41.48268+00', '2027-01-04 12:47:41.497278+00', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00'),
	(53, false, 3, '2027-01-04 12:47:42.912781+00', '2027-01-04 12:47:43.036122+00', NULL, NULL),
	(53, true, 4, '2027-01-04 12:47:42.912781+00', '2027-01-04 12:47:43.036122+00', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00'),
	(55, false, 1, '2027-01-04 12:47:44.725549+00', '2027-01-04 12:47:45.523873+00', '2024-06-01 10:00:00+00', '2024-06-03 10:00:00+00'),
	(55, true, 2, '2027-01-04 12:47:46.441188+00', '2027-01-04 12:47:46.441188+00', '1900-01-01 00:00:00+00', '2024-06-01 23:59:59.999999+00'),
	(61, false, 1, '2027-01-04 12:47:53.663983+00', '2027-01-04 12:47:53.666459+00', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00'),
	(67, false, 1, '2027-01-04 12:48:27.975869+00', '2027-01-04 12:48:29.468682+00', '2024-06-01 10:00:00+00', '2024-06-01 10:04:00+00'),
	(73, false, 1, '2027-01-04 12:48:34.493862+00', '2027-01-04 12:48:34.503886+00', '2024-06-01 10:00:00+00', '2024-06-01 14:10:00+00'),
	(77, false, 1, '2027-01-04 12:48:34.499022+00', '2027-01-04 12:48:34.54283+00', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00');


--
-- Data for Name: connector; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.connector VALUES
	('dan.ring', '127.0.0.1', 'gAAAAABrO5T57T_7LQLUjL65wkwj6tPCsDYH2oU7tZdRvcDt96k3gsWtRxVFWb7hcQeWu6Vy0OL41nFJEL_wDTKIiC48TQ0wBApIEyT5wauzX_N9ryx4qIJ-uWfLUlDpBhE5jWoUhOlq3fNFIRPsB7A8Jgnd0Wguvhj2S8jr1NUzHLhNDIdOjr3s-Xgf1CR7hyrzu9ppIBhNMAuwEp2hPmmClQXo8GWxPSI6iTR8SahJA-eR1FDj-fZKuRj909dORn74vZB6OrKnH0LT94VM_TGPlFAZ8E10OAS3zfFzrt0BN781HFArgfS6Jtb-0g4f9MqE29LPyEnG-HUzMT5Vj0rmT9-TAy8cYHAKEk8FEaemKW-yiQs8OI8OmzoxZagS6G4xaz9I7G_bO62Zs1i7vIGgD2Ty3HXU555IbG6WheMWiIyHhpAOat8GVzkRjtISHB-zPTrTl875jp0OSDfdP2RnuWySIUavfzINARQ75505uyH8Gat7PMo8ulszSWAR9Nh5XcmJZjSF8SZZs1b9LIP-JGvi11lae5CLDpzbbvggsouXdj26AXgPrZcnqMVCQwm3Ggi-Kyg9egXuyjl8M5ODli_D_P6vP-sjbP0m_VrPsxo0osDod2vMnVnftNukFUHq7ymjF_l7wzxjNTqoQp1d6DSbN4hp1HBhX2tu2nAkYAw14K0S0ARpoyAwWfzpHbw2d01dPbV3SNHJtGgvB9bmPVhveVQU521CGqjYz4ruK2DYRWs0vwZYFt_CQig6bWG4wh5Sh459', 'ok', '2027-01-04 12:47:52.859192+00', '2027-01-04 13:02:53.288249+00', '2027-01-04 18:47:53.705454+00', 0, '2027-01-04 12:47:53.288249+00', NULL);


--
-- Data for Name: correction; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.correction VALUES
	('0df5e3f13cd44aafabcee5f99ac56859', 31, 52, true, '{"feed":"old.mapping","deliveries":1,"added":0,"changed":0,"withdrawn":0,"rejected":2,"kept":0,"missing":0,"disagreements":0,"read":2,"written":0,"examples":[{"kind":"rejected","detail":"record 1: when ''2024-06-01T10:10:00Z'' is not a time like the pattern ''%d.%m.%Y %H:%M''"}]}'),
	('aa1aa4dac46b4e9e9d817da404303556', 35, 56, true, '{"feed":"old.zone","deliveries":1,"added":0,"changed":0,"withdrawn":0,"rejected":0,"kept":0,"missing":0,"disagreements":0,"read":2,"written":0,"examples":[]}'),
	('7388597760414af29df5cf5b128778fc', 41, 63, true, '{"feed":"cy.replayed","deliveries":1,"added":0,"changed":1,"withdrawn":0,"rejected":0,"kept":1,"missing":0,"disagreements":0,"read":2,"written":2,"examples":[{"kind":"kept","detail":"record 2: pulse is missing or null"},{"kind":"changed","metric":"heart_rate","before":{"event_time_utc":"2024-06-01T10:00:00Z","value":60.0},"after":{"event_time_utc":"2024-06-01T10:00:00Z","value":80.0}}]}'),
	('dae745b2797b49469440ce4f8f7561f5', 45, 67, true, '{"feed":"cy.withdrawn","deliveries":1,"added":0,"changed":1,"withdrawn":1,"rejected":1,"kept":0,"missing":0,"disagreements":0,"read":2,"written":1,"examples":[{"kind":"rejected","detail":"record 2: pulse is missing or null"},{"kind":"withdrawn","metric":"heart_rate","before":{"event_time_utc":"2024-06-01T10:01:00Z","value":61.0}},{"kind":"changed","metric":"heart_rate","before":{"event_time_utc":"2024-06-01T10:00:00Z","value":60.0},"after":{"event_time_utc":"2024-06-01T10:00:00Z","value":80.0}}]}'),
	('d3b2725b37494af6895019c276b5cd11', 49, 71, true, '{"feed":"cy.grip","deliveries":1,"added":1,"changed":0,"withdrawn":0,"rejected":0,"kept":0,"missing":0,"disagreements":0,"read":2,"written":2,"examples":[{"kind":"added","metric":"grip","after":{"event_time_utc":"2024-06-01T10:00:00Z","value":41.0}}]}'),
	('275e07aa7dee45b8a366618edc7cb7e4', 51, 76, true, '{"feed":"cy.travel","deliveries":1,"added":0,"changed":1,"withdrawn":0,"rejected":0,"kept":0,"missing":0,"disagreements":0,"read":1,"written":1,"examples":[{"kind":"changed","metric":"heart_rate","before":{"event_time_utc":"2024-06-01T10:00:00Z","value":61.0},"after":{"event_time_utc":"2024-06-01T01:00:00Z","value":61.0}}]}'),
	('3bf59aeaa1dd43b3b25bf954e87fa656', 51, 77, true, '{"feed":"cy.travel","deliveries":3,"added":0,"changed":1,"withdrawn":0,"rejected":0,"kept":0,"missing":0,"disagreements":0,"read":3,"written":1,"examples":[{"kind":"changed","metric":"heart_rate","before":{"event_time_utc":"2024-06-05T10:00:00Z","value":65.0},"after":{"event_time_utc":"2024-06-05T15:00:00Z","value":65.0}}]}'),
	('c62d49651c104118896dd981b6cb10c2', 53, 81, true, '{"feed":"cy.undone","deliveries":1,"added":0,"changed":1,"withdrawn":1,"rejected":0,"kept":0,"missing":0,"disagreements":0,"read":0,"written":0,"examples":[{"kind":"withdrawn","metric":"heart_rate","before":{"event_time_utc":"2024-06-01T10:01:00Z","value":61.0}},{"kind":"changed","metric":"heart_rate","before":{"event_time_utc":"2024-06-01T10:00:00Z","value":99.0},"after":{"event_time_utc":"2024-06-01T10:00:00Z","value":60.0}}]}');


--
-- Data for Name: dead_letter; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.dead_letter VALUES
	('8a52c1afb8d5eb8820b3', 21, '\x0006643de078ba54a8295c45c2f5bf06', 'invalid_value', 'record 2: value must be a number, not ''high''', 2, 'value', 1, '{metric:text,timestamp:text,value:text}', 2, '2126-12-11 12:46:22.081935+00', false),
	('aeb3f09203baddfa52b3', 21, '\x0006643de078c1a10644840d99724aaf', 'unknown_metric', 'record 1 and 11 more: metric ''mood'' is not in the catalogue; see arrivals metric add', 1, 'metric', 12, '{metric:text,timestamp:text,value:number}', 3, '2126-12-11 12:46:22.082211+00', false),
	('faf425e347e5a36cec81', 21, '\x0006643de078d38aecf63f1439dd4c46', 'invalid_json', 'record 1: is not JSON: Expecting value: line 1 column 1 (char 0)', 1, NULL, 1, '{}', 4, '2126-12-11 12:46:22.082529+00', false),
	('ece6866a7198631c99c5', 21, '\x0006643de078ba54a8295c45c2f5bf06', 'missing_field', 'record 1: value is missing or null', 1, 'value', 1, '{metric:text,timestamp:text,value:null}', 1, '2126-12-11 12:46:22.081935+00', true),
	('c7ec8c8f02518c0e29a5', 31, '\x0006643de25bdc14d26f900bebf7cf04', 'invalid_timestamp', 'record 2: when ''2024-06-01T10:11:00Z'' is not a time like the pattern ''%d.%m.%Y %H:%M''', 2, 'when', 1, '{bpm:text,when:text}', 6, '2126-12-11 12:46:53.738848+00', false),
	('e6a6a9e3f51cd91958ca', 31, '\x0006643de25bdc14d26f900bebf7cf04', 'invalid_timestamp', 'record 1: when ''2024-06-01T10:10:00Z'' is not a time like the pattern ''%d.%m.%Y %H:%M''', 1, 'when', 1, '{bpm:text,when:text}', 5, '2126-12-11 12:46:53.738848+00', false),
	('bc521ea452f2e9eb39ed', 39, '\x0006643de35f6a9026d26ffd11555144', 'missing_field', 'record 1: key is missing', 1, 'key', 1, '{deleted:boolean,source_record_id:text}', 7, '2126-12-11 12:47:11.40823+00', false),
	('679a5f791605701f015e', 45, '\x0006643de3f22985df6008ac3b635038', 'missing_field', 'record 2: pulse is missing or null', 2, 'pulse', 1, '{bpm:number,when:text}', 8, '2126-12-11 12:47:24.714631+00', false);


--
-- Data for Name: delivery; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.delivery VALUES
	('\x0006643ddf4c80f5411c4bfeca8703da', 1, 2, NULL, false, NULL, 141, '\x87702d42887872bd119c363782eda09614fe67b307b5a4e56685fa3efc54dac9', 'native/1.1', '2027-01-04 12:46:03.627833+00', '2027-01-04 12:46:03.638781+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00', false, false, false, -6451053135263271688, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643ddf81555d4ab7d25c6bb2c5dc', 1, 4, NULL, false, NULL, 71, '\x53b94d82d14b427d36493401f1e36920a6fcc295a2afbb6a80d978f1ad51bb15', 'native/1.1', '2027-01-04 12:46:05.848619+00', '2027-01-04 12:46:05.850761+00', 1, '{0}', '2024-06-01 10:02:00+00', '2024-06-01 10:02:00+00', false, false, false, 7864933436904841094, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643ddfa2e71d969fe31fe9516758', 5, 9, NULL, false, NULL, 71, '\x29210659d3b93e8015e7ee9b3780904eb9dbbf210a803ccf4531975970886749', 'native/1.1', '2027-01-04 12:46:08.06034+00', '2027-01-04 12:46:08.06794+00', 1, '{0}', '2024-06-01 10:07:00+00', '2024-06-01 10:07:00+00', false, false, false, 575871041366023506, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643ddfa2e2f2742e155bbf6977e1', 5, 9, NULL, false, NULL, 71, '\xfd192dd828a26bff38db52f33d05d29cebd8df4f6c507fe1f687c5d08b120a2f', 'native/1.1', '2027-01-04 12:46:08.060307+00', '2027-01-04 12:46:08.06794+00', 1, '{0}', '2024-06-01 10:01:00+00', '2024-06-01 10:01:00+00', false, false, false, -2118863096569034524, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643ddfa2f2645570674813095b3e', 5, 10, NULL, false, NULL, 71, '\x2ed066b741ec7071101e2eb07bf5625d09d89e0857c6ce5b87ea8b8f684979b3', 'native/1.1', '2027-01-04 12:46:08.065603+00', '2027-01-04 12:46:08.080673+00', 1, '{0}', '2024-06-01 10:03:00+00', '2024-06-01 10:03:00+00', false, false, false, 5940769079599047965, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643ddfa2f27891cdb6ea72ade046', 5, 10, NULL, false, NULL, 71, '\x8d0823e7469612cf9c7017161a2b953853e7ca1eed319958b257024b27d750ed', 'native/1.1', '2027-01-04 12:46:08.0657+00', '2027-01-04 12:46:08.080673+00', 1, '{0}', '2024-06-01 10:05:00+00', '2024-06-01 10:05:00+00', false, false, false, -6614952188035371010, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643ddfca945835b021c50c17d6d5', 7, 15, NULL, false, NULL, 941, '\xab5ab023646aeb49ae188181f4ebd52133257739cd411faa5ba1bcf5cfdda414', 'native/1.1', '2027-01-04 12:46:10.649363+00', '2027-01-04 12:46:11.509231+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 14:10:00+00', true, false, false, 5363874812648917310, 9, 0, 0, 0, 0, NULL, NULL),
	('\x0006643ddfe87ee89af01f855bb0b35a', 9, 17, NULL, false, NULL, 42, '\x8bc77e17757bddaf8b6197438ede3a58fe7234f2f68dc5adbd989616ce8bf129', 'mapped/1.1', '2027-01-04 12:46:12.616014+00', '2027-01-04 12:46:12.655899+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, 8142962862482938794, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643ddffcc747c8300847cb684cb7', 11, 19, NULL, false, NULL, 90, '\x6b4d5d46f75a3a06e93b353890a0c38adde64f72de36bc09301951a2e68f3a16', 'owntracks/1.1', '2027-01-04 12:46:13.940579+00', '2027-01-04 12:46:13.953591+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, 8276075482060059085, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de014a1be6cb574fbf3ec403c', 13, 21, NULL, false, NULL, 332, '\x64ab1018e363a6ad8fdbb93fda43c9c87e8f49994299e63ec99257acc0df2f45', 'overland/1.1', '2027-01-04 12:46:15.499016+00', '2027-01-04 12:46:15.506723+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, 2401500107012064515, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de02adafad16220811fe6d50b', 15, 23, NULL, false, NULL, 83, '\xec3433117a43f67937474e4380cb0325c53c56bbc6e18fe7f341b2d58e6345fd', 'osmand/1.1', '2027-01-04 12:46:16.960111+00', '2027-01-04 12:46:16.965869+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, -275378066161618915, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de03bc0fdbcc2517b3a4c9ebe', 17, 25, NULL, false, NULL, 367, '\x5d1caf7c3a485af1e1123aa202276c1222bb6f72b7ae3cb8138331bdec7beca8', 'health-auto-export/1.1', '2027-01-04 12:46:18.060824+00', '2027-01-04 12:46:18.067788+00', 1, '{0}', '2024-05-31 22:10:00+00', '2024-06-01 06:00:00+00', true, false, false, 1928510501596608742, 3, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de04f5636ad3d4124f9561de7', 19, 27, NULL, false, NULL, 282, '\x3340a21584eb81be88a429edcce068f0dc31992b94beaa98012a38054aaabf9c', 'health-connect/1.1', '2027-01-04 12:46:19.34863+00', '2027-01-04 12:46:19.353933+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, -1751643545237401071, 3, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de077bbe90ecbb59f5af78461', 21, 30, 'direct', false, NULL, 64, '\x6e67f36e67e88f81f6025a4a9d0e5335f144842de8993ddda83aa258fe3abb49', 'native/1.1', '2027-01-04 12:46:21.993823+00', '2027-01-04 12:46:21.999809+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, -2666709019609595995, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de07860d2bd9075204d92ff52', 21, 32, NULL, false, NULL, 197, '\xb62dcf0274e5b9061968aa08ab5f75517b1816308b0616889a740d303f1e8c73', 'native/1.1', '2027-01-04 12:46:22.039519+00', '2027-01-04 12:46:22.045463+00', 1, '{0}', '2024-06-01 10:03:00+00', '2024-06-01 10:04:00+00', true, false, false, -6534351562111522454, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de077d1b3da5f5e674d9d1eea', 21, 31, NULL, false, NULL, 600152, '\xdfb23d8f99ccd71315ed04acc0ebf9b627cc56e9d149aa97e7dcd1cc7212dc1c', 'native/1.1', '2027-01-04 12:46:22.072028+00', '2027-01-04 12:46:22.093885+00', 1, '{0}', '2024-06-01 10:01:00+00', '2024-06-01 10:02:00+00', false, false, false, 4070349873688349644, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de0786f45a297edf735dbb35a', 21, 33, NULL, false, NULL, 97, '\xade2bdd6282777770dc4bd6106b5f4bbfdb792524a48d0154df57d6711cdf01c', 'native/1.1', '2027-01-04 12:46:22.081522+00', '2027-01-04 12:46:22.151699+00', 1, '{0}', '2024-06-02 10:05:00+00', '2024-06-02 10:05:00+00', true, true, false, 1783902033579626297, 0, 1, 0, 0, 0, NULL, NULL),
	('\x0006643de078c1a10644840d99724aaf', 21, 37, NULL, false, NULL, 757, '\x3b1feb8f1c0314fec9e328c5acda700701248ccd2af6d45a1331b95322e1e755', 'native/1.1', '2027-01-04 12:46:22.082211+00', '2027-01-04 12:46:22.151699+00', 1, '{0}', NULL, NULL, false, false, false, 0, 0, 0, 0, 12, 0, NULL, '2126-12-11 12:46:22.082211+00'),
	('\x0006643de078d38aecf63f1439dd4c46', 21, 38, NULL, false, NULL, 8, '\x62b8125a6f6d924ec53345b5fcd58ca3ed3f5e7d51e2e146e5f1346508acce69', 'native/1.1', '2027-01-04 12:46:22.082529+00', '2027-01-04 12:46:22.151699+00', 1, '{0}', NULL, NULL, false, false, false, 0, 0, 0, 0, 1, 0, NULL, '2126-12-11 12:46:22.082529+00'),
	('\x0006643de0788220c595afa3dc8e4e77', 21, 34, NULL, false, NULL, 44, '\xef6d4cd528e412780c57f804401d4ef62c41ce8b69dedc57a194ce1d3c5a2b2f', 'native/1.1', '2027-01-04 12:46:22.08166+00', '2027-01-04 12:46:22.151699+00', 1, '{0}', '2027-01-04 12:46:22.040608+00', '2027-01-04 12:46:22.040608+00', true, true, false, 177577095777099730, 0, 1, 0, 0, 0, NULL, NULL),
	('\x0006643de078ba54a8295c45c2f5bf06', 21, 36, NULL, false, NULL, 147, '\x62b4bd101b92ceb45a654c83871d648122e32a65fca9c4fbeb7de9eb28b16f0a', 'native/1.1', '2027-01-04 12:46:22.081935+00', '2027-01-04 12:46:22.151699+00', 1, '{0}', NULL, NULL, false, false, false, 0, 0, 0, 0, 2, 0, NULL, '2126-12-11 12:46:22.081935+00'),
	('\x0006643de078a63618f1fdf02430fb8b', 21, 35, NULL, true, NULL, 75, '\x136344826537cab6df693a541a1b1082dd709f7f2681a4cf8cbf117f734acb05', 'native/1.1', '2027-01-04 12:46:22.081696+00', '2027-01-04 12:46:22.151699+00', 1, '{0}', '2011-02-03 03:05:06.789012+00', '2011-02-03 03:05:06.789012+00', false, false, false, 1888031978079417474, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de18cb22b173bcf84d1153bb5', 29, 42, 'import-20270104T124640-8b4ac7', true, NULL, 257, '\x9b06be888c31c85571210980d19c96f6aa49c664b956a17d7a4009df76422197', 'import/1.1', '2027-01-04 12:46:40.168801+00', '2027-01-04 12:46:40.696607+00', 1, '{0}', '2024-06-03 05:00:00+00', '2024-06-17 05:00:00+00', true, false, false, 3722552908203658363, 3, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de1b7d1571dcb0e5e5b91f9de', 25, 43, 'import-20270104T124642-13cbe7', true, NULL, 86, '\x96e591c8f19f9a5f991bdc5dcd81bda8b59ad3905bebeb8fa98d943955e1afcb', 'import/1.1', '2027-01-04 12:46:42.98043+00', '2027-01-04 12:46:43.018832+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00', false, false, false, -4279887038189073499, 3, 0, 0, 0, 1, 'no_value', NULL),
	('\x0006643de1d55185a02ccfcce4df59cb', 25, 44, 'import-20270104T124644-763c9a', true, NULL, 57, '\x3e202ebdb4f7ad585d58a6ea13186229a31c121ccc3c8c98ad40a478323cdf71', 'import/1.1', '2027-01-04 12:46:44.910501+00', '2027-01-04 12:46:44.919902+00', 1, '{0}', '2024-06-01 10:10:00+00', '2024-06-01 10:11:00+00', false, false, false, -1904087683767261848, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de1e91505df2acf43bba27f37', 27, 45, 'import-20270104T124646-f64da3', true, NULL, 57, '\x9f12e06bb2d808113842a92f10d81957d7dfc78b07a6b28e7c6501473d4c07d7', 'import/1.1', '2027-01-04 12:46:46.210155+00', '2027-01-04 12:46:46.214372+00', 1, '{0}', '2024-06-01 10:20:00+00', '2024-06-01 10:21:00+00', false, false, false, -2454485472551089709, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de204cec3645947d51793f8e0', 25, 46, 'import-20270104T124648-913367', true, NULL, 449, '\x07579c5cbd83257eaf74465ea150efdd42e1d3693f1676144b5a891b7954bf68', 'import/1.1', '2027-01-04 12:46:48.028215+00', '2027-01-04 12:46:48.058279+00', 1, '{0}', '2024-06-03 10:00:00+00', '2024-06-03 10:03:00+00', false, false, false, -3082781938112172998, 5, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de222b3149e3de53333f80bbc', 29, 47, 'import-20270104T124649-033f55', true, NULL, 257, '\x1500036061afd7dd0745cb04aa57f1645e7e91717fe41869bb136f06ed85d1e0', 'import/1.1', '2027-01-04 12:46:50.00401+00', '2027-01-04 12:46:50.029277+00', 1, '{0}', '2024-06-03 05:00:00+00', '2024-06-10 05:00:00+00', true, true, false, -1517396274972933631, 0, 0, 2, 0, 0, NULL, NULL),
	('\x0006643de22a1ec1e16f0913df6f3581', 29, 48, 'import-20270104T124649-033f55', false, NULL, 103, '\x9812048cc7f8ed22ff5181526cb9bbf8e05d3647ea14b27fbbec95d0364402dc', 'native/1.1', '2027-01-04 12:46:50.466513+00', '2027-01-04 12:46:50.47741+00', 1, '{0}', '2027-01-04 12:46:50.457793+00', '2027-01-04 12:46:50.457793+00', true, true, false, 1979080516524678683, 0, 1, 0, 0, 0, NULL, NULL),
	('\x0006643de25bdc14d26f900bebf7cf04', 31, 50, 'import-20270104T124653-f7efdf', true, NULL, 57, '\x3e202ebdb4f7ad585d58a6ea13186229a31c121ccc3c8c98ad40a478323cdf71', 'import/1.2', '2027-01-04 12:46:53.738848+00', '2027-01-04 12:46:53.75589+00', 1, '{0}', NULL, NULL, false, false, false, 0, 0, 0, 0, 2, 0, NULL, '2126-12-11 12:46:53.738848+00'),
	('\x0006643de2e4db6842eaefc48f7a5690', 35, 54, 'import-20270104T124702-345899', true, NULL, 67, '\x3c68c7c5c833be9b3ed5f0ff0dc13f48699e682925c9d54f3b96c8f9e3177dca', 'import/1.2', '2027-01-04 12:47:02.711728+00', '2027-01-04 12:47:02.720728+00', 1, '{0}', '2024-06-01 01:00:00+00', '2024-06-01 01:01:00+00', false, false, false, 2139885082355793656, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de34ff275a6c98f2139c51d9e', 39, 58, NULL, false, NULL, 53, '\xe3937ae87eab4aac5f96c33a8fa665a744f3efc6dff44c8aa9032550f0213d49', 'mapped/1.1', '2027-01-04 12:47:09.719211+00', '2027-01-04 12:47:10.490795+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', true, false, false, 3900305643326973453, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de35f6a9026d26ffd11555144', 39, 59, 'import-20270104T124710-2ac4ac', true, NULL, 47, '\x2dd6188736ed76e3aa1f69a157560c6582830d268aa18ef81f000b2f2e588423', 'import/1.1', '2027-01-04 12:47:11.40823+00', '2027-01-04 12:47:11.429915+00', 1, '{0}', NULL, NULL, false, false, false, 0, 0, 0, 0, 1, 0, NULL, '2126-12-11 12:47:11.40823+00'),
	('\x0006643de38ed7eeca6737ba598573e7', 41, 61, NULL, false, NULL, 94, '\x02ae3657e81d8134f7d6e9c9e96d0d9b6382536220dbce37fb207250740cbe72', 'mapped/1.2', '2027-01-04 12:47:15.042426+00', '2027-01-04 12:47:15.0556+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00', false, false, false, 533481915786925372, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de3f22985df6008ac3b635038', 45, 65, NULL, false, NULL, 94, '\x02ae3657e81d8134f7d6e9c9e96d0d9b6382536220dbce37fb207250740cbe72', 'mapped/1.2', '2027-01-04 12:47:21.63943+00', '2027-01-04 12:47:21.642388+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, 4809061650788848930, 1, 0, 0, 1, 0, NULL, '2126-12-11 12:47:24.714631+00'),
	('\x0006643de45e23d4101ecda1e5af8cb4', 49, 69, NULL, false, NULL, 135, '\xf598fbed731719aad2b2f432b9354d6120bdbf181dbed06d7c222db42e8fbf69', 'native/1.1', '2027-01-04 12:47:28.639697+00', '2027-01-04 12:47:28.64751+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, -2406647611688636496, 2, 0, 0, 0, 0, NULL, '2126-12-11 12:47:28.639697+00'),
	('\x0006643de4b23b7f7291680cf25e6c96', 51, 75, 'home', false, NULL, 45, '\x3b14336d71857c567a405c2a0b8b14f9bb3c13df4dfd2e6e3498010df6f2e18f', 'mapped/1.1', '2027-01-04 12:47:32.973788+00', '2027-01-04 12:47:32.976256+00', 1, '{0}', '2024-06-09 10:00:00+00', '2024-06-09 10:00:00+00', false, false, false, 132068687522525927, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de4b22250dce5690647b6f42a', 51, 73, 'tokyo', false, NULL, 45, '\x55f012a8d52aba42b3bc38600613bdec3e3de365764525d430bce7da9da093ce', 'mapped/1.1', '2027-01-04 12:47:32.93297+00', '2027-01-04 12:47:32.961329+00', 1, '{0}', '2024-06-01 01:00:00+00', '2024-06-01 01:00:00+00', false, false, false, -2641545398039161755, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de4b2338d6e6252a7367be1ec', 51, 74, 'lima', false, NULL, 45, '\x9385ed90c8f9c36065b895a3229b17defc476f4e517b85334b68f20f8f23d870', 'mapped/1.1', '2027-01-04 12:47:32.973512+00', '2027-01-04 12:47:32.976256+00', 1, '{0}', '2024-06-05 15:00:00+00', '2024-06-05 15:00:00+00', false, false, false, 1957947903971962093, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de5346f3217e9ecc1c0767828', 53, 79, NULL, false, NULL, 71, '\xc71bf00e1b9e4e8bf73af83984c9383636a1951a38a76624b9b4a452d64661cf', 'native/1.1', '2027-01-04 12:47:41.470756+00', '2027-01-04 12:47:41.474542+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, -5539404065779743000, 1, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de53485119d41386d02ea8329', 53, 80, 'mistake', false, NULL, 141, '\xb808f402c47e61b119c9a2455a71f88b98638cf76aa14c466fd4d6e5514c77a4', 'native/1.1', '2027-01-04 12:47:41.48268+00', '2027-01-04 12:47:41.497278+00', 1, '{0}', NULL, NULL, false, true, true, 0, 0, 0, 0, 0, 2, NULL, NULL),
	('\x0006643de56610dd912fe27cdd3c15f9', 55, 83, NULL, false, NULL, 141, '\xc636fac6d2fc5c95f2b111286bcf8af2325c75dcf8c8eb44b0314bb9a06c0e8b', 'native/1.1', '2027-01-04 12:47:44.725549+00', '2027-01-04 12:47:45.523873+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-03 10:00:00+00', false, false, false, -842417651768893697, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de587ef42c9636f6cd0a61e6e', 55, 85, NULL, false, NULL, 71, '\xfd192dd828a26bff38db52f33d05d29cebd8df4f6c507fe1f687c5d08b120a2f', 'native/1.1', '2027-01-04 12:47:46.94849+00', '2027-01-04 12:47:46.956388+00', 1, '{0}', '2024-06-01 10:01:00+00', '2024-06-01 10:01:00+00', false, false, false, -2118863096569034524, 0, 0, 0, 0, 1, NULL, NULL),
	('\x0006643de5ee81bc8619ba13f40dafe2', 61, 88, 'run-1', true, NULL, 152, '\xce77e4d818d3709b983f75f55102b5067a094ccf460cf7435c09724190999c50', 'native/1.1', '2027-01-04 12:47:53.663983+00', '2027-01-04 12:47:53.666459+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00', false, false, false, -6451053135263271688, 2, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de6ca04df4c0d3129ab4892b5', 63, 90, NULL, false, 3, 2, '\x4f53cda18c2baa0c0354bb5f9a3ecbe5ed12ab4d8e11ba873c2f11161202b945', 'native/1.1', '2027-01-04 12:48:09.673909+00', '2027-01-04 12:48:09.676182+00', 1, '{0}', NULL, NULL, false, false, false, 0, 0, 0, 0, 0, 0, 'empty_batch', NULL),
	('\x0006643de7fa06d7ea91a0c6456c588d', 67, 93, NULL, false, NULL, 911, '\x188ad01eb3f20c436b1af174d8bd05590ce5b07d9930c851de3024724d2c7744', 'native/1.1', '2027-01-04 12:48:27.975869+00', '2027-01-04 12:48:29.468682+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:04:00+00', false, false, false, -1959015991458729533, 9, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de85d8ae773154ad602d6d846', 73, 99, NULL, false, NULL, 1037, '\xf7f5bbcb7cfb962278a891a0bfed28da58bd58dd84e811b516195b20be697196', 'native/1.1', '2027-01-04 12:48:34.493862+00', '2027-01-04 12:48:34.503886+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 14:10:00+00', true, false, false, -7184307968092858130, 10, 0, 0, 0, 0, NULL, NULL),
	('\x0006643de85d99d30f367991877e43d2', 77, 100, NULL, false, NULL, 51, '\x43582cdaacc34e7dd33806a406ef1b302a8bc23549b67201ca245ea045e52fc7', 'mapped/1.1', '2027-01-04 12:48:34.499022+00', '2027-01-04 12:48:34.54283+00', 1, '{0}', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', false, false, false, -5539404065779743000, 1, 0, 0, 0, 0, NULL, NULL);


--
-- Data for Name: departure; Type: TABLE DATA; Schema: arrivals; Owner: -
--



--
-- Data for Name: feed; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.feed OVERRIDING SYSTEM VALUE VALUES
	(9, 'ana.mapped', '2027-01-04 12:46:12.255138+00', 1, 'mapped', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:46:12.6026+00', '2024-06-01 10:00:00+00', '2027-01-04 12:46:12.616014+00', '2027-01-04 12:46:12.655899+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:46:12.255138+00', '2027-01-05 14:46:12.255138+00', NULL, '{"only_old":[1,"2027-01-04T12:46:12.602600Z"]}', 'only_old', '2027-01-06 16:46:12.6026+00', NULL, NULL),
	(1, 'tim.scale', '2027-01-04 12:46:01.948418+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 2, '2027-01-04 12:46:05.841757+00', '2024-06-01 10:02:00+00', '2027-01-04 12:46:05.848619+00', '2027-01-04 12:46:05.850761+00', '2024-06-01 10:02:00+00', NULL, '2027-01-05 12:46:01.948418+00', '2027-01-05 14:46:01.948418+00', NULL, '{"only_old":[2,"2027-01-04T12:46:05.841757Z"]}', 'only_old', '2027-01-06 16:46:05.841757+00', NULL, NULL),
	(11, 'ana.owntracks', '2027-01-04 12:46:13.687676+00', 1, 'owntracks', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:46:13.931847+00', '2024-06-01 10:00:00+00', '2027-01-04 12:46:13.940579+00', '2027-01-04 12:46:13.953591+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:46:13.687676+00', '2027-01-05 14:46:13.687676+00', NULL, '{"only_old":[1,"2027-01-04T12:46:13.931847Z"]}', 'only_old', '2027-01-06 16:46:13.931847+00', NULL, NULL),
	(13, 'ana.overland', '2027-01-04 12:46:15.160135+00', 1, 'overland', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:46:15.495102+00', '2024-06-01 10:00:00+00', '2027-01-04 12:46:15.499016+00', '2027-01-04 12:46:15.506723+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:46:15.160135+00', '2027-01-05 14:46:15.160135+00', NULL, '{"only_old":[1,"2027-01-04T12:46:15.495102Z"]}', 'only_old', '2027-01-06 16:46:15.495102+00', NULL, NULL),
	(5, 'ida.band', '2027-01-04 12:46:07.776028+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 2, '2027-01-04 12:46:08.044664+00', '2024-06-01 10:05:00+00', '2027-01-04 12:46:08.0657+00', '2027-01-04 12:46:08.080673+00', '2024-06-01 10:07:00+00', NULL, '2027-01-05 12:46:07.776028+00', '2027-01-05 14:46:07.776028+00', NULL, '{"only_old":[4,"2027-01-04T12:46:08.044664Z"]}', 'only_old', '2027-01-06 16:46:08.044664+00', NULL, NULL),
	(15, 'ana.osmand', '2027-01-04 12:46:16.755749+00', 1, 'osmand', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:46:16.951546+00', '2024-06-01 10:00:00+00', '2027-01-04 12:46:16.960111+00', '2027-01-04 12:46:16.965869+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:46:16.755749+00', '2027-01-05 14:46:16.755749+00', NULL, '{"only_old":[1,"2027-01-04T12:46:16.951546Z"]}', 'only_old', '2027-01-06 16:46:16.951546+00', NULL, NULL),
	(7, 'ana.native', '2027-01-04 12:46:10.396437+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:46:10.642008+00', '2024-06-01 14:10:00+00', '2027-01-04 12:46:10.649363+00', '2027-01-04 12:46:11.509231+00', '2024-06-01 14:10:00+00', NULL, '2027-01-05 12:46:10.396437+00', '2027-01-05 14:46:10.396437+00', NULL, '{"only_old":[1,"2027-01-04T12:46:10.642008Z"]}', 'only_old', '2027-01-06 16:46:10.642008+00', NULL, NULL),
	(17, 'ana.health-auto-export', '2027-01-04 12:46:17.859927+00', 1, 'health-auto-export', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:46:18.059005+00', '2024-06-01 06:00:00+00', '2027-01-04 12:46:18.060824+00', '2027-01-04 12:46:18.067788+00', '2024-06-01 06:00:00+00', NULL, '2027-01-05 12:46:17.859927+00', '2027-01-05 14:46:17.859927+00', NULL, '{"only_old":[1,"2027-01-04T12:46:18.059005Z"]}', 'only_old', '2027-01-06 16:46:18.059005+00', NULL, NULL),
	(19, 'ana.health-connect', '2027-01-04 12:46:19.131267+00', 1, 'health-connect', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:46:19.34239+00', '2024-06-01 10:00:00+00', '2027-01-04 12:46:19.34863+00', '2027-01-04 12:46:19.353933+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:46:19.131267+00', '2027-01-05 14:46:19.131267+00', NULL, '{"only_old":[1,"2027-01-04T12:46:19.342390Z"]}', 'only_old', '2027-01-06 16:46:19.34239+00', NULL, NULL),
	(41, 'cy.replayed', '2027-01-04 12:47:13.442001+00', 2, 'mapped', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 3, '2027-01-04 12:47:13.836014+00', '2024-06-01 10:01:00+00', '2027-01-04 12:47:15.042426+00', '2027-01-04 12:47:15.0556+00', '2024-06-01 10:01:00+00', NULL, '2027-01-05 12:47:13.442001+00', '2027-01-05 14:47:13.442001+00', NULL, '{"only_old":[1,"2027-01-04T12:47:13.836014Z"]}', 'only_old', '2027-01-06 16:47:13.836014+00', NULL, NULL),
	(45, 'cy.withdrawn', '2027-01-04 12:47:19.920353+00', 2, 'mapped', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 3, '2027-01-04 12:47:20.344965+00', '2024-06-01 10:00:00+00', '2027-01-04 12:47:21.63943+00', '2027-01-04 12:47:21.642388+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:47:19.920353+00', '2027-01-05 14:47:19.920353+00', NULL, '{"only_old":[1,"2027-01-04T12:47:20.344965Z"]}', 'only_old', '2027-01-06 16:47:20.344965+00', NULL, NULL),
	(39, 'old.deletion', '2027-01-04 12:47:09.385603+00', 1, 'mapped', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:47:10.727824+00', '2024-06-01 10:00:00+00', '2027-01-04 12:47:11.40823+00', '2027-01-04 12:47:11.429915+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:47:09.385603+00', '2027-01-05 14:47:09.385603+00', NULL, '{"only_old":[1,"2027-01-04T12:47:09.714037Z"],"all_rejected":[1,"2027-01-04T12:47:10.727824Z"]}', 'all_rejected', '2027-01-06 16:47:10.727824+00', NULL, NULL),
	(31, 'old.mapping', '2027-01-04 12:46:52.126164+00', 2, 'mapped', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 0, '2027-01-04 12:46:53.717524+00', NULL, '2027-01-04 12:46:53.738848+00', '2027-01-04 12:46:53.75589+00', NULL, NULL, '2027-01-05 12:46:52.126164+00', '2027-01-05 14:46:52.126164+00', NULL, '{"all_rejected":[1,"2027-01-04T12:46:53.717524Z"]}', 'all_rejected', '2027-01-06 16:46:53.717524+00', NULL, NULL),
	(21, 'ana.watch', '2027-01-04 12:46:20.50639+00', 2, 'native', 'Europe/Berlin', 'Europe/Berlin', '{"cadence":{"grace":1500.0,"every":3600.0},"metrics":{"sleep":{"grace":7200.0,"cron":"0 9 * * *"}},"quiet":[1380,420]}', '{}', NULL, NULL, NULL, 4, '2027-01-04 12:46:22.06145+00', '2011-02-03 03:05:06.789012+00', '2027-01-04 12:46:22.082529+00', '2027-01-04 12:46:22.151699+00', '2024-06-02 10:05:00+00', NULL, '2027-01-04 13:46:20.50639+00', '2027-01-04 14:11:20.50639+00', NULL, '{"only_old":[6,"2027-01-04T12:46:22.049846Z"],"all_rejected":[3,"2027-01-04T12:46:22.061450Z"]}', 'all_rejected', '2027-01-04 15:36:22.06145+00', NULL, '2027-01-04 12:46:32.345787+00'),
	(27, 'ben.mapped', '2027-01-04 12:46:36.165168+00', 1, 'mapped', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:46:46.195461+00', '2024-06-01 10:21:00+00', '2027-01-04 12:46:46.210155+00', '2027-01-04 12:46:46.214372+00', '2024-06-01 10:21:00+00', NULL, '2027-01-05 12:46:36.165168+00', '2027-01-05 14:46:36.165168+00', NULL, '{"only_old":[1,"2027-01-04T12:46:46.195461Z"]}', 'only_old', '2027-01-06 16:46:46.195461+00', NULL, NULL),
	(25, 'ben.files', '2027-01-04 12:46:34.307778+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 3, '2027-01-04 12:46:48.012483+00', '2024-06-03 10:03:00+00', '2027-01-04 12:46:48.028215+00', '2027-01-04 12:46:48.058279+00', '2024-06-03 10:03:00+00', NULL, '2027-01-05 12:46:34.307778+00', '2027-01-05 14:46:34.307778+00', NULL, '{"only_old":[3,"2027-01-04T12:46:48.012483Z"]}', 'only_old', '2027-01-06 16:46:48.012483+00', NULL, NULL),
	(51, 'cy.travel', '2027-01-04 12:47:32.646016+00', 1, 'mapped', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 6, '2027-01-04 12:47:32.932479+00', '2024-06-09 10:00:00+00', '2027-01-04 12:47:32.973788+00', '2027-01-04 12:47:32.976256+00', '2024-06-09 10:00:00+00', NULL, '2027-01-05 12:47:32.646016+00', '2027-01-05 14:47:32.646016+00', NULL, '{"only_old":[3,"2027-01-04T12:47:32.932479Z"]}', 'only_old', '2027-01-06 16:47:32.932479+00', NULL, NULL),
	(29, 'ben.calendar', '2027-01-04 12:46:37.817425+00', 1, 'native', NULL, 'UTC', '{"cadence":{"grace":7200,"expected_by":"2099-01-01T00:00:00Z","expected_since":"2027-01-04T12:46:37.783594Z"}}', '{}', NULL, NULL, NULL, 2, '2027-01-04 12:46:50.457793+00', '2027-01-04 12:46:50.457793+00', '2027-01-04 12:46:50.466513+00', '2027-01-04 12:46:50.47741+00', '2024-06-10 05:00:00+00', '2027-01-04 12:46:40.140843+00', NULL, NULL, NULL, '{"only_duplicates":[1,"2027-01-04T12:46:49.971476Z"]}', NULL, NULL, NULL, NULL),
	(35, 'old.zone', '2027-01-04 12:46:59.435205+00', 2, 'native', 'America/New_York', 'America/New_York', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:47:02.695784+00', '2024-06-01 01:01:00+00', '2027-01-04 12:47:02.711728+00', '2027-01-04 12:47:02.720728+00', '2024-06-01 01:01:00+00', NULL, '2027-01-05 12:46:59.435205+00', '2027-01-05 14:46:59.435205+00', NULL, '{"only_old":[1,"2027-01-04T12:47:02.695784Z"]}', 'only_old', '2027-01-06 16:47:02.695784+00', NULL, NULL),
	(53, 'cy.undone', '2027-01-04 12:47:41.227234+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 4, '2027-01-04 12:47:41.470993+00', '2024-06-01 10:00:00+00', '2027-01-04 12:47:41.48268+00', '2027-01-04 12:47:41.497278+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:47:41.227234+00', '2027-01-05 14:47:41.227234+00', NULL, '{"only_old":[2,"2027-01-04T12:47:41.470993Z"]}', 'only_old', '2027-01-06 16:47:41.470993+00', NULL, NULL),
	(49, 'cy.grip', '2027-01-04 12:47:27.017349+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 3, '2027-01-04 12:47:27.421396+00', '2024-06-01 10:00:00+00', '2027-01-04 12:47:28.639697+00', '2027-01-04 12:47:28.64751+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:47:27.017349+00', '2027-01-05 14:47:27.017349+00', NULL, '{"only_old":[1,"2027-01-04T12:47:27.421396Z"]}', 'only_old', '2027-01-06 16:47:27.421396+00', NULL, NULL),
	(65, 'flo.rotated', '2027-01-04 12:48:19.43859+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, '2027-01-05 12:48:19.43859+00', '2027-01-05 14:48:19.43859+00', NULL, '{}', NULL, NULL, NULL, NULL),
	(67, 'ana.run', '2027-01-04 12:48:27.842631+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:48:27.969239+00', '2024-06-01 10:04:00+00', '2027-01-04 12:48:27.975869+00', '2027-01-04 12:48:29.468682+00', '2024-06-01 10:04:00+00', NULL, '2027-01-05 12:48:27.842631+00', '2027-01-05 14:48:27.842631+00', NULL, '{"only_old":[1,"2027-01-04T12:48:27.969239Z"]}', 'only_old', '2027-01-06 16:48:27.969239+00', NULL, NULL),
	(55, 'dan.dropped', '2027-01-04 12:47:44.558708+00', 3, 'native', NULL, 'UTC', '{"pauses":[{"start":"2024-06-04T00:00:00Z","end":null}]}', '{["2024-06-04 00:00:00+00",)}', '2024-06-02 00:00:00+00', NULL, NULL, 2, '2027-01-04 12:47:46.937666+00', '2024-06-01 10:01:00+00', '2027-01-04 12:47:46.94849+00', '2027-01-04 12:47:46.956388+00', '2024-06-03 10:00:00+00', NULL, '2027-01-05 12:47:44.558708+00', '2027-01-05 14:47:44.558708+00', NULL, '{"only_old":[1,"2027-01-04T12:47:44.718045Z"],"nothing_new":[1,"2027-01-04T12:47:46.937666Z"]}', 'only_old', '2027-01-06 16:47:46.937666+00', NULL, NULL),
	(77, 'wes.replayed', '2027-01-04 12:48:34.361606+00', 2, 'mapped', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:48:34.494931+00', '2024-06-01 10:00:00+00', '2027-01-04 12:48:34.499022+00', '2027-01-04 12:48:34.54283+00', '2024-06-01 10:00:00+00', NULL, '2027-01-05 12:48:34.361606+00', '2027-01-05 14:48:34.361606+00', NULL, '{"only_old":[1,"2027-01-04T12:48:34.494931Z"]}', 'only_old', '2027-01-06 16:48:34.494931+00', NULL, NULL),
	(69, 'gus.lines', '2027-01-04 12:48:30.344578+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, '2027-01-05 12:48:30.344578+00', '2027-01-05 14:48:30.344578+00', NULL, '{}', NULL, NULL, NULL, NULL),
	(61, 'dan.ring', '2027-01-04 12:47:50.490456+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:47:53.659836+00', '2024-06-01 10:01:00+00', '2027-01-04 12:47:53.663983+00', '2027-01-04 12:47:53.666459+00', '2024-06-01 10:01:00+00', NULL, '2027-01-05 12:47:50.490456+00', '2027-01-05 14:47:50.490456+00', NULL, '{"only_old":[1,"2027-01-04T12:47:53.659836Z"]}', 'only_old', '2027-01-06 16:47:53.659836+00', NULL, NULL),
	(73, 'wes.watch', '2027-01-04 12:48:32.887728+00', 2, 'native', 'Europe/Lisbon', 'Europe/Lisbon', '{}', '{}', NULL, NULL, NULL, 1, '2027-01-04 12:48:34.491111+00', '2024-06-01 14:10:00+00', '2027-01-04 12:48:34.493862+00', '2027-01-04 12:48:34.503886+00', '2024-06-01 14:10:00+00', NULL, '2027-01-05 12:48:32.887728+00', '2027-01-05 14:48:32.887728+00', NULL, '{"only_old":[1,"2027-01-04T12:48:34.491111Z"]}', 'only_old', '2027-01-06 16:48:34.491111+00', NULL, NULL),
	(71, 'gus.tracker', '2027-01-04 12:48:31.307834+00', 1, 'osmand', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, '2027-01-05 12:48:31.307834+00', '2027-01-05 14:48:31.307834+00', NULL, '{}', NULL, NULL, NULL, NULL),
	(63, 'flo.phone', '2027-01-04 12:48:07.707094+00', 1, 'native', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 0, '2027-01-04 12:48:08.045791+00', NULL, '2027-01-04 12:48:09.673909+00', '2027-01-04 12:48:09.676182+00', NULL, NULL, '2027-01-05 12:48:07.707094+00', '2027-01-05 14:48:07.707094+00', NULL, '{"only_empty":[1,"2027-01-04T12:48:08.045791Z"]}', 'only_empty', '2027-01-06 16:48:08.045791+00', '\x0006643de6ca04df4c0d3129ab4892b5', NULL),
	(75, 'wes.health', '2027-01-04 12:48:33.61016+00', 1, 'health-auto-export', NULL, 'UTC', '{}', '{}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, '2027-01-05 12:48:33.61016+00', '2027-01-05 14:48:33.61016+00', NULL, '{}', NULL, NULL, NULL, NULL);


--
-- Data for Name: feed_day; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.feed_day VALUES
	(1, '2027-01-04', 2, 3, 0, 0, 0, 0, 0, 0, 3, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(5, '2027-01-04', 4, 4, 0, 0, 0, 0, 0, 0, 4, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(7, '2027-01-04', 1, 9, 0, 0, 0, 0, 0, 0, 9, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(9, '2027-01-04', 1, 1, 0, 0, 0, 0, 0, 0, 1, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(11, '2027-01-04', 1, 1, 0, 0, 0, 0, 0, 0, 1, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(13, '2027-01-04', 1, 2, 0, 0, 0, 0, 0, 0, 2, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(15, '2027-01-04', 1, 1, 0, 0, 0, 0, 0, 0, 1, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(17, '2027-01-04', 1, 3, 0, 0, 0, 0, 0, 0, 3, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(19, '2027-01-04', 1, 3, 0, 0, 0, 0, 0, 0, 3, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(21, '2027-01-04', 9, 6, 2, 0, 15, 0, 1, 0, 5, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(27, '2027-01-04', 1, 2, 0, 0, 0, 0, 2, 0, 0, 0, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(25, '2027-01-04', 3, 10, 0, 0, 0, 1, 10, 0, 0, 0, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(29, '2027-01-04', 3, 3, 1, 2, 0, 0, 3, 0, 0, 0, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(31, '2027-01-04', 1, 0, 0, 0, 2, 0, 0, 0, 0, 0, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(35, '2027-01-04', 1, 2, 0, 0, 0, 0, 2, 0, 0, 0, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(39, '2027-01-04', 2, 1, 0, 0, 1, 0, 0, 0, 1, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(41, '2027-01-04', 1, 2, 0, 0, 0, 0, 0, 0, 2, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(45, '2027-01-04', 1, 1, 0, 0, 1, 0, 0, 0, 2, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(49, '2027-01-04', 1, 2, 0, 0, 0, 0, 0, 0, 1, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(51, '2027-01-04', 3, 3, 0, 0, 0, 0, 0, 0, 3, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(53, '2027-01-04', 2, 1, 0, 0, 0, 2, 0, 0, 2, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(55, '2027-01-04', 2, 2, 0, 0, 0, 1, 0, 0, 2, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(61, '2027-01-04', 1, 2, 0, 0, 0, 0, 2, 0, 0, 0, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(63, '2027-01-04', 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(67, '2027-01-04', 1, 9, 0, 0, 0, 0, 0, 0, 9, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(73, '2027-01-04', 1, 10, 0, 0, 0, 0, 0, 0, 10, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(77, '2027-01-04', 1, 1, 0, 0, 0, 0, 0, 0, 1, 604800, B'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');


--
-- Data for Name: incident; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.incident OVERRIDING SYSTEM VALUE VALUES
	(1, 'shortfall', 'flo.phone', 'flo.phone', 'declared_but_not_stored', 'flo.phone: the sender declared new items and none was stored', 'Delivery 0006643de6ca04df4c0d3129ab4892b5 declared 3; 0 were duplicates and 0 were rejected.', 'arrivals deliveries flo.phone', '2027-01-04 12:48:08.045791+00', '2027-01-04 12:48:10.285774+00', NULL, NULL);


--
-- Data for Name: job; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.job VALUES
	('daily audit', '2027-01-04 12:46:08.534379+00'),
	('weekly audit', '2027-01-04 12:46:08.534379+00'),
	('digest', '2027-01-04 12:46:08.534379+00');


--
-- Data for Name: metric; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.metric VALUES
	('active_energy', 'kcal', 'measurement'),
	('basal_energy', 'kcal', 'measurement'),
	('battery', '%', 'measurement'),
	('blood_glucose', 'mmol/L', 'measurement'),
	('blood_pressure_diastolic', 'mmHg', 'measurement'),
	('blood_pressure_systolic', 'mmHg', 'measurement'),
	('body_fat', '%', 'measurement'),
	('body_temperature', 'degC', 'measurement'),
	('cadence', 'spm', 'measurement'),
	('calendar_event', 's', 'event'),
	('distance', 'm', 'measurement'),
	('elevation', 'm', 'measurement'),
	('floors', 'count', 'measurement'),
	('heart_rate', 'bpm', 'measurement'),
	('height', 'm', 'measurement'),
	('hrv_rmssd', 'ms', 'measurement'),
	('hrv_sdnn', 'ms', 'measurement'),
	('hydration', 'L', 'measurement'),
	('in_bed', 's', 'event'),
	('location', NULL, 'position'),
	('oxygen_saturation', '%', 'measurement'),
	('power', 'W', 'measurement'),
	('respiratory_rate', 'count/min', 'measurement'),
	('resting_heart_rate', 'bpm', 'measurement'),
	('sleep', 's', 'measurement'),
	('sleep_stage', 's', 'event'),
	('speed', 'm/s', 'measurement'),
	('steps', 'count', 'measurement'),
	('total_energy', 'kcal', 'measurement'),
	('trip', 's', 'event'),
	('visit', 's', 'event'),
	('vo2_max', 'mL/kg/min', 'measurement'),
	('weight', 'kg', 'measurement'),
	('workout', 's', 'event'),
	('workout_distance', 'm', 'measurement'),
	('grip', 'kg', 'measurement');


--
-- Data for Name: migration; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.migration VALUES
	(1, '2027-01-04 12:45:55.099655+00'),
	(2, '2027-01-04 12:45:55.099655+00'),
	(3, '2027-01-04 12:45:55.099655+00'),
	(4, '2027-01-04 12:45:55.099655+00'),
	(5, '2027-01-04 12:45:55.099655+00');


--
-- Data for Name: observation_2011; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.observation_2011 VALUES
	('2011-02-03 03:05:06.789012+00', 0, 4, 60, 20, 0, NULL, '\x0006643de078a63618f1fdf02430fb8b', '2011-02-03T04:05:06.789012', 'Europe/Berlin', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);


--
-- Data for Name: observation_2024; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.observation_2024 VALUES
	('2024-06-01 10:00:00+00', 0, 1, 60, 1, 0, 0, '\x0006643ddf4c80f5411c4bfeca8703da', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:01:00+00', 0, 1, 61, 1, 1, 0, '\x0006643ddf4c80f5411c4bfeca8703da', '2024-06-01T10:01:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:02:00+00', 0, 2, 62, 1, 0, 0, '\x0006643ddf81555d4ab7d25c6bb2c5dc', '2024-06-01T10:02:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:01:00+00', 0, 1, 61, 3, 0, 0, '\x0006643ddfa2e2f2742e155bbf6977e1', '2024-06-01T10:01:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:07:00+00', 0, 1, 67, 3, 0, 0, '\x0006643ddfa2e71d969fe31fe9516758', '2024-06-01T10:07:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:03:00+00', 0, 2, 63, 3, 0, 0, '\x0006643ddfa2f2645570674813095b3e', '2024-06-01T10:03:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:05:00+00', 0, 2, 65, 3, 0, 0, '\x0006643ddfa2f27891cdb6ea72ade046', '2024-06-01T10:05:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 60, 4, 0, 0, '\x0006643ddfca945835b021c50c17d6d5', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', -6017750935126274451, 1, 61, 4, 1, 0, '\x0006643ddfca945835b021c50c17d6d5', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 3320496394828429759, 1, 62, 4, 2, 0, '\x0006643ddfca945835b021c50c17d6d5', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Armbånd ⌚', NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 2096384017101304158, 1, 63, 4, 3, 0, '\x0006643ddfca945835b021c50c17d6d5', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'walk-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', -7045268200708980215, 1, 64, 4, 4, 0, '\x0006643ddfca945835b021c50c17d6d5', '2024-06-01T10:00:00Z', NULL, 'beat "1" é', NULL, '2024-06-01 10:05:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 70.080021165, 7, 5, 0, '\x0006643ddfca945835b021c50c17d6d5', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"scale":{"tare":0.5}}', NULL, NULL, 'lb', NULL),
	('2024-06-01 14:10:00+00', 0, 1, 27000, 6, 6, NULL, '\x0006643ddfca945835b021c50c17d6d5', '2024-06-01T23:10:00', 'Asia/Tokyo', NULL, NULL, NULL, '2024-06-02 10:00:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', -6342068682439603112, 1, NULL, 5, 7, 0, '\x0006643ddfca945835b021c50c17d6d5', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, 10.5, -20.000125, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:01:00+00', -6399222608256774315, 1, NULL, 5, 8, 0, '\x0006643ddfca945835b021c50c17d6d5', '2024-06-01T10:01:00Z', NULL, NULL, NULL, NULL, NULL, 1e-07, 20, 3, 'walk-1', 'phone', NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 58, 8, 0, 0, '\x0006643ddfe87ee89af01f855bb0b35a', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 3950305096264725322, 1, NULL, 9, 0, NULL, '\x0006643ddffcc747c8300847cb684cb7', '1717236000', NULL, NULL, NULL, NULL, NULL, 10.5, 20.25, NULL, NULL, NULL, '{"accuracy":12,"battery":80}', NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 3950305096264725322, 1, NULL, 10, 0, 0, '\x0006643de014a1be6cb574fbf3ec403c', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, 10.5, 20.25, NULL, NULL, NULL, '{"battery":50.0,"speed":2.0}', NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 540, 11, 1, 0, '\x0006643de014a1be6cb574fbf3ec403c', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, '2024-06-01 10:09:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 1401918875313373009, 1, NULL, 12, 0, 0, '\x0006643de02adafad16220811fe6d50b', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, 10.5, 20.25, NULL, NULL, 'tracker', '{"battery":50.0,"speed":5.0}', NULL, NULL, NULL, NULL),
	('2024-06-01 06:00:00+00', -4265998639672937704, 1, 1200, 15, 0, 7200, '\x0006643de03bc0fdbcc2517b3a4c9ebe', '2024-06-01 08:00:00 +0200', NULL, NULL, NULL, NULL, '2024-06-01 07:00:00+00', NULL, NULL, NULL, NULL, NULL, '{"source":"Phone"}', NULL, 3600, NULL, NULL),
	('2024-06-01 06:00:00+00', -4265998639672937704, 1, 20, 13, 1, 7200, '\x0006643de03bc0fdbcc2517b3a4c9ebe', '2024-06-01 08:00:00 +0200', NULL, NULL, NULL, NULL, '2024-06-01 07:00:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3600, 's', true),
	('2024-05-31 22:10:00+00', 2920473809825300714, 1, 27000, 14, 2, 7200, '\x0006643de03bc0fdbcc2517b3a4c9ebe', '2024-06-01 00:10:00 +0200', NULL, 'sleep:2024-06-01T01', NULL, NULL, '2024-06-01 06:00:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'hr', NULL),
	('2024-06-01 10:00:00+00', 0, 1, 71, 16, 0, 0, '\x0006643de04f5636ad3d4124f9561de7', '2024-06-01T10:00:00Z', NULL, NULL, NULL, '2024-06-01 10:30:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 90, 17, 1, 0, '\x0006643de04f5636ad3d4124f9561de7', '2024-06-01T10:00:00Z', NULL, NULL, NULL, '2024-06-01 10:30:00+00', '2024-06-01 10:01:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 3092966878715280980, 1, 1200, 18, 2, 0, '\x0006643de04f5636ad3d4124f9561de7', '2024-06-01T10:00:00Z', NULL, NULL, NULL, '2024-06-01 10:30:00+00', '2024-06-01 10:20:00+00', NULL, NULL, NULL, '2024-06-01T10:00:00Z', NULL, '{"sport":"running"}', NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 12, 19, 0, 0, '\x0006643de077bbe90ecbb59f5af78461', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:01:00+00', 0, 3, 61, 20, 0, 0, '\x0006643de077d1b3da5f5e674d9d1eea', '2024-06-01T10:01:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:02:00+00', 0, 3, 62, 20, 1, 0, '\x0006643de077d1b3da5f5e674d9d1eea', '2024-06-01T10:02:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-02 10:05:00+00', 4251712113519366844, 4, 70, 20, 0, 0, '\x0006643de0786f45a297edf735dbb35a', '2024-06-02T10:05:00Z', NULL, 'beat-3', '2027-01-04 12:46:22.032082+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 61, 23, 0, 0, '\x0006643de1b7d1571dcb0e5e5b91f9de', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 69.85322498, 24, 0, 0, '\x0006643de1b7d1571dcb0e5e5b91f9de', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'lb', NULL),
	('2024-06-01 10:01:00+00', 0, 1, 62, 23, 1, 0, '\x0006643de1b7d1571dcb0e5e5b91f9de', '2024-06-01T10:01:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:10:00+00', 0, 2, 70, 23, 0, 0, '\x0006643de1d55185a02ccfcce4df59cb', '2024-06-01T10:10:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:11:00+00', 0, 2, 71, 23, 1, 0, '\x0006643de1d55185a02ccfcce4df59cb', '2024-06-01T10:11:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:20:00+00', 0, 1, 80, 25, 0, 0, '\x0006643de1e91505df2acf43bba27f37', '2024-06-01T10:20:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:21:00+00', 0, 1, 81, 25, 1, 0, '\x0006643de1e91505df2acf43bba27f37', '2024-06-01T10:21:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-03 10:00:00+00', -7929144182542693189, 3, NULL, 26, 0, 0, '\x0006643de204cec3645947d51793f8e0', '2024-06-03T10:00:00Z', NULL, NULL, NULL, NULL, NULL, 10.5, 20.25, NULL, '2024-06-03T10:00:00Z', NULL, '{"altitude":100.0}', NULL, NULL, NULL, NULL),
	('2024-06-03 10:01:00+00', 4280054110203907185, 3, NULL, 26, 1, 0, '\x0006643de204cec3645947d51793f8e0', '2024-06-03T10:01:00Z', NULL, NULL, NULL, NULL, NULL, 10.501, 20.25, NULL, '2024-06-03T10:00:00Z', NULL, '{"altitude":104.0}', NULL, NULL, NULL, NULL),
	('2024-06-03 10:02:00+00', 2589710380938137852, 3, NULL, 26, 2, 0, '\x0006643de204cec3645947d51793f8e0', '2024-06-03T10:02:00Z', NULL, NULL, NULL, NULL, NULL, 10.502, 20.25, NULL, '2024-06-03T10:00:00Z', NULL, '{"altitude":108.0}', NULL, NULL, NULL, NULL),
	('2024-06-03 10:03:00+00', -1108475079002562582, 3, NULL, 26, 3, 0, '\x0006643de204cec3645947d51793f8e0', '2024-06-03T10:03:00Z', NULL, NULL, NULL, NULL, NULL, 10.503, 20.25, NULL, '2024-06-03T10:00:00Z', NULL, '{"altitude":112.0}', NULL, NULL, NULL, NULL),
	('2024-06-03 10:00:00+00', -2379773078776388766, 3, 180, 27, 4, 0, '\x0006643de204cec3645947d51793f8e0', '2024-06-03T10:00:00Z', NULL, NULL, NULL, NULL, '2024-06-03 10:03:00+00', NULL, NULL, NULL, '2024-06-03T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-03 05:00:00+00', 3813240879748848666, 1, 3600, 22, 0, 7200, '\x0006643de222b3149e3de53333f80bbc', '2024-06-03T07:00:00+02:00', 'Europe/Berlin', 'swim#20240603T050000', '2027-01-04 12:46:40.140843+00', '1971-02-04 17:44:52.8+00', '2024-06-03 06:00:00+00', NULL, NULL, NULL, NULL, NULL, '{"summary":"Swim"}', NULL, NULL, NULL, NULL),
	('2024-06-10 05:00:00+00', 3278067918801567, 1, 3600, 22, 1, 7200, '\x0006643de222b3149e3de53333f80bbc', '2024-06-10T07:00:00+02:00', 'Europe/Berlin', 'swim#20240610T050000', '2027-01-04 12:46:40.140843+00', '1971-02-04 17:44:52.8+00', '2024-06-10 06:00:00+00', NULL, NULL, NULL, NULL, NULL, '{"summary":"Swim"}', NULL, NULL, NULL, NULL),
	('2024-06-01 01:00:00+00', 0, 1, 61, 29, 0, NULL, '\x0006643de2e4db6842eaefc48f7a5690', '2024-06-01 10:00:00', 'Asia/Tokyo', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 01:01:00+00', 0, 1, 62, 29, 1, NULL, '\x0006643de2e4db6842eaefc48f7a5690', '2024-06-01 10:01:00', 'Asia/Tokyo', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 1507020890189248094, 1, 58, 30, 0, 0, '\x0006643de34ff275a6c98f2139c51d9e', '2024-06-01T10:00:00Z', NULL, 'kept', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 2, 80, 31, 0, 0, '\x0006643de38ed7eeca6737ba598573e7', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:01:00+00', 0, 2, 61, 31, 1, 0, '\x0006643de38ed7eeca6737ba598573e7', '2024-06-01T10:01:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 2, 80, 32, 0, 0, '\x0006643de3f22985df6008ac3b635038', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 2, 60, 33, 0, 0, '\x0006643de45e23d4101ecda1e5af8cb4', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 2, 41, 34, 1, 0, '\x0006643de45e23d4101ecda1e5af8cb4', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-09 10:00:00+00', 0, 2, 69, 35, 0, 32400, '\x0006643de4b23b7f7291680cf25e6c96', '2024-06-09T10:00:00+09:00', 'UTC', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 01:00:00+00', 0, 3, 61, 35, 0, 32400, '\x0006643de4b22250dce5690647b6f42a', '2024-06-01T10:00:00+09:00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-05 15:00:00+00', 0, 5, 65, 35, 0, 32400, '\x0006643de4b2338d6e6252a7367be1ec', '2024-06-05T10:00:00+09:00', 'America/Lima', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 3, 60, 36, 0, 0, '\x0006643de5346f3217e9ecc1c0767828', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-03 10:00:00+00', 0, 1, 60, 37, 1, 0, '\x0006643de56610dd912fe27cdd3c15f9', '2024-06-03T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 60, 38, 0, 0, '\x0006643de5ee81bc8619ba13f40dafe2', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:01:00+00', 0, 1, 61, 38, 1, 0, '\x0006643de5ee81bc8619ba13f40dafe2', '2024-06-01T10:01:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 2118327545065043150, 1, NULL, 40, 0, 0, '\x0006643de7fa06d7ea91a0c6456c588d', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, 10.5, 20.25, NULL, 'run-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:01:00+00', 745884565712880011, 1, NULL, 40, 1, 0, '\x0006643de7fa06d7ea91a0c6456c588d', '2024-06-01T10:01:00Z', NULL, NULL, NULL, NULL, NULL, 10.502, 20.25, NULL, 'run-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:02:00+00', -7233052385761290283, 1, NULL, 40, 2, 0, '\x0006643de7fa06d7ea91a0c6456c588d', '2024-06-01T10:02:00Z', NULL, NULL, NULL, NULL, NULL, 10.504, 20.25, NULL, 'run-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:03:00+00', 2430013460223649552, 1, NULL, 40, 3, 0, '\x0006643de7fa06d7ea91a0c6456c588d', '2024-06-01T10:03:00Z', NULL, NULL, NULL, NULL, NULL, 10.506, 20.25, NULL, 'run-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:04:00+00', 5955700238066724545, 1, NULL, 40, 4, 0, '\x0006643de7fa06d7ea91a0c6456c588d', '2024-06-01T10:04:00Z', NULL, NULL, NULL, NULL, NULL, 10.508, 20.25, NULL, 'run-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 2617493495060087964, 1, 60, 39, 5, 0, '\x0006643de7fa06d7ea91a0c6456c588d', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'run-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:02:00+00', 2617493495060087964, 1, 62, 39, 6, 0, '\x0006643de7fa06d7ea91a0c6456c588d', '2024-06-01T10:02:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'run-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:04:00+00', 2617493495060087964, 1, 64, 39, 7, 0, '\x0006643de7fa06d7ea91a0c6456c588d', '2024-06-01T10:04:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'run-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 2617493495060087964, 1, 240, 41, 8, 0, '\x0006643de7fa06d7ea91a0c6456c588d', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, '2024-06-01 10:04:00+00', NULL, NULL, NULL, 'run-1', NULL, '{"sport":"running"}', NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 60, 42, 0, 0, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', -6017750935126274451, 1, 61, 42, 1, 0, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 3320496394828429759, 1, 62, 42, 2, 0, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Armbånd ⌚', NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 2096384017101304158, 1, 63, 42, 3, 0, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'walk-1', NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', -7045268200708980215, 1, 64, 42, 4, 0, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T10:00:00Z', NULL, 'beat "1" é', NULL, '2024-06-01 10:05:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 70.080021165, 45, 5, 0, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"scale":{"tare":0.5}}', NULL, NULL, 'lb', NULL),
	('2024-06-01 14:10:00+00', 0, 1, 27000, 44, 6, NULL, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T23:10:00', 'Asia/Tokyo', NULL, NULL, NULL, '2024-06-02 10:00:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', -6342068682439603112, 1, NULL, 43, 7, 0, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, 10.5, -20.000125, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:01:00+00', -6399222608256774315, 1, NULL, 43, 8, 0, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T10:01:00Z', NULL, NULL, NULL, NULL, NULL, 1e-07, 20, 3, 'walk-1', 'phone', NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:09:00+00', 5882474123466650568, 1, 60, 42, 9, 0, '\x0006643de85d8ae773154ad602d6d846', '2024-06-01T10:09:00Z', NULL, 'gone', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('2024-06-01 10:00:00+00', 0, 1, 60, 46, 0, 0, '\x0006643de85d99d30f367991877e43d2', '2024-06-01T10:00:00Z', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);


--
-- Data for Name: observation_2027_01; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.observation_2027_01 VALUES
	('2027-01-04 12:46:22.040608+00', 4696282208816707891, 4, NULL, 21, 0, NULL, '\x0006643de0788220c595afa3dc8e4e77', '', NULL, 'beat-4', '2027-01-04 12:46:22.032082+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, NULL, NULL, NULL),
	('2027-01-04 12:46:50.457793+00', -4012904962651357893, 2, NULL, 28, 0, NULL, '\x0006643de22a1ec1e16f0913df6f3581', '', NULL, 'swim#20240617T050000', '2027-01-04 12:46:40.140843+00', '1971-02-04 17:44:52.8+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, NULL, NULL, NULL);


--
-- Data for Name: partition; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.partition VALUES
	('2024-01-01 00:00:00+00', '2025-01-01 00:00:00+00', 'observation_2024'),
	('2011-01-01 00:00:00+00', '2012-01-01 00:00:00+00', 'observation_2011'),
	('2027-01-01 00:00:00+00', '2027-02-01 00:00:00+00', 'observation_2027_01');


--
-- Data for Name: probe; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.probe OVERRIDING SYSTEM VALUE VALUES
	(1, 'dan.ring', '2027-01-04 12:47:53.705454+00', 'ok', 200, NULL, NULL, true);


--
-- Data for Name: rate_budget; Type: TABLE DATA; Schema: arrivals; Owner: -
--



--
-- Data for Name: route; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.route OVERRIDING SYSTEM VALUE VALUES
	(1, 'alert', 'flo', 'JSON (json://…)', 'gAAAAABrO5UELYe2dHAvFwNGglLpL_rIV_bQ-B54pFaJnwtcQIrs3K1kWhwYm22yEFPyZ4X6DwbjWgZx_MDWCyKGIcXdH1yGbE8mWglAl4whzHuiFNHH6OMS9ezZdZOuo-9J7KrpxMe8', NULL),
	(2, 'ping', NULL, 'http://127.0.0.1/…', 'gAAAAABrO5UG-CUqRAI0ObaQsOJlGAju_jg9IA4rXjsp_oqjZmbvcKiMvxBVGnQsTwaK3fuVRx1XzEqvdkVaRm47Mkcwsg2DiE8otv9a3gDCh669uUAwdWc=', NULL);


--
-- Data for Name: run; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.run OVERRIDING SYSTEM VALUE VALUES
	(1, 'dan.ring', '2027-01-04 12:47:53.288249+00', '2027-01-04 12:47:53.705454+00', 'ok', 1, 2, 0, 2, 0, 0);


--
-- Data for Name: series; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.series OVERRIDING SYSTEM VALUE VALUES
	(26, 25, 'location', 1717408980000000, 1717408980000000, '2027-01-04 12:46:48.012483+00', '2024-06-03 10:03:00+00', NULL),
	(1, 1, 'heart_rate', 1717236120000000, 1717236120000000, '2027-01-04 12:46:05.841757+00', '2024-06-01 10:02:00+00', NULL),
	(22, 29, 'calendar_event', 1718600400000000, 1717995600000000, '2027-01-04 12:46:40.140843+00', '2024-06-10 06:00:00+00', '2027-01-04 12:46:40.140843+00'),
	(3, 5, 'heart_rate', 1717236420000000, 1717236420000000, '2027-01-04 12:46:08.041757+00', '2024-06-01 10:07:00+00', NULL),
	(5, 7, 'location', 1717236060000000, 1717236060000000, '2027-01-04 12:46:10.642008+00', '2024-06-01 10:01:00+00', NULL),
	(4, 7, 'heart_rate', 1717236000000000, 1717236000000000, '2027-01-04 12:46:10.642008+00', '2024-06-01 10:00:00+00', NULL),
	(6, 7, 'sleep', 1717251000000000, 1717251000000000, '2027-01-04 12:46:10.642008+00', '2024-06-02 10:00:00+00', NULL),
	(7, 7, 'weight', 1717236000000000, 1717236000000000, '2027-01-04 12:46:10.642008+00', '2024-06-01 10:00:00+00', NULL),
	(8, 9, 'heart_rate', 1717236000000000, 1717236000000000, '2027-01-04 12:46:12.6026+00', '2024-06-01 10:00:00+00', NULL),
	(9, 11, 'location', 1717236000000000, 1717236000000000, '2027-01-04 12:46:13.931847+00', '2024-06-01 10:00:00+00', NULL),
	(10, 13, 'location', 1717236000000000, 1717236000000000, '2027-01-04 12:46:15.495102+00', '2024-06-01 10:00:00+00', NULL),
	(11, 13, 'trip', 1717236000000000, 1717236000000000, '2027-01-04 12:46:15.495102+00', '2024-06-01 10:09:00+00', NULL),
	(12, 15, 'location', 1717236000000000, 1717236000000000, '2027-01-04 12:46:16.951546+00', '2024-06-01 10:00:00+00', NULL),
	(14, 17, 'sleep', 1717193400000000, 1717193400000000, '2027-01-04 12:46:18.059005+00', '2024-06-01 06:00:00+00', NULL),
	(13, 17, 'handwashing', 1717221600000000, 1717221600000000, '2027-01-04 12:46:18.059005+00', '2024-06-01 07:00:00+00', NULL),
	(15, 17, 'steps', 1717221600000000, 1717221600000000, '2027-01-04 12:46:18.059005+00', '2024-06-01 07:00:00+00', NULL),
	(16, 19, 'heart_rate', 1717236000000000, 1717236000000000, '2027-01-04 12:46:19.34239+00', '2024-06-01 10:00:00+00', NULL),
	(17, 19, 'steps', 1717236000000000, 1717236000000000, '2027-01-04 12:46:19.34239+00', '2024-06-01 10:01:00+00', NULL),
	(18, 19, 'workout', 1717236000000000, 1717236000000000, '2027-01-04 12:46:19.34239+00', '2024-06-01 10:20:00+00', NULL),
	(19, 21, 'steps', 1717236000000000, 1717236000000000, '2027-01-04 12:46:21.989865+00', '2024-06-01 10:00:00+00', NULL),
	(21, 21, '', 1799066782040608, NULL, NULL, NULL, NULL),
	(20, 21, 'heart_rate', 1717322700000000, 1717322700000000, '2027-01-04 12:46:22.035781+00', '2024-06-02 10:05:00+00', NULL),
	(24, 25, 'weight', 1717236000000000, 1717236000000000, '2027-01-04 12:46:42.966871+00', '2024-06-01 10:00:00+00', NULL),
	(23, 25, 'heart_rate', 1717236660000000, 1717236660000000, '2027-01-04 12:46:44.900229+00', '2024-06-01 10:11:00+00', NULL),
	(25, 27, 'heart_rate', 1717237260000000, 1717237260000000, '2027-01-04 12:46:46.195461+00', '2024-06-01 10:21:00+00', NULL),
	(27, 25, 'workout', 1717408800000000, 1717408800000000, '2027-01-04 12:46:48.012483+00', '2024-06-03 10:03:00+00', NULL),
	(28, 29, '', 1799066810457793, NULL, NULL, NULL, NULL),
	(44, 73, 'sleep', 1717251000000000, 1717251000000000, '2027-01-04 12:48:34.491111+00', '2024-06-02 10:00:00+00', NULL),
	(42, 73, 'heart_rate', 1717236540000000, 1717236540000000, '2027-01-04 12:48:34.491111+00', '2024-06-01 10:09:00+00', NULL),
	(29, 35, 'heart_rate', 1717203660000000, 1717203660000000, '2027-01-04 12:47:02.695784+00', '2024-06-01 01:01:00+00', NULL),
	(30, 39, 'heart_rate', 1717236000000000, 1717236000000000, '2027-01-04 12:47:09.714037+00', '2024-06-01 10:00:00+00', NULL),
	(43, 73, 'location', 1717236060000000, 1717236060000000, '2027-01-04 12:48:34.491111+00', '2024-06-01 10:01:00+00', NULL),
	(45, 73, 'weight', 1717236000000000, 1717236000000000, '2027-01-04 12:48:34.491111+00', '2024-06-01 10:00:00+00', NULL),
	(31, 41, 'heart_rate', 1717236060000000, 1717236060000000, '2027-01-04 12:47:13.836014+00', '2024-06-01 10:01:00+00', NULL),
	(32, 45, 'heart_rate', 1717236060000000, 1717236000000000, '2027-01-04 12:47:20.344965+00', '2024-06-01 10:00:00+00', NULL),
	(33, 49, 'heart_rate', 1717236000000000, 1717236000000000, '2027-01-04 12:47:27.421396+00', '2024-06-01 10:00:00+00', NULL),
	(34, 49, 'grip', 1717236000000000, 1717236000000000, '2027-01-04 12:47:27.421396+00', '2024-06-01 10:00:00+00', NULL),
	(35, 51, 'heart_rate', 1717927200000000, 1717927200000000, '2027-01-04 12:47:32.932479+00', '2024-06-09 10:00:00+00', NULL),
	(36, 53, 'heart_rate', 1717236060000000, 1717236000000000, '2027-01-04 12:47:41.465394+00', '2024-06-01 10:00:00+00', NULL),
	(37, 55, 'heart_rate', 1717408800000000, 1717408800000000, '2027-01-04 12:47:44.718045+00', '2024-06-03 10:00:00+00', NULL),
	(38, 61, 'heart_rate', 1717236060000000, 1717236060000000, '2027-01-04 12:47:53.659836+00', '2024-06-01 10:01:00+00', NULL),
	(39, 67, 'heart_rate', 1717236240000000, 1717236240000000, '2027-01-04 12:48:27.969239+00', '2024-06-01 10:04:00+00', NULL),
	(40, 67, 'location', 1717236240000000, 1717236240000000, '2027-01-04 12:48:27.969239+00', '2024-06-01 10:04:00+00', NULL),
	(41, 67, 'workout', 1717236000000000, 1717236000000000, '2027-01-04 12:48:27.969239+00', '2024-06-01 10:04:00+00', NULL),
	(46, 77, 'heart_rate', 1717236000000000, 1717236000000000, '2027-01-04 12:48:34.494931+00', '2024-06-01 10:00:00+00', NULL);


--
-- Data for Name: snapshot; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.snapshot OVERRIDING SYSTEM VALUE VALUES
	(1, 'nights.csv', 'first', true, 'parser_stuck', 'It holds 3 records. The export has newer records than the feed, so our ingestion is stuck.', '{"type": "manifest.1", "files": ["/tmp/arrivals-9dt4r31h/archives/nights.csv"], "sha256": "72ecd58e7b04f0fdb5622090a31887fec68c8f647162a356577fd3a65cdc6e3f", "id_column": "id", "byte_count": 155, "time_column": "date", "assumed_zone": "Europe/Berlin", "record_count": 3, "downloaded_at": "2027-01-04T12:47:59.656933Z", "distinct_count": 3, "identity_digest": "356a856c7703d60b471a0b41f8aab509", "canonical_digest": "cc6c05a47aaf78ca0f048261463d6e87", "export_generated_at": "2024-06-04T00:00:00Z", "max_event_timestamp": "2024-06-03T21:55:00Z"}'),
	(2, 'weights.json', 'first', true, NULL, 'It holds 3 records.', '{"type": "manifest.1", "files": ["/tmp/arrivals-9dt4r31h/archives/weights.json"], "sha256": "e563a124589cf1ad7771860ceb8be20d2d2676e7fe9b3b0991f83c4b14638dcd", "id_column": "id", "byte_count": 366, "time_column": "time", "assumed_zone": null, "record_count": 3, "downloaded_at": "2027-01-04T12:48:01.252555Z", "distinct_count": 3, "identity_digest": "ea527963cc8609c03bf01359bea5c79d", "canonical_digest": "6c21e9f2182965f98dc777e121bcba63", "export_generated_at": "2024-06-04T10:00:00Z", "max_event_timestamp": "2024-06-03T10:00:00Z"}');


--
-- Data for Name: source_record; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.source_record VALUES
	(7, 4, '2024-06-01 10:00:00+00', 'beat "1" é'),
	(17, 14, '2024-05-31 22:10:00+00', 'sleep:2024-06-01T01'),
	(21, 20, '2024-06-02 10:05:00+00', 'beat-3'),
	(21, 21, '2027-01-04 12:46:22.040608+00', 'beat-4'),
	(29, 22, '2024-06-03 05:00:00+00', 'swim#20240603T050000'),
	(29, 22, '2024-06-10 05:00:00+00', 'swim#20240610T050000'),
	(29, 28, '2027-01-04 12:46:50.457793+00', 'swim#20240617T050000'),
	(39, 30, '2024-06-01 10:00:00+00', 'kept'),
	(73, 42, '2024-06-01 10:00:00+00', 'beat "1" é'),
	(73, 42, '2024-06-01 10:09:00+00', 'gone');


--
-- Data for Name: workout; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.workout VALUES
	('ana', 'walk-1', 'ana.native', '2024-06-01 10:00:00+00', NULL, '{"started_at":"2024-06-01T10:00:00Z","last_event_time":"2024-06-01T10:01:00Z","duration":60.0,"sport":null,"ended":false,"distance":null,"pace":null,"elevation_gain":null,"climb_per_km":null,"normalised_pace":null,"average_heart_rate":63.0,"max_heart_rate":63.0,"heart_rate_drift":null,"average_cadence":null,"cadence_variance":null,"steps":null,"fatigue":null}', '{"series":{},"route":[[1e-7,20.0]]}'),
	('ana', '2024-06-01T10:00:00Z', 'ana.health-connect', '2024-06-01 10:00:00+00', NULL, '{"started_at":"2024-06-01T10:00:00Z","last_event_time":"2024-06-01T10:20:00Z","duration":1200.0,"sport":"running","ended":true,"distance":null,"pace":null,"elevation_gain":null,"climb_per_km":null,"normalised_pace":null,"average_heart_rate":null,"max_heart_rate":null,"heart_rate_drift":null,"average_cadence":null,"cadence_variance":null,"steps":null,"fatigue":null}', '{"series":{},"route":[]}'),
	('ben', '2024-06-03T10:00:00Z', 'ben.files', '2024-06-03 10:00:00+00', NULL, '{"started_at":"2024-06-03T10:00:00Z","last_event_time":"2024-06-03T10:03:00Z","duration":180.0,"sport":null,"ended":true,"distance":333.5852407006133,"pace":539.5922182346992,"elevation_gain":12.0,"climb_per_km":35.97281454897994,"normalised_pace":445.603650108826,"average_heart_rate":null,"max_heart_rate":null,"heart_rate_drift":null,"average_cadence":null,"cadence_variance":null,"steps":null,"fatigue":null}', '{"series":{"elevation":[[0.0,100.0],[60.0,104.0],[120.0,108.0],[180.0,112.0]]},"route":[[10.5,20.25],[10.501,20.25],[10.502,20.25],[10.503,20.25]]}'),
	('ana', 'run-1', 'ana.run', '2024-06-01 10:00:00+00', NULL, '{"started_at":"2024-06-01T10:00:00Z","last_event_time":"2024-06-01T10:04:00Z","duration":240.0,"sport":"running","ended":true,"distance":889.5606418680665,"pace":269.79610911742105,"elevation_gain":null,"climb_per_km":null,"normalised_pace":null,"average_heart_rate":61.0,"max_heart_rate":64.0,"heart_rate_drift":null,"average_cadence":null,"cadence_variance":null,"steps":null,"fatigue":null}', '{"series":{"heart_rate":[[0.0,60.0],[120.0,62.0],[240.0,64.0]],"pace":[[120.0,269.79610911742105],[240.0,269.79610911742105]]},"route":[[10.5,20.25],[10.502,20.25],[10.504,20.25],[10.506,20.25],[10.508,20.25]]}'),
	('wes', 'walk-1', 'wes.watch', '2024-06-01 10:00:00+00', NULL, '{"started_at":"2024-06-01T10:00:00Z","last_event_time":"2024-06-01T10:01:00Z","duration":60.0,"sport":null,"ended":false,"distance":null,"pace":null,"elevation_gain":null,"climb_per_km":null,"normalised_pace":null,"average_heart_rate":63.0,"max_heart_rate":63.0,"heart_rate_drift":null,"average_cadence":null,"cadence_variance":null,"steps":null,"fatigue":null}', '{"series":{},"route":[[1e-7,20.0]]}');


--
-- Data for Name: workout_part; Type: TABLE DATA; Schema: arrivals; Owner: -
--

INSERT INTO arrivals.workout_part VALUES
	(7, 'walk-1', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00', 1, 1, 1, '2027-01-04 12:46:12.164983+00'),
	(19, '2024-06-01T10:00:00Z', '2024-06-01 10:00:00+00', '2024-06-01 10:00:00+00', 1, 1, 1, '2027-01-04 12:46:19.714458+00'),
	(25, '2024-06-03T10:00:00Z', '2024-06-03 10:00:00+00', '2024-06-03 10:03:00+00', 3, 1, 1, '2027-01-04 12:46:48.320766+00'),
	(67, 'run-1', '2024-06-01 10:00:00+00', '2024-06-01 10:04:00+00', 1, 1, 1, '2027-01-04 12:48:29.565391+00'),
	(73, 'walk-1', '2024-06-01 10:00:00+00', '2024-06-01 10:01:00+00', 1, 1, 1, '2027-01-04 12:48:35.593244+00');


--
-- Name: alert_id_seq; Type: SEQUENCE SET; Schema: arrivals; Owner: -
--

SELECT pg_catalog.setval('arrivals.alert_id_seq', 1, true);


--
-- Name: feed_id_seq; Type: SEQUENCE SET; Schema: arrivals; Owner: -
--

SELECT pg_catalog.setval('arrivals.feed_id_seq', 81, true);


--
-- Name: incident_id_seq; Type: SEQUENCE SET; Schema: arrivals; Owner: -
--

SELECT pg_catalog.setval('arrivals.incident_id_seq', 1, true);


--
-- Name: probe_id_seq; Type: SEQUENCE SET; Schema: arrivals; Owner: -
--

SELECT pg_catalog.setval('arrivals.probe_id_seq', 1, true);


--
-- Name: route_id_seq; Type: SEQUENCE SET; Schema: arrivals; Owner: -
--

SELECT pg_catalog.setval('arrivals.route_id_seq', 2, true);


--
-- Name: run_id_seq; Type: SEQUENCE SET; Schema: arrivals; Owner: -
--

SELECT pg_catalog.setval('arrivals.run_id_seq', 1, true);


--
-- Name: series_id_seq; Type: SEQUENCE SET; Schema: arrivals; Owner: -
--

SELECT pg_catalog.setval('arrivals.series_id_seq', 46, true);


--
-- Name: snapshot_id_seq; Type: SEQUENCE SET; Schema: arrivals; Owner: -
--

SELECT pg_catalog.setval('arrivals.snapshot_id_seq', 2, true);


--
-- Name: alert alert_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.alert
    ADD CONSTRAINT alert_pkey PRIMARY KEY (id);


--
-- Name: archive archive_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.archive
    ADD CONSTRAINT archive_pkey PRIMARY KEY (name);


--
-- Name: change change_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.change
    ADD CONSTRAINT change_pkey PRIMARY KEY (feed_id, number);


--
-- Name: connector connector_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.connector
    ADD CONSTRAINT connector_pkey PRIMARY KEY (feed);


--
-- Name: correction correction_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.correction
    ADD CONSTRAINT correction_pkey PRIMARY KEY (id);


--
-- Name: dead_letter dead_letter_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.dead_letter
    ADD CONSTRAINT dead_letter_pkey PRIMARY KEY (id);


--
-- Name: delivery delivery_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.delivery
    ADD CONSTRAINT delivery_pkey PRIMARY KEY (id);


--
-- Name: departure departure_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.departure
    ADD CONSTRAINT departure_pkey PRIMARY KEY (feed_id, workout, variant);


--
-- Name: feed_day feed_day_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.feed_day
    ADD CONSTRAINT feed_day_pkey PRIMARY KEY (feed_id, day);


--
-- Name: feed feed_name_key; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.feed
    ADD CONSTRAINT feed_name_key UNIQUE (name);


--
-- Name: feed feed_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (id);


--
-- Name: incident incident_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.incident
    ADD CONSTRAINT incident_pkey PRIMARY KEY (id);


--
-- Name: job job_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.job
    ADD CONSTRAINT job_pkey PRIMARY KEY (name);


--
-- Name: lease lease_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (name);


--
-- Name: metric metric_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.metric
    ADD CONSTRAINT metric_pkey PRIMARY KEY (name);


--
-- Name: migration migration_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.migration
    ADD CONSTRAINT migration_pkey PRIMARY KEY (number);


--
-- Name: observation observation_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.observation
    ADD CONSTRAINT observation_pkey PRIMARY KEY (series_id, event_time, variant);


--
-- Name: observation_2011 observation_2011_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.observation_2011
    ADD CONSTRAINT observation_2011_pkey PRIMARY KEY (series_id, event_time, variant);


--
-- Name: observation_2024 observation_2024_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.observation_2024
    ADD CONSTRAINT observation_2024_pkey PRIMARY KEY (series_id, event_time, variant);


--
-- Name: observation_2027_01 observation_2027_01_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.observation_2027_01
    ADD CONSTRAINT observation_2027_01_pkey PRIMARY KEY (series_id, event_time, variant);


--
-- Name: partition partition_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.partition
    ADD CONSTRAINT partition_pkey PRIMARY KEY (starts);


--
-- Name: probe probe_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.probe
    ADD CONSTRAINT probe_pkey PRIMARY KEY (id);


--
-- Name: rate_budget rate_budget_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.rate_budget
    ADD CONSTRAINT rate_budget_pkey PRIMARY KEY (name);


--
-- Name: route route_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.route
    ADD CONSTRAINT route_pkey PRIMARY KEY (id);


--
-- Name: run run_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.run
    ADD CONSTRAINT run_pkey PRIMARY KEY (id);


--
-- Name: series series_feed_id_metric_key; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.series
    ADD CONSTRAINT series_feed_id_metric_key UNIQUE (feed_id, metric);


--
-- Name: series series_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.series
    ADD CONSTRAINT series_pkey PRIMARY KEY (id);


--
-- Name: snapshot snapshot_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.snapshot
    ADD CONSTRAINT snapshot_pkey PRIMARY KEY (id);


--
-- Name: source_record source_record_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.source_record
    ADD CONSTRAINT source_record_pkey PRIMARY KEY (feed_id, source_id);


--
-- Name: workout_part workout_part_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.workout_part
    ADD CONSTRAINT workout_part_pkey PRIMARY KEY (feed_id, workout);


--
-- Name: workout workout_pkey; Type: CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.workout
    ADD CONSTRAINT workout_pkey PRIMARY KEY (person, id);


--
-- Name: alert_by_route; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX alert_by_route ON arrivals.alert USING btree (route_id, id);


--
-- Name: dead_letter_by_delivery; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX dead_letter_by_delivery ON arrivals.dead_letter USING btree (feed_id, delivery);


--
-- Name: delivery_by_feed; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX delivery_by_feed ON arrivals.delivery USING btree (feed_id, id);


--
-- Name: incident_by_close; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX incident_by_close ON arrivals.incident USING btree (closed_at) WHERE (feed IS NULL);


--
-- Name: incident_by_feed; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX incident_by_feed ON arrivals.incident USING btree (feed, id);


--
-- Name: incident_open; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE UNIQUE INDEX incident_open ON arrivals.incident USING btree (kind, subject) WHERE (closed_at IS NULL);


--
-- Name: probe_by_feed; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX probe_by_feed ON arrivals.probe USING btree (feed, id);


--
-- Name: run_by_feed; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX run_by_feed ON arrivals.run USING btree (feed, id);


--
-- Name: snapshot_by_archive; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX snapshot_by_archive ON arrivals.snapshot USING btree (archive, id);


--
-- Name: workout_by_start; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX workout_by_start ON arrivals.workout USING btree (started_at);


--
-- Name: workout_live; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX workout_live ON arrivals.workout USING btree (heard_at) WHERE (heard_at IS NOT NULL);


--
-- Name: workout_part_due; Type: INDEX; Schema: arrivals; Owner: -
--

CREATE INDEX workout_part_due ON arrivals.workout_part USING btree (last_event) WHERE (changes > derived);


--
-- Name: observation_2011_pkey; Type: INDEX ATTACH; Schema: arrivals; Owner: -
--

ALTER INDEX arrivals.observation_pkey ATTACH PARTITION arrivals.observation_2011_pkey;


--
-- Name: observation_2024_pkey; Type: INDEX ATTACH; Schema: arrivals; Owner: -
--

ALTER INDEX arrivals.observation_pkey ATTACH PARTITION arrivals.observation_2024_pkey;


--
-- Name: observation_2027_01_pkey; Type: INDEX ATTACH; Schema: arrivals; Owner: -
--

ALTER INDEX arrivals.observation_pkey ATTACH PARTITION arrivals.observation_2027_01_pkey;


--
-- Name: alert alert_route_id_fkey; Type: FK CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.alert
    ADD CONSTRAINT alert_route_id_fkey FOREIGN KEY (route_id) REFERENCES arrivals.route(id) ON DELETE CASCADE;


--
-- Name: probe probe_feed_fkey; Type: FK CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.probe
    ADD CONSTRAINT probe_feed_fkey FOREIGN KEY (feed) REFERENCES arrivals.connector(feed) ON DELETE CASCADE;


--
-- Name: run run_feed_fkey; Type: FK CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.run
    ADD CONSTRAINT run_feed_fkey FOREIGN KEY (feed) REFERENCES arrivals.connector(feed) ON DELETE CASCADE;


--
-- Name: snapshot snapshot_archive_fkey; Type: FK CONSTRAINT; Schema: arrivals; Owner: -
--

ALTER TABLE ONLY arrivals.snapshot
    ADD CONSTRAINT snapshot_archive_fkey FOREIGN KEY (archive) REFERENCES arrivals.archive(name) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--


