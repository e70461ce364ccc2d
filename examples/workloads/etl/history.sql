-- The same change feed as a Lakeflow pipeline, which keeps every version of each order.
CREATE OR REFRESH STREAMING TABLE order_history;

CREATE FLOW apply_order_changes AS AUTO CDC INTO order_history
FROM STREAM(${catalog}.${bronze}.order_changes)
KEYS (id)
APPLY AS DELETE WHEN operation = 'DELETE'
SEQUENCE BY sequence
COLUMNS * EXCEPT (operation, loaded_at)
STORED AS SCD TYPE 2;
