ALTER TABLE private.traces ADD COLUMN experiment_id VARCHAR;

-- For people's labels: `reviewer` or `end_user`.
ALTER TABLE private.reports ADD COLUMN role VARCHAR;

CREATE SEQUENCE private.positions;

-- A row each time that a trace was assembled, scored, labelled or erased, in order of commit.
CREATE TABLE private.journal (
    position BIGINT NOT NULL DEFAULT nextval('private.positions'),
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    change VARCHAR NOT NULL,
    noted_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    -- Only of an erased trace, which has no other row to say it.
    start_time TIMESTAMPTZ
);

INSERT INTO private.journal (trace_key, trace_id, change)
SELECT trace_key, trace_id, 'assembled' FROM private.traces ORDER BY revision;

-- How far each of the journal's readers has come.
CREATE TABLE private.marks (reader VARCHAR NOT NULL, position BIGINT NOT NULL);
