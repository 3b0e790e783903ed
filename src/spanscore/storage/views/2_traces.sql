CREATE OR REPLACE VIEW scores AS
SELECT trace_id, span_id, name, status, score, passed, label, explanation, source,
    NULL::VARCHAR AS author, with_reference, version, created_at,
    metrics, input_tokens, output_tokens, cost, NULL::VARCHAR AS role, fault, subject, uncertain,
    dismissed
FROM private.scores
UNION ALL
SELECT trace_id, span_id, name, status, score, passed, label, explanation, source,
    author, false, NULL, created_at, NULL, NULL, NULL, NULL, role, fault, subject, uncertain,
    dismissed
FROM private.current_reports;

-- A row of `scores` as members of a JSON object. `key` is a comma and a key, up to the field's name.
-- Text is joined, since DuckDB's JSON functions take several times as long. A null deletes the
-- fault that an imported span was exported with.
CREATE OR REPLACE MACRO private.as_members(key, r) AS concat(
    key || 'status":' || to_json(r.status),
    key || 'score":' || to_json(r.score),
    key || 'label":' || to_json(r.label),
    key || 'explanation":' || to_json(r.explanation),
    key || 'fault":' || coalesce(to_json(r.fault), if(r.source = 'human', NULL, 'null')),
    key || 'uncertain":' || if(r.source = 'human', NULL, r.uncertain),
    -- Metric names are plain words, so a quote after a comma opens a key.
    replace(',' || nullif(trim(r.metrics::VARCHAR, '{}'), ''), ',"', key)
);

-- The columns of `spans`, with only the sender's attributes and with no cost.
CREATE OR REPLACE MACRO private.as_sent(some_spans) AS TABLE
SELECT trace_id, span_id, parent_span_id, name, kind, service, session_id, start_time,
    make_timestamptz((end_ns // 1000)::BIGINT) AS end_time,
    (end_ns::HUGEINT - start_ns) / 1e6 AS duration_ms,
    status, status_message, model, input_tokens, output_tokens,
    attributes, resource, events, links, scope, details, start_ns, end_ns, NULL::DOUBLE AS cost
FROM query_table(some_spans);

-- For each span, what its rows of `scores` add to its attributes.
-- Each attribute shows one result. Where people disagree, that is the latest label.
CREATE OR REPLACE MACRO private.patches(some_scores) AS TABLE
SELECT trace_id, span_id, '{' || ltrim(array_to_string(
    [r.members FOR r, i IN results IF results[i + 1].key IS DISTINCT FROM r.key], ''
), ',') || '}' AS patch
FROM (
    SELECT trace_id, span_id, list_sort(list({
        'key': key, 'reviewed': role IS NOT DISTINCT FROM 'reviewer', 'at': created_at,
        'members': private.as_members(key, r)
    })) AS results
    FROM (
        SELECT *, if(source = 'human', ',"annotation.', ',"eval.')
            || (to_json(name)::VARCHAR)[2:-2] || '.' AS key
        FROM query_table(some_scores)
    ) r
    GROUP BY trace_id, span_id
);

CREATE OR REPLACE MACRO private.patched(some_spans, some_patches, some_calls) AS TABLE
SELECT s.* REPLACE (
    CASE WHEN patch IS NULL THEN attributes ELSE json_merge_patch(attributes, patch) END
        AS attributes,
    c.cost AS cost
)
FROM private.as_sent(some_spans) s
LEFT JOIN query_table(some_calls) c ON c.trace_id = s.trace_id AND c.span_id = s.span_id
LEFT JOIN query_table(some_patches) p ON p.trace_id = s.trace_id AND p.span_id = s.span_id;

-- The `spans` view, over some of the stored spans, rows of `scores` and model calls.
CREATE OR REPLACE MACRO private.written_back(some_spans, some_scores, some_calls) AS TABLE
WITH own_patches AS NOT MATERIALIZED (FROM private.patches(some_scores))
FROM private.patched(some_spans, own_patches, some_calls);

CREATE OR REPLACE VIEW spans AS
WITH all_spans AS NOT MATERIALIZED (FROM private.spans),
    all_scores AS NOT MATERIALIZED (FROM main.scores),
    all_calls AS NOT MATERIALIZED (FROM private.model_calls)
FROM private.written_back(all_spans, all_scores, all_calls);

DROP VIEW IF EXISTS private.write_back;
DROP MACRO IF EXISTS private.with_results;

CREATE OR REPLACE VIEW traces AS
SELECT trace_id, service, session_id, start_time,
    (end_ns::HUGEINT - start_ns) / 1e6 AS duration_ms,
    span_count, input, output, input_tokens, output_tokens, cost,
    root_span_id, name, status, complete, error,
    from_json(conventions, '["VARCHAR"]') AS conventions,
    from_json(notes, '["VARCHAR"]') AS notes, experiment_id,
    user_id, service_version, environment, from_json(models, '["VARCHAR"]') AS models, tool_errors,
    expected_answer, expected_tool_calls,
    from_json(expected_documents, '["VARCHAR"]') AS expected_documents
FROM private.traces
WHERE listed;

-- A turn that called no model is free, and any other turn with no cost makes the sum unknown.
CREATE OR REPLACE VIEW conversations AS
SELECT session_id, arg_min(service, start_ns) AS service, arg_min(user_id, start_ns) AS user_id,
    min(start_time) AS start_time, make_timestamptz((max(end_ns) // 1000)::BIGINT) AS end_time,
    count(*) AS turns,
    count(*) FILTER (
        trace_id IN (
            SELECT trace_id FROM scores WHERE NOT passed AND NOT dismissed AND source <> 'human'
        )
    ) AS failed_turns,
    if(bool_or(cost IS NULL AND models IS DISTINCT FROM '[]'), NULL, sum(cost)) AS cost
FROM private.traces
WHERE listed AND session_id IS NOT NULL AND experiment_id IS NULL
GROUP BY session_id;

CREATE OR REPLACE VIEW tool_calls AS
SELECT trace_id, span_id, position, name, arguments,
    from_json(tools_offered, '["VARCHAR"]') AS tools_offered,
    result, expected_name, error, call_id, duration_ms
FROM private.tool_calls;

CREATE OR REPLACE MACRO private.with_verdicts(some_documents, some_scores) AS TABLE
SELECT d.trace_id, d.span_id, rank, document_id, content,
    verdicts[rank].relevance AS relevance, verdicts[rank].relevant AS relevant, retriever_score
FROM query_table(some_documents) d
LEFT JOIN (
    SELECT trace_id, span_id, from_json(
        arg_min(documents, (name <> 'retrieval_relevance', name)),
        '[{"relevance": "DOUBLE", "relevant": "BOOLEAN"}]'
    ) AS verdicts
    FROM query_table(some_scores)
    WHERE documents IS NOT NULL
    GROUP BY trace_id, span_id
) v ON v.trace_id = d.trace_id AND v.span_id = d.span_id;

CREATE OR REPLACE VIEW documents AS
WITH all_documents AS NOT MATERIALIZED (FROM private.documents),
    all_scores AS NOT MATERIALIZED (FROM private.scores)
FROM private.with_verdicts(all_documents, all_scores);

CREATE OR REPLACE VIEW logs AS
SELECT trace_id, span_id, name, service, make_timestamptz((time_ns // 1000)::BIGINT) AS time,
    body, attributes, resource, scope, details
FROM private.logs;

CREATE OR REPLACE VIEW rejections AS
SELECT received_at, signal, service, trace_id, name, reason
FROM private.rejections;
