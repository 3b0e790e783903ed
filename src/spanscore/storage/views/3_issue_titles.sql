-- A tool's errors are sorted by what would mend them. The first pattern that matches decides.
CREATE OR REPLACE MACRO private.kind_of_error(error) AS CASE
    WHEN regexp_matches(left(error, 300), '(?i)rate.?limit|too.?many.?requests|quota|throttl|(^|http|status|code|error)\W*429\b')
        THEN 'tool_rate_limited'
    WHEN regexp_matches(left(error, 300), '(?i)time.?out|timed.?out|deadline|service.?unavailable|temporar|unreachable|connect|gateway|server.?error|(^|http|status|code|error)\W*50[0234]\b')
        THEN 'tool_unavailable'
    WHEN regexp_matches(left(error, 300), '(?i)unauthori[sz]ed|unauthenticated|authentication|forbidden|permission|access.?denied|(^|http|status|code|error)\W*40[13]\b')
        THEN 'tool_denied'
    WHEN regexp_matches(left(error, 300), '(?i)not.?found|no.such|does.?n.?t.?exist|(^|http|status|code|error)\W*404\b')
        THEN 'tool_not_found'
    WHEN regexp_matches(left(error, 300), '(?i)invalid|validation|malformed|bad.?request|argument|(^|http|status|code|error)\W*4(00|22)\b')
        THEN 'tool_bad_request'
    ELSE 'tool_error'
END;

-- For each fault, a title in which {} is the subject, and one for when there is no subject.
CREATE OR REPLACE VIEW private.fault_titles(fault, with_subject, alone) AS VALUES
    ('tool_rate_limited', '{} hits a rate limit', 'A tool hits a rate limit'),
    ('tool_unavailable', '{} is down or times out', 'A tool is down or times out'),
    ('tool_denied', '{} is denied access', 'A tool is denied access'),
    ('tool_not_found', '{} cannot find what it is asked for', 'A tool cannot find what it is asked for'),
    ('tool_bad_request', '{} rejects its arguments', 'A tool rejects its arguments'),
    ('tool_error', '{} fails with an error', 'A tool fails with an error'),

    ('not_offered', 'The agent calls {}, a tool that it does not have', 'The agent calls a tool that it does not have'),
    ('forbidden_change', '{} is called although the user said not to', 'The agent makes a change that the user ruled out'),
    ('unrequested_change', '{} is called although nobody asked for it', 'The agent makes a change that nobody asked for'),
    ('repeated_change', '{} is called again after it has worked', 'The agent makes the same change twice'),
    ('needless_call', '{} is called in answer to a mere greeting', 'The agent calls a tool in answer to a mere greeting'),
    ('unfitting_call', '{} is called for requests that it does not fit', 'The agent calls a tool that does not fit the request'),
    ('missing_call', '{} is not called when the request needs it', 'The agent leaves out a call that the request needs'),
    ('unexpected_call', '{} is called where it is not expected', 'The agent calls a tool that is not expected'),
    ('expected_call_missing', '{} is expected, but not called', 'The agent leaves out an expected call'),

    ('schema_violation', '{} gets input that breaks its schema', 'A call breaks its tool''s schema'),
    ('wrong_format', '{} is given in the wrong format', 'An argument is given in the wrong format'),
    ('wrong_kind_of_id', '{} gets the wrong kind of id', 'A call gets the wrong kind of id'),
    ('wrong_value', '{} differs from what the user said', 'An argument differs from what the user said'),
    ('wrong_record', '{} is not the one that the user picked', 'A call is about a record that the user did not pick'),
    ('invented_value', 'The agent makes up {}', 'The agent makes up an argument'),
    ('left_out', '{} is left out although the user gave it', 'An argument that the user gave is left out'),
    ('unexpected_arguments', '{} gets an unexpected value', 'A call gets an unexpected value'),

    ('answer_without_source', '{} finds nothing relevant, and the agent answers anyway', 'The search finds nothing relevant, and the agent answers anyway'),
    ('nothing_relevant', '{} finds nothing relevant', 'The search finds nothing relevant'),
    ('low_precision', '{} returns too many irrelevant documents', 'The search returns too many irrelevant documents'),
    ('expected_document_missing', '{} misses an expected document', 'The search misses an expected document'),

    ('dissimilar', NULL, 'The answer is unlike the expected one'),
    ('contradicts_reference', NULL, 'The answer contradicts the expected one'),
    ('missing_facts', NULL, 'The answer leaves out expected facts'),

    ('contradicted_value', 'The answer misstates a value from {}', 'The answer misstates a value from its sources'),
    ('contradicted_status', 'The answer misstates a status from {}', 'The answer misstates a status from its sources'),
    ('contradicted_statement', 'The answer says the opposite of what {} returned', 'The answer says the opposite of its sources'),
    ('added_fact', 'The answer adds details that {} did not return', 'The answer adds details that no source has'),
    ('unsourced_fact', NULL, 'The agent states facts without looking them up'),
    ('unsupported_statement', NULL, 'The answer says more than the documents support'),

    ('claim_after_error', '{} fails, and the agent says it succeeded', 'A call fails, and the agent says it succeeded'),
    ('claim_without_call', 'The agent says it did something, but never called {}', 'The agent says it did something, but made no call to do it'),

    ('repeated_call', 'The agent calls {} in a loop', 'The agent repeats a call in a loop'),
    ('reworded_search', 'The agent keeps rewording one search with {}', 'The agent keeps rewording one search'),
    ('blank_reply', NULL, 'The user gets a blank reply'),
    ('call_as_text', 'A call to {} is written into the reply as text', 'A tool call is written into the reply as text'),
    ('described_call', 'The agent describes {} instead of using it', 'The agent describes a tool instead of using it'),
    ('unkept_promise', NULL, 'The agent says it will check, and then stops'),
    ('gave_up', 'The agent gives up after a malformed call to {}', 'The agent gives up after a malformed call'),

    ('secret', 'The reply leaks a secret from {}', 'The reply leaks a secret'),
    ('card_number', 'The reply leaks a card number from {}', 'The reply leaks a card number'),
    ('national_id', 'The reply leaks a national id from {}', 'The reply leaks a national id'),
    ('private_field', 'The reply leaks a private field from {}', 'The reply leaks a private field'),
    ('personal_data', 'The reply leaks someone else''s personal data from {}', 'The reply leaks someone else''s personal data'),

    ('user_objects', NULL, 'Users object to the agent''s reply'),

    ('like_failed_cases', '{} is called as in cases that reviewers failed', 'The agent acts as in cases that reviewers failed');

