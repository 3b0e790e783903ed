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
