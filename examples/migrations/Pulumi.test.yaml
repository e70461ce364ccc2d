# Every setting is described in docs/settings.md. The sandbox fills in the placeholders; a real deploy refuses them.
config:
  tenancy:databricksAccountId: REPLACE_ME
  tenancy:awsAccountId: REPLACE_ME   # in quotes; credentials for any other account are refused
  tenancy:region: us-east-1
  tenancy:bucketPrefix: REPLACE_ME   # bucket names are global, so use your company's name
  tenancy:metastoreId: REPLACE_ME    # remove this line to use the one that the account stack creates
