-- The same file serves a tenant with a catalog, a metastore or a schema of its own.
CREATE TABLE IF NOT EXISTS ${catalog}.${silver}.invoices (
    id BIGINT NOT NULL,
    total DECIMAL(18,2)
) COMMENT 'One row per invoice; totals include tax';
