"""The queries that the demo shows, as a user would type them."""

SUMMARY = """\
SELECT name, round(avg(score), 2) AS mean, count(score) AS scored,
    count(*) FILTER (NOT passed) AS not_passed, count(score) FILTER (uncertain) AS uncertain,
    count(*) FILTER (status = 'skipped') AS skipped, count(*) FILTER (status = 'failed') AS errors
FROM scores GROUP BY name ORDER BY name"""

MISTAKES = """\
SELECT t.input AS question, s.name AS score, s.explanation
FROM scores s JOIN traces t USING (trace_id)
WHERE NOT s.passed ORDER BY t.start_time, s.name"""

AS_ATTRIBUTES = """\
SELECT name, attributes->>'eval.function_choice.score' AS choice,
    attributes->>'eval.parameter_extraction.score' AS parameters
FROM spans WHERE kind = 'llm' ORDER BY start_time"""
