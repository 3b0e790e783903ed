-- What a batch of traces claims in the lake. A slot is one thing about a trace that has versions:
-- its assembly (with calls, documents and scores), a span, a label, or its erasure. In each slot
-- the highest precedence wins. It comes from the data and never from the time of archiving, so a
-- collector that repeats old work cannot undo newer work.

CREATE TABLE editions AS
SELECT trace_id, t.start_time, first_start, last_end, received_at,
    printf('%d %09d %d %012d', has_root::INTEGER, spans, epoch_us(changed_at), position)
        AS precedence
FROM private.traces t
JOIN (
    SELECT trace_id, bool_or(is_root) AS has_root, count(*) AS spans,
        min(start_time) AS first_start,
        make_timestamptz((max(greatest(start_ns, end_ns)) // 1000)::BIGINT) AS last_end
    FROM private.spans GROUP BY trace_id
) USING (trace_id)
JOIN (
    SELECT trace_id, min(noted_at) AS received_at, max(noted_at) AS changed_at,
        max(position) AS position
    FROM private.journal WHERE change <> 'erased' GROUP BY trace_id
) USING (trace_id);

-- A removed label claims its slot, and has no row.
CREATE TABLE labels AS
SELECT r.* EXCLUDE (slot), false AS with_reference, e.start_time AS trace_start,
    -- What a trace carries is stored anew at each assembly, but is as old as the trace.
    greatest(if(carrier_id = r.trace_id, NULL, created_at), e.received_at) AS received_at,
    json_array(if(on_root, NULL, span_id), name, source, r.slot, author)::VARCHAR AS slot,
    json_array(span_id, name, source, r.slot, author)::VARCHAR AS slot_by_span
FROM private.latest_reports r LEFT JOIN editions e USING (trace_id);

CREATE TABLE claims AS
SELECT getvariable('batch') || dense_rank() OVER (ORDER BY start_time, trace_id, row_slot) AS row_id,
    * EXCLUDE (row_slot)
FROM (
    SELECT 'traces' AS family, start_time::DATE AS day, trace_id, slot, precedence, received_at,
        NULL::VARCHAR AS carrier_id, least(start_time, first_start) AS start_time,
        greatest(start_time, last_end) AS end_time, slot AS row_slot
    FROM editions JOIN (
        SELECT trace_id, '' AS slot FROM editions
        UNION ALL SELECT trace_id, span_id FROM private.spans
    ) USING (trace_id)
    UNION ALL
    -- A label on the root may name it or not, so its row claims both slots, and falls with either.
    SELECT 'labels', coalesce(trace_start, created_at)::DATE, trace_id,
        unnest(list_distinct([slot, slot_by_span])),
        printf('%d %d', epoch_us(created_at), (trace_start IS NOT NULL)::INTEGER), received_at,
        carrier_id, trace_start, trace_start, slot
    FROM labels
    UNION ALL
    SELECT 'erasures', max(noted_at)::DATE, trace_id, 'erased', epoch_us(max(noted_at))::VARCHAR,
        max(noted_at), NULL, arg_max_null(start_time, position), arg_max_null(start_time, position),
        'erased'
    FROM private.journal WHERE change = 'erased' GROUP BY trace_id
);

-- Claims that the lake already holds on the same traces.
CREATE TABLE rivals (
    bundle VARCHAR, row_id VARCHAR, trace_id VARCHAR, slot VARCHAR, precedence VARCHAR,
    received_at TIMESTAMPTZ, carrier_id VARCHAR
);
