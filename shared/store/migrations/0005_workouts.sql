-- One feed's share of a workout. Commits raise `changes`, and derive catches `derived` up to it.
CREATE TABLE workout_part (
    feed_id integer NOT NULL,
    workout text NOT NULL,
    first_event timestamptz NOT NULL,
    last_event timestamptz NOT NULL,
    first_change bigint NOT NULL,
    changes bigint NOT NULL DEFAULT 1,
    derived bigint NOT NULL DEFAULT 0,
    derived_at timestamptz,
    PRIMARY KEY (feed_id, workout)
) WITH (fillfactor = 70);
CREATE INDEX workout_part_due ON workout_part (last_event) WHERE changes > derived;

-- Derived, and so never the only copy of anything. `heard_at` is set while it is live.
CREATE TABLE workout (
    person text COLLATE "C" NOT NULL,
    id text NOT NULL,
    feed text NOT NULL,
    started_at timestamptz NOT NULL,
    heard_at timestamptz,
    figures text NOT NULL,
    trace text NOT NULL,
    PRIMARY KEY (person, id)
);
CREATE INDEX workout_by_start ON workout (started_at);
CREATE INDEX workout_live ON workout (heard_at) WHERE heard_at IS NOT NULL;

-- The records that an edit or a deletion took out of a workout. Its stream withdraws these, and
-- says nothing of the feed's others.
CREATE TABLE departure (
    feed_id integer NOT NULL,
    workout text NOT NULL,
    variant bigint NOT NULL,
    PRIMARY KEY (feed_id, workout, variant)
);
