-- The distinct pairs of tool expected and tool chosen.
ALTER TABLE private.traces ADD COLUMN tool_choices JSON;

UPDATE private.traces t SET tool_choices = c.pairs
FROM (
    SELECT trace_id, to_json(list(DISTINCT [expected_name, name])) AS pairs
    FROM private.tool_calls GROUP BY trace_id
) c
WHERE t.trace_id = c.trace_id;
