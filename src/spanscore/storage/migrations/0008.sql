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
