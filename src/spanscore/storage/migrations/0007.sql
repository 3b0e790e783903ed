-- lake
SELECT 1;
