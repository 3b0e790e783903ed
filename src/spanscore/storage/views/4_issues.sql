-- Issues are worked out from the current scores and calls, so their counts are never stale.

-- A row for each result that did not pass, dismissed or not. People's labels are left out.
CREATE OR REPLACE VIEW private.failures AS
SELECT f.*, reason_group FROM (
    SELECT trace_key, span_id, name AS score, fault, subject, uncertain, dismissed, source,
        explanation, created_at, false AS is_report, rowid AS row_id
    FROM private.scores WHERE NOT passed
    UNION ALL
    SELECT trace_key, span_id, r.name, fault, subject, uncertain, dismissed, source,
        explanation, created_at, true, arrival
    FROM private.current_reports r JOIN private.traces USING (trace_id)
    WHERE NOT passed AND source <> 'human'
) f LEFT JOIN private.reasons USING (trace_key, span_id, score, created_at);

-- Each failure and tool error of live traffic, with its trace's columns.
CREATE OR REPLACE VIEW private.occurrences AS
SELECT left(md5(concat_ws(
        chr(0), ifnull(service, ''), ifnull(score, ''), ifnull(fault, ''), ifnull(subject, ''),
        reason_group
    )), 12) AS issue_id,
    o.*, t.* EXCLUDE (trace_key)
FROM (
    FROM private.failures
    UNION ALL BY NAME
    SELECT trace_key, span_id, private.kind_of_error(error) AS fault, name AS subject,
        false AS uncertain, false AS dismissed, error AS explanation
    FROM private.tool_calls WHERE error IS NOT NULL
) o JOIN private.traces t USING (trace_key)
WHERE listed AND experiment_id IS NULL;

-- Those that count towards their issue. A muted issue keeps its failures, to show what it hides.
CREATE OR REPLACE MACRO private.with_states(some_occurrences) AS TABLE
SELECT o.*, state, changed_at, NOT dismissed OR state IS NOT DISTINCT FROM 'muted' AS counts,
    -- Neither an import of old traces nor a sender's fast clock brings an issue back.
    state = 'resolved' AND NOT dismissed AND start_time > changed_at AND first_seq > through
        AS is_regression
FROM query_table(some_occurrences) o LEFT JOIN private.issue_states USING (issue_id);

-- The counts are of the rows that are `chosen`, and the rest is of all. Some counts may be 0.
CREATE OR REPLACE MACRO private.issues_of(some_occurrences) AS TABLE
WITH stated AS NOT MATERIALIZED (FROM private.with_states(some_occurrences)), causes AS (
    FROM (
        SELECT issue_id, any_value(service) AS service, any_value(score) AS score,
            any_value(fault) AS fault, any_value(subject) AS subject,
            any_value(reason_group) AS reason_group, any_value(changed_at) AS changed_at,
            if(bool_or(is_regression), 'regressed', ifnull(any_value(state), 'open')) AS state,
            count(DISTINCT if(counts AND chosen, user_id, NULL)) AS users,
            min(if(counts, start_time, NULL)) AS first_seen,
            max(if(counts, start_time, NULL)) AS last_seen,
            arg_min_null(service_version, if(counts, start_time, NULL)) AS first_version,
            min(if(is_regression, start_time, NULL)) AS regressed_at
        FROM stated GROUP BY issue_id
    ) JOIN (
        -- A trace's weight: 3 for a sure failure, 2 for an uncertain one, 1 for a dismissed one.
        SELECT issue_id, count(*) FILTER (weight >= 2) AS traces,
            count(*) FILTER (weight = 2) AS uncertain, count(*) FILTER (weight = 1) AS dismissed
        FROM (
            SELECT issue_id, max(if(chosen, if(counts, if(uncertain, 2, 3), 1), 0)) AS weight
            FROM stated GROUP BY issue_id, trace_key
        ) GROUP BY issue_id
    ) USING (issue_id) LEFT JOIN (
        SELECT reason_group, arg_max(gist, (closeness, gist)) AS gist FROM private.reasons
        GROUP BY reason_group
    ) USING (reason_group)
)
SELECT issue_id, service, score, fault, subject, title, state, traces, users, first_seen,
    last_seen, first_version, uncertain, dismissed, changed_at, regressed_at
FROM private.with_titles(causes);

CREATE OR REPLACE VIEW issues AS
WITH everything AS (SELECT *, true AS chosen FROM private.occurrences)
FROM private.issues_of(everything) WHERE traces > 0;

CREATE OR REPLACE VIEW issue_traces AS
WITH everything AS NOT MATERIALIZED (FROM private.occurrences)
SELECT DISTINCT issue_id, trace_id, span_id FROM private.with_states(everything) WHERE counts;
