ALTER TABLE ${catalog}.${silver}.invoices ADD COLUMN currency STRING;

UPDATE ${catalog}.${silver}.invoices SET currency = 'EUR' WHERE currency IS NULL;

CREATE OR REPLACE VIEW ${catalog}.${gold}.revenue AS
SELECT sum(i.total * r.in_euros) AS euros
FROM ${catalog}.${silver}.invoices AS i
JOIN ${shared}.reference.rates AS r ON r.currency = i.currency;
