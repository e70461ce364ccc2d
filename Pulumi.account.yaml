# The account stack owns what spans environments: metastores that we create, and buckets that environments share.
config:
  tenancy:databricksAccountId: REPLACE_ME
  tenancy:awsAccountId: REPLACE_ME
  tenancy:region: us-east-1
  tenancy:bucketPrefix: REPLACE_ME
