ALTER TABLE private.scores ADD COLUMN fault VARCHAR;
ALTER TABLE private.scores ADD COLUMN subject VARCHAR;
ALTER TABLE private.scores ADD COLUMN uncertain BOOLEAN DEFAULT false;

-- Only a result that another spanscore forwarded has these.
ALTER TABLE private.reports ADD COLUMN fault VARCHAR;
ALTER TABLE private.reports ADD COLUMN subject VARCHAR;
ALTER TABLE private.reports ADD COLUMN uncertain BOOLEAN DEFAULT false;

-- Of a turn in a session: short hashes of its questions and its answer. See traces/turns.py.
ALTER TABLE private.traces ADD COLUMN question_keys VARCHAR;
ALTER TABLE private.traces ADD COLUMN answer_key VARCHAR;

UPDATE private.traces
SET question_keys = coalesce(left(question_key, 8), ''), answer_key = left(md5(nullif(output, '')), 8)
WHERE session_id IS NOT NULL AND experiment_id IS NULL AND listed
    AND (question_key IS NOT NULL OR output <> '');

-- Of a score that reads the session's next turn: that turn's key, or why there was none.
ALTER TABLE private.scores ADD COLUMN next_turn VARCHAR;

-- Where a turn was deleted from a session. The row goes with the trace before it.
CREATE TABLE private.deleted_turns (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    deleted_key UBIGINT NOT NULL,
    start_ns UBIGINT,
    first_seq BIGINT
);

-- The back end rejected part of a request that held the trace, and did not say which part.
ALTER TABLE private.forwarded ADD COLUMN partly_taken BOOLEAN DEFAULT false;

-- The lake's path as it was configured, and the last version that this collector saw.
ALTER TABLE private.lake ADD COLUMN address VARCHAR;
ALTER TABLE private.lake ADD COLUMN version BIGINT;

-- Seconds since 1970 by the collector's clock; of a trace, when its last span came. NULL if imported.
ALTER TABLE private.spans ADD COLUMN arrived_at DOUBLE;
ALTER TABLE private.logs ADD COLUMN arrived_at DOUBLE;
ALTER TABLE private.traces ADD COLUMN arrived_at DOUBLE;

-- The sender's attributes may hold `eval.*` keys. NULL if that is not known.
ALTER TABLE private.spans ADD COLUMN has_scores BOOLEAN;

-- Its root has not come, and it may still be running.
ALTER TABLE private.traces ADD COLUMN is_open BOOLEAN;

UPDATE private.traces
SET start_time = now(), start_ns = epoch_ns(now()),
    end_ns = epoch_ns(now()) + least(greatest(end_ns, start_ns) - start_ns, 86400000000000)
WHERE start_time > now() + INTERVAL 1 DAY;

-- So that ground truth can be listed before any trace has asked its question.
ALTER TABLE private.expectations ADD COLUMN question VARCHAR;
ALTER TABLE private.expectations ADD COLUMN messages JSON;

-- A labelled or queued trace's verdicts from before its ground truth was posted or changed.
CREATE TABLE private.reviewed_scores (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    version VARCHAR,
    status VARCHAR,
    score DOUBLE,
    passed BOOLEAN,
    label VARCHAR,
    explanation VARCHAR,
    with_reference BOOLEAN
);

-- A collector fills these in for older traces. See storage/scoring/older_traces.py.
ALTER TABLE private.traces ADD COLUMN user_id VARCHAR;
ALTER TABLE private.traces ADD COLUMN service_version VARCHAR;
ALTER TABLE private.traces ADD COLUMN environment VARCHAR;
ALTER TABLE private.traces ADD COLUMN models JSON;
ALTER TABLE private.traces ADD COLUMN tool_errors INTEGER;
ALTER TABLE private.traces ADD COLUMN expected_answer VARCHAR;
ALTER TABLE private.traces ADD COLUMN expected_tool_calls JSON;
ALTER TABLE private.traces ADD COLUMN expected_documents JSON;
ALTER TABLE private.tool_calls ADD COLUMN duration_ms DOUBLE;

