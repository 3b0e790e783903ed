-- speed
SELECT 1;
