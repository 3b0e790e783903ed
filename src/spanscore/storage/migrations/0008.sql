-- forwarding
SELECT 1;