-- Each call to a model once, and any other span that has a share of its trace's cost.
CREATE TABLE private.model_calls (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR NOT NULL,
    model VARCHAR,
    tokens BIGINT,
    cost DOUBLE
);

-- The key of the monitor whose alert is about the same fault, and speaks for this one's.
ALTER TABLE private.monitor_states ADD COLUMN leader VARCHAR;

-- See `PendingRow` in storage/rows.py.
ALTER TABLE private.pending ADD COLUMN stage VARCHAR;

-- The one step that is to be labelled, if not the whole trace.
ALTER TABLE private.queue_items ADD COLUMN span_id VARCHAR;

-- Of each name, the model that was chosen last is in use. See storage/learning.py.
CREATE TABLE private.learned_models (
    name VARCHAR NOT NULL,
    number INTEGER NOT NULL,
    scope VARCHAR NOT NULL,
    revision INTEGER NOT NULL,
    threshold DOUBLE NOT NULL,
    weights BLOB NOT NULL,
    bias DOUBLE NOT NULL,
    report JSON NOT NULL,
    created_at TIMESTAMPTZ NOT NULL,
    chosen_at TIMESTAMPTZ NOT NULL
);

-- Apart from their model, so that they go when their trace is deleted.
CREATE TABLE private.learned_cases (
    name VARCHAR NOT NULL,
    number INTEGER NOT NULL,
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR NOT NULL,
    passed BOOLEAN NOT NULL,
    held_out DOUBLE NOT NULL,
    sketch BLOB NOT NULL
);

-- Turns whose session is to be scored whole once it is quiet. See storage/scoring/sessions.py.
CREATE TABLE private.noted_turns (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    session_id VARCHAR NOT NULL,
    revision BIGINT NOT NULL,
    noted_at DOUBLE NOT NULL
);

-- By a row of `dismissals`, or because its issue is muted. See storage/issues/dismissals.py.
ALTER TABLE private.scores ADD COLUMN dismissed BOOLEAN DEFAULT false;
ALTER TABLE private.reports ADD COLUMN dismissed BOOLEAN DEFAULT false;

-- What a person last said of a score's failure on one span, or with no span, on all the others.
CREATE TABLE private.dismissals (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR,
    name VARCHAR NOT NULL,
    dismissed BOOLEAN NOT NULL
);

-- An issue with no row is open. `through` is the last `seq` that had come when the state was set.
CREATE TABLE private.issue_states (
    issue_id VARCHAR NOT NULL,
    state VARCHAR NOT NULL,
    changed_at TIMESTAMPTZ NOT NULL,
    through BIGINT NOT NULL
);

-- What a judge's failure with no fault means. `created_at` is the result's. See scoring/reasons.py.
CREATE TABLE private.reasons (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR NOT NULL,
    score VARCHAR NOT NULL,
    created_at TIMESTAMPTZ NOT NULL,
    -- The rest are NULL for a reason that is in no group.
    reason_group VARCHAR,
    gist VARCHAR,
    -- The gist's embedding, as signed bytes, and its cosine with the group that it joined.
    vector BLOB,
    closeness DOUBLE
);

-- Each issue that the webhook was told of: as new, or as back after being resolved at some time.
CREATE TABLE private.issue_notices (
    notice_id VARCHAR NOT NULL,
    issue_id VARCHAR NOT NULL,
    resolved_at TIMESTAMPTZ,
    noted_at DOUBLE NOT NULL
);

ALTER TABLE private.experiments ADD COLUMN saved_at TIMESTAMPTZ;

-- See `Row` in comparisons/runs.py.
ALTER TABLE private.experiment_rows ADD COLUMN truth_key VARCHAR;
ALTER TABLE private.experiment_rows ADD COLUMN messages JSON;
ALTER TABLE private.experiment_rows ADD COLUMN turns JSON;
ALTER TABLE private.experiment_rows ADD COLUMN issues JSON;
