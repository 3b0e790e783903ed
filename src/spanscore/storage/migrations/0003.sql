-- One row for each offline run, replaced as the run goes on.
CREATE TABLE private.experiments (
    experiment_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    group_name VARCHAR,
    status VARCHAR NOT NULL,
    started_at TIMESTAMPTZ NOT NULL,
    finished_at TIMESTAMPTZ,
    planned_rows BIGINT,
    repeats INTEGER,
    -- Of the data, the evaluators' names and the repeats. Only the same run may be resumed.
    fingerprint VARCHAR,
    -- The names of each evaluator's scores.
    evaluators JSON,
    metadata JSON
);

CREATE TABLE private.experiment_rows (
    experiment_id VARCHAR NOT NULL,
    row_index BIGINT NOT NULL,
    repeat INTEGER NOT NULL,
    row_key VARCHAR NOT NULL,
    trace_id VARCHAR NOT NULL,
    input JSON USING COMPRESSION zstd,
    target JSON USING COMPRESSION zstd,
    output JSON USING COMPRESSION zstd,
    metadata JSON,
    error VARCHAR,
    duration_ms DOUBLE,
    status VARCHAR,
    scores JSON USING COMPRESSION zstd
);
