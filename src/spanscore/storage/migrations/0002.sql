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

CREATE TABLE private.alerts (
    alert_id VARCHAR NOT NULL,
    monitor VARCHAR NOT NULL,
    metric VARCHAR NOT NULL,
    fired_at TIMESTAMPTZ NOT NULL,
    statement VARCHAR NOT NULL,
    details JSON NOT NULL
);

-- An alert keeps its traces' words apart, so that they go when a trace is deleted.
CREATE TABLE private.alert_examples (
    alert_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    trace_id VARCHAR NOT NULL,
    reason VARCHAR,
    -- How many of the alert's traces have a reason like this one.
    traces BIGINT
);

-- A slice is held by a few of the traces in it, and goes with the last of them.
CREATE TABLE private.alert_slices (
    alert_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    trace_id VARCHAR NOT NULL,
    slice JSON NOT NULL
);

CREATE TABLE private.recoveries (
    alert_id VARCHAR NOT NULL,
    resolved_at TIMESTAMPTZ NOT NULL,
    resolution VARCHAR NOT NULL
);

-- Announcements that a webhook has yet to accept. `webhook` is a hash of its URL.
CREATE TABLE private.outbox (
    alert_id VARCHAR NOT NULL,
    state VARCHAR NOT NULL,
    webhook VARCHAR NOT NULL,
    queued_at DOUBLE NOT NULL
);

-- Each monitor as of the monitors' mark in the journal, with its open alert and who was told of it.
CREATE TABLE private.monitor_states (
    key VARCHAR NOT NULL,
    alert_id VARCHAR,
    told JSON NOT NULL,
    state JSON NOT NULL
);

-- The results that monitors have lately seen, so that none counts twice.
CREATE TABLE private.counted (
    key UBIGINT NOT NULL,
    start_ns UBIGINT NOT NULL,
    outcome VARCHAR NOT NULL,
    billed_tokens BIGINT,
    -- It was tallied, but there were too many for the monitors to be given it.
    left_out BOOLEAN NOT NULL,
    counted_at DOUBLE NOT NULL
);

-- A rule's results for revisions up to `through` come from a backfill, and raise no alert.
CREATE TABLE private.backfills (name VARCHAR NOT NULL, through BIGINT NOT NULL);

-- The answers are labels in `reports`, under the name in `score`.
CREATE TABLE private.queues (
    name VARCHAR NOT NULL,
    score VARCHAR NOT NULL,
    question VARCHAR,
    labels JSON NOT NULL,
    filter JSON NOT NULL,
    -- How many traces matched the filter, and when the latest of them started.
    matched BIGINT NOT NULL,
    through TIMESTAMPTZ NOT NULL,
    -- How many of them the evaluator had passed. NULL if they were drawn without its verdicts.
    passed BIGINT,
    created_at TIMESTAMPTZ DEFAULT now()
);

-- In random order, so that the first few are a random sample too.
CREATE TABLE private.queue_items (
    queue VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    trace_id VARCHAR NOT NULL,
    -- The evaluator's verdict when the trace was drawn.
    passed BOOLEAN
);

-- The distinct pairs of tool expected and tool chosen. '' is no call, and NULL is unknown.
ALTER TABLE private.traces ADD COLUMN tool_choices JSON;

-- A call that was expected and never made is on record only in its score's explanation.
UPDATE private.traces t SET tool_choices = c.pairs
FROM (
    WITH compared AS (
        SELECT trace_id, bool_and(passed) AS passed, flatten(list(regexp_extract_all(
            regexp_extract(explanation, ' Missing: (.*?)\.( |$)', 1), '(?:^|, )([^ ,]+)', 1
        ))) AS missing
        FROM private.scores WHERE name = 'function_choice' AND status = 'scored' AND with_reference
        GROUP BY trace_id
    ), made AS (
        SELECT trace_id, list(DISTINCT [
            coalesce(expected_name, if(missing IS NULL, NULL, '')), name
        ]) AS pairs, list(expected_name) FILTER (expected_name <> name) AS replaced
        FROM private.tool_calls LEFT JOIN compared USING (trace_id) GROUP BY trace_id
    )
    SELECT trace_id, to_json(if(pairs IS NULL AND passed, [['', '']], list_concat(pairs, [
        [tool, ''] FOR tool IN list_distinct(missing) IF tool NOT IN coalesce(replaced, [])
    ]))) AS pairs
    FROM made FULL JOIN compared USING (trace_id)
) c
WHERE t.trace_id = c.trace_id;

-- The lake that the journal's mark is about. Another one has had nothing yet.
CREATE TABLE private.lake (id VARCHAR NOT NULL);

-- What a back end has had of each trace.
CREATE TABLE private.forwarded (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    -- The last `seq` of the spans, and of the log records, that it took.
    spans_through BIGINT,
    logs_through BIGINT,
    -- A digest of each result that it took.
    results JSON,
    refused BOOLEAN
);
