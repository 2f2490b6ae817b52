-- `sealed` holds the path or URL and any request headers, since those may be secrets.
CREATE TABLE archive (
    name text PRIMARY KEY,
    shown text NOT NULL,
    sealed text NOT NULL,
    settings text NOT NULL,
    created_at timestamptz NOT NULL,
    audited_at timestamptz,
    advanced_at timestamptz,
    reference bigint
);

CREATE TABLE snapshot (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    archive text NOT NULL REFERENCES archive ON DELETE CASCADE,
    verdict text NOT NULL,
    ok boolean NOT NULL,
    fault text,
    detail text NOT NULL,
    manifest jsonb NOT NULL
);
CREATE INDEX snapshot_by_archive ON snapshot (archive, id);
