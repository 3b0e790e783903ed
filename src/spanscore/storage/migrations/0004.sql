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
