-- Bronze keeps every change as it arrived. Nothing can update or delete its rows.
CREATE TABLE IF NOT EXISTS IDENTIFIER(:catalog || '.' || :bronze || '.order_changes') (
  sequence BIGINT, operation STRING, id BIGINT, customer STRING, total INT, loaded_at TIMESTAMP
) TBLPROPERTIES ('delta.appendOnly' = 'true');

-- By sequence number and not by a high-water mark, so that a late change is kept and a repeated one is not.
INSERT INTO IDENTIFIER(:catalog || '.' || :bronze || '.order_changes')
SELECT DISTINCT arrived.sequence, arrived.operation, arrived.id, arrived.customer, arrived.total, current_timestamp()
FROM IDENTIFIER(:catalog || '.' || :raw || '.order_changes') AS arrived
WHERE NOT EXISTS (
  SELECT 1 FROM IDENTIFIER(:catalog || '.' || :bronze || '.order_changes') AS kept
  WHERE kept.sequence = arrived.sequence
);
