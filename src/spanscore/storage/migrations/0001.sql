CREATE SCHEMA private;

CREATE TABLE private.format (version INTEGER NOT NULL);

CREATE TABLE private.salt AS SELECT uuid() AS value;

-- Spans, logs and expectations are numbered by one `seq`, in order of commit.
CREATE TABLE private.spans (
    seq BIGINT NOT NULL,
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR NOT NULL,
    parent_span_id VARCHAR,
    is_root BOOLEAN,
    name VARCHAR,
    service VARCHAR,
    start_time TIMESTAMPTZ,
    start_ns UBIGINT,
    end_ns UBIGINT,
    status VARCHAR,
    status_message VARCHAR,
    kind VARCHAR,
    session_id VARCHAR,
    model VARCHAR,
    input_tokens BIGINT,
    output_tokens BIGINT,
    size BIGINT,
    attributes JSON USING COMPRESSION zstd,
    events JSON USING COMPRESSION zstd,
    links JSON,
    resource JSON,
    scope JSON,
    details JSON
);

CREATE TABLE private.logs (
    seq BIGINT NOT NULL,
    fingerprint UBIGINT NOT NULL,
    trace_key UBIGINT,
    trace_id VARCHAR,
    span_id VARCHAR,
    name VARCHAR,
    service VARCHAR,
    time_ns UBIGINT,
    size BIGINT,
    body JSON USING COMPRESSION zstd,
    attributes JSON USING COMPRESSION zstd,
    resource JSON,
    scope JSON,
    details JSON
);

CREATE TABLE private.expectations (
    seq BIGINT NOT NULL,
    trace_key UBIGINT,
    trace_id VARCHAR,
    question_key VARCHAR,
    fields JSON
);

CREATE TABLE private.rejections (
    fingerprint UBIGINT NOT NULL,
    signal VARCHAR,
    service VARCHAR,
    trace_id VARCHAR,
    name VARCHAR,
    reason VARCHAR,
    received_at TIMESTAMPTZ DEFAULT now()
);

-- People's labels and senders' own evaluations. The latest of each is the current one.
CREATE TABLE private.reports (
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR,
    name VARCHAR NOT NULL,
    status VARCHAR,
    score DOUBLE,
    passed BOOLEAN,
    label VARCHAR,
    explanation VARCHAR,
    source VARCHAR,
    author VARCHAR,
    carrier_key UBIGINT,
    carrier_id VARCHAR,
    created_at TIMESTAMPTZ DEFAULT now()
);

-- The tables below are derived. A trace's `revision` is the last `seq` that it took into account.
CREATE TABLE private.traces (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    first_seq BIGINT,
    revision BIGINT,
    root_span_id VARCHAR,
    complete BOOLEAN,
    name VARCHAR,
    service VARCHAR,
    start_time TIMESTAMPTZ,
    start_ns UBIGINT,
    end_ns UBIGINT,
    span_count BIGINT,
    status VARCHAR,
    listed BOOLEAN,
    error VARCHAR,
    conventions JSON,
    notes JSON,
    session_id VARCHAR,
    question_key VARCHAR,
    input VARCHAR USING COMPRESSION zstd,
    output VARCHAR USING COMPRESSION zstd,
    input_tokens BIGINT,
    output_tokens BIGINT,
    cost DOUBLE,
    call_count INTEGER
);

CREATE TABLE private.tool_calls (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR,
    position INTEGER,
    name VARCHAR,
    call_id VARCHAR,
    arguments JSON,
    tools_offered JSON,
    result JSON USING COMPRESSION zstd,
    error VARCHAR,
    expected_name VARCHAR
);

CREATE TABLE private.documents (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR,
    rank INTEGER,
    document_id VARCHAR,
    content VARCHAR USING COMPRESSION zstd,
    retriever_score DOUBLE
);

CREATE TABLE private.scores (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    span_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    version VARCHAR,
    status VARCHAR,
    source VARCHAR,
    explanation VARCHAR,
    score DOUBLE,
    passed BOOLEAN,
    label VARCHAR,
    with_reference BOOLEAN,
    metrics JSON,
    documents JSON,
    input_tokens BIGINT,
    output_tokens BIGINT,
    cost DOUBLE,
    created_at TIMESTAMPTZ DEFAULT now()
);

CREATE TABLE private.pending (
    trace_key UBIGINT NOT NULL,
    trace_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    lane INTEGER,
    first_seq BIGINT,
    revision BIGINT,
    parked_at DOUBLE
);

-- Everything up to the highest `seq` here has been assembled.
CREATE TABLE private.progress (seq BIGINT NOT NULL);
