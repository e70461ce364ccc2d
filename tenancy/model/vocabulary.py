"""Facts about the platform that both the planner and `tenancy advise` need. It imports nothing, to keep that quick."""

from typing import Literal

Need = Literal["time_travel", "clone", "sharing", "ai_search", "runtime_below_12_2"]

NEEDS: dict[Need, str] = {
    "time_travel": "time travel",
    "clone": "clones",
    "sharing": "Delta Sharing",
    "ai_search": "AI Search indexes",
    "runtime_below_12_2": "runtimes below 12.2",
}
"""The features that a row filter or column mask rules out."""

PUBLISHED_QUOTAS = {
    "metastores_per_region": 1,
    "workspaces": 10,
    "groups": 5_000,
    "principals": 10_000,
    "catalogs": 1_000,
    "schemas_per_catalog": 10_000,
    "storage_credentials": 1_000,
    "iam_roles": 1_000,
    "buckets": 10_000,
}
