CREATE TABLE IF NOT EXISTS ${catalog}.${schema}.rates (currency STRING NOT NULL, in_euros DECIMAL(18,6));

INSERT INTO ${catalog}.${schema}.rates VALUES ('EUR', 1), ('USD', 0.9);
