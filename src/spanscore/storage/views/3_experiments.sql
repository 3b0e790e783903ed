CREATE OR REPLACE VIEW experiment_rows AS
SELECT experiment_id, row_index, repeat, row_key, trace_id,
    input->>'$' AS input, target->>'$' AS target, output->>'$' AS output,
    metadata, status, error, duration_ms, scores, truth_key, messages, turns, issues
FROM private.experiment_rows;

-- A run that is killed cannot say so. One that is alive saves itself every few seconds.
CREATE OR REPLACE VIEW private.runs AS
SELECT * EXCLUDE (saved_at) REPLACE (
    if(
        status = 'running' AND coalesce(saved_at, started_at) < now() - INTERVAL 20 SECOND,
        'interrupted', status
    ) AS status
)
FROM private.experiments;

CREATE OR REPLACE VIEW experiments AS
SELECT experiment_id, name, group_name, status, started_at, finished_at,
    coalesce(c.stored, 0) AS rows, planned_rows, repeats,
    coalesce(c.passed, 0) AS passed_rows, coalesce(c.failed, 0) AS failed_rows,
    coalesce(a.means, '{}') AS average_scores, metadata
FROM private.runs
LEFT JOIN (
    SELECT experiment_id, count(*) AS stored, count(*) FILTER (status = 'passed') AS passed,
        count(*) FILTER (status = 'failed') AS failed
    FROM private.experiment_rows
    GROUP BY experiment_id
) c USING (experiment_id)
LEFT JOIN (
    SELECT experiment_id, to_json(map_from_entries(list((name, mean) ORDER BY name))) AS means
    FROM (
        SELECT experiment_id, entry.key AS name, avg(entry.value.score) AS mean
        FROM (
            SELECT experiment_id, unnest(map_entries(
                from_json(scores, '"MAP(VARCHAR, STRUCT(score DOUBLE))"')
            )) AS entry
            FROM private.experiment_rows
        )
        GROUP BY experiment_id, entry.key
        HAVING mean IS NOT NULL
    )
    GROUP BY experiment_id
) a USING (experiment_id);