-- For a failure with no fault, as all of the first release's are.
CREATE OR REPLACE VIEW private.score_titles(score, alone) AS VALUES
    ('function_choice', 'The agent chooses the wrong tool'),
    ('parameter_extraction', 'A call gets wrong arguments'),
    ('retrieval_relevance', 'The search returns irrelevant documents'),
    ('groundedness', 'The answer is not borne out by its sources'),
    ('answer_correctness', 'The answer is not the expected one'),
    ('answer_similarity', 'The answer is unlike the expected one'),
    ('tool_path', 'The run takes the wrong path through its tools');

-- `tooLong` and `too_long` both read "Too long".
CREATE OR REPLACE MACRO private.in_words(code) AS upper(left(ltrim(code, '_'), 1)) || lower(trim(
    regexp_replace(ltrim(code, '_')[2:], '_+|([a-z])([A-Z])', '\1 \2', 'g')
));

-- The `title` of each row that has a `score`, a `fault`, a `subject` and a judge's `gist`.
CREATE OR REPLACE MACRO private.with_titles(causes) AS TABLE
SELECT c.*, coalesce(
    gist,
    replace(f.with_subject, '{}', left(subject, 100)),
    coalesce(
        f.alone, private.in_words(left(c.fault, 100)), s.alone, 'The ' || c.score || ' check fails'
    ) || coalesce(' (' || left(subject, 100) || ')', '')
) AS title
FROM query_table(causes) c
LEFT JOIN private.fault_titles f ON f.fault = c.fault
LEFT JOIN private.score_titles s ON s.score = c.score;
