CREATE OR REPLACE VIEW alerts AS
SELECT alert_id, monitor, metric,
    CASE WHEN resolved_at IS NULL THEN 'firing' ELSE 'resolved' END AS state,
    fired_at, resolved_at, concat_ws('; ', statement, slices[1]->>'text') || '.' AS summary,
    resolution,
    json_merge_patch(
        details, json_object('slices', coalesce(slices, []), 'reasons', coalesce(reasons, []))
    ) AS details,
    coalesce(trace_ids, []) AS example_trace_ids
FROM private.alerts
LEFT JOIN private.recoveries USING (alert_id)
LEFT JOIN (
    SELECT alert_id, list(slice ORDER BY position) AS slices
    FROM (SELECT DISTINCT alert_id, position, slice FROM private.alert_slices)
    GROUP BY alert_id
) USING (alert_id)
LEFT JOIN (
    SELECT alert_id, list(trace_id ORDER BY position) AS trace_ids,
        list({'reason': reason, 'traces': traces, 'trace_id': trace_id} ORDER BY position)
            FILTER (reason IS NOT NULL) AS reasons
    FROM private.alert_examples
    GROUP BY alert_id
) USING (alert_id);
