-- labels
SELECT 1;
