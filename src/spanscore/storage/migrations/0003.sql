ALTER TABLE private.scores ADD COLUMN fault VARCHAR;
ALTER TABLE private.scores ADD COLUMN subject VARCHAR;
ALTER TABLE private.scores ADD COLUMN uncertain BOOLEAN DEFAULT false;

-- Only a result that another spanscore forwarded has these.
ALTER TABLE private.reports ADD COLUMN fault VARCHAR;
ALTER TABLE private.reports ADD COLUMN subject VARCHAR;
ALTER TABLE private.reports ADD COLUMN uncertain BOOLEAN DEFAULT false;
