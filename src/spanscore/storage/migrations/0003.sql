-- experiments
SELECT 1;
