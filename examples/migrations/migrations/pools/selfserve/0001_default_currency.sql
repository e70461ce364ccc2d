-- The program declares the column. A migration fills it.
UPDATE ${catalog}.${gold}.orders SET currency = 'EUR' WHERE currency IS NULL;
