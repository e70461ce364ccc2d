"""Dynamic providers for what `pulumi_databricks` lacks. Users' state names each class by its import path."""
