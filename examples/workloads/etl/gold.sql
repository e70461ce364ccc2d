-- Gold is what the tenant's readers see.
CREATE OR REPLACE TABLE IDENTIFIER(:catalog || '.' || :gold || '.revenue') AS
SELECT customer, sum(total) AS revenue
FROM IDENTIFIER(:catalog || '.' || :silver || '.orders')
GROUP BY customer;
