CREATE TABLE private.alerts (
    alert_id VARCHAR NOT NULL,
    monitor VARCHAR NOT NULL,
    metric VARCHAR NOT NULL,
    fired_at TIMESTAMPTZ NOT NULL,
    summary VARCHAR NOT NULL,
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

CREATE TABLE private.recoveries (
    alert_id VARCHAR NOT NULL,
    resolved_at TIMESTAMPTZ NOT NULL,
    resolution VARCHAR NOT NULL
);

-- Announcements that a webhook has yet to accept. `webhook` is a hash of its URL.
CREATE TABLE private.outbox (
    position BIGINT NOT NULL,
    alert_id VARCHAR NOT NULL,
    state VARCHAR NOT NULL,
    webhook VARCHAR NOT NULL
);

-- What each monitor has learnt, as of the journal's mark for the monitors.
CREATE TABLE private.monitor_states (monitor VARCHAR NOT NULL, state JSON NOT NULL);
