name: tenancy
description: Tenants on Databricks Unity Catalog
runtime:
  name: python
  options:
    virtualenv: .venv
