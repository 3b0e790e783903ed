-- The lake that the journal's mark is about. Another one has had nothing yet.
CREATE TABLE private.lake (id VARCHAR NOT NULL);
