-- True for a thumb up, false for a thumb down, and NULL for any other label.
CREATE OR REPLACE MACRO private.thumb(label) AS CASE
    WHEN regexp_full_match(label, '(?i)(thumbs?[ _-]?)?up|👍.?') THEN true
    WHEN regexp_full_match(label, '(?i)(thumbs?[ _-]?)?down|👎.?') THEN false
END;

CREATE OR REPLACE MACRO private.role_by_name(name) AS
if(regexp_matches(name, '(?i)(^|_)thumbs?(_|$)|^(end_)?user_feedback$'), 'end_user', 'reviewer');

-- A missing role is worked out here, since labels also come inside spans and from older files.
-- That guess changes neither `passed` nor `slot`, within which a later label replaces an earlier.
CREATE OR REPLACE VIEW private.reports_with_roles AS
SELECT r.* REPLACE (
    CASE WHEN r.passed IS NULL AND r.role = 'end_user' AND status = 'scored'
        THEN coalesce(private.thumb(label), CASE score WHEN -1 THEN false END)
        ELSE r.passed
    END AS passed,
    CASE WHEN source = 'human' THEN coalesce(r.role, CASE
        WHEN private.thumb(label) IS NOT NULL
            AND (name ILIKE '%feedback%' OR lower(label) NOT IN ('up', 'down'))
        THEN 'end_user' ELSE private.role_by_name(name)
    END) END AS role
), CASE WHEN source = 'human' THEN coalesce(r.role, private.role_by_name(name)) END AS slot,
    rowid AS arrival
FROM private.reports r;

-- With the rows that stand in the place of removed labels.
CREATE OR REPLACE VIEW private.latest_reports AS
SELECT r.* REPLACE (coalesce(r.span_id, t.root_span_id) AS span_id),
    r.span_id IS NULL OR r.span_id = t.root_span_id AS on_root
FROM private.reports_with_roles r
LEFT JOIN private.traces t ON t.trace_id = r.trace_id
QUALIFY row_number() OVER (
    PARTITION BY r.trace_id, coalesce(r.span_id, t.root_span_id), r.name, r.source, r.slot, r.author
    ORDER BY r.created_at DESC, r.arrival DESC
) = 1;

CREATE OR REPLACE VIEW private.current_reports AS
FROM private.latest_reports WHERE status IS DISTINCT FROM 'removed';
