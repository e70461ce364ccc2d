-- Silver has each order as its latest change left it.
CREATE TABLE IF NOT EXISTS IDENTIFIER(:catalog || '.' || :silver || '.orders') (
  id BIGINT, customer STRING, total INT, sequence BIGINT
);

MERGE INTO IDENTIFIER(:catalog || '.' || :silver || '.orders') AS orders
USING (
  SELECT * FROM IDENTIFIER(:catalog || '.' || :bronze || '.order_changes')
  QUALIFY row_number() OVER (PARTITION BY id ORDER BY sequence DESC) = 1
) AS latest
ON orders.id = latest.id
WHEN MATCHED AND latest.operation = 'DELETE' THEN DELETE
WHEN MATCHED AND latest.sequence > orders.sequence THEN
  UPDATE SET customer = latest.customer, total = latest.total, sequence = latest.sequence
WHEN NOT MATCHED AND latest.operation <> 'DELETE' THEN
  INSERT (id, customer, total, sequence) VALUES (latest.id, latest.customer, latest.total, latest.sequence);
