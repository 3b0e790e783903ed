CREATE OR REPLACE VIEW private.current_reports AS
SELECT r.* REPLACE (coalesce(r.span_id, t.root_span_id) AS span_id)
FROM private.reports r
LEFT JOIN private.traces t ON t.trace_id = r.trace_id
QUALIFY row_number() OVER (
    PARTITION BY r.trace_id, coalesce(r.span_id, t.root_span_id), r.name, r.source, r.author
    ORDER BY r.created_at DESC, r.rowid DESC
) = 1;
