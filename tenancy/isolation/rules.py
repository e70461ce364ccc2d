"""Every rule, once. The docs and the reports are derived from this table, and its IDs never change."""

from enum import Enum

from tenancy.isolation.findings import Finding, Route, Severity
from tenancy.isolation.ownership import Party

_CROSSING = "declare it: Crossing(who, to=..., reason=...)"


class Rule(Enum):
    TWO_TENANTS = (
        "violation",
        "A principal belongs to two tenants",
        f"List it under one of them. If it needs the other too, {_CROSSING}.",
    )
    CROSS_TENANT = (
        "violation",
        "A tenant has access to what is not its own",
        f"Revoke the grant, ownership or membership. If the access is intended, {_CROSSING}.",
    )
    OUTSIDER = (
        "violation",
        "Someone who is in no tenant, and is not trusted, has access to a tenant's data",
        f"Revoke the access, or add the principal to the tenant or the admins. For a visitor, {_CROSSING}.",
    )
    ALL_USERS = (
        "violation",
        "`account users` has access to something that is not shared",
        "Revoke it, and grant to the groups that need it: `account users` contains every tenant.",
    )
    TENANT_ADMIN = (
        "violation",
        "A tenant's principal is an admin, a loader or a manager of something that others use",
        f"Take it out of that role. If it is one of your own staff, take it off the tenant's list and {_CROSSING}.",
    )
    SHARED_WRITE = (
        "violation",
        "A tenant can change what other tenants read",
        f"Take away the write access. If it is one of your own staff, take it off the tenant's list and {_CROSSING}.",
    )
    CROSSING_EXPIRED = (
        "violation",
        "Access outlasts its crossing",
        "Deploy, so that the access is revoked, and revoke any that was given by hand; or extend the Crossing.",
    )
    SUSPENDED_ACCESS = (
        "violation",
        "A suspended or purging tenant still has access",
        "Deploy, so that its groups are emptied, and revoke any access that was given by hand.",
    )
    CATALOG_CONTROL = (
        "violation",
        "A tenant owns or manages its catalog, and so can open it to others",
        "Make the admin group the owner, and revoke MANAGE.",
    )
    STORAGE_PRIVILEGE = (
        "violation",
        "A tenant holds a privilege on an external location or storage credential",
        "Revoke it and give the tenant a volume: access to files bypasses the grants on tables.",
    )
    METASTORE_PRIVILEGE = (
        "violation",
        "A tenant can create catalogs, shares or credentials in a metastore that others use",
        "Revoke the privilege on the metastore.",
    )
    SYSTEM_TABLES = (
        "violation",
        "A tenant can read system tables, which describe every tenant",
        "Revoke the grant, and offer a view that shows the tenant its own rows.",
    )
    ACTS_AS = (
        "violation",
        "A principal can act as, or join, one that has access which it lacks itself",
        "Remove its role on the service principal or group, or its permission on the job or pipeline.",
    )
    INDIRECT_READ = (
        "violation",
        "A view, function, index or external table passes data on to someone who may not read it",
        f"Drop it, or revoke the access to it. If the access is intended, {_CROSSING}.",
    )
    SHARE = (
        "violation",
        "A share gives a tenant's data to a recipient that is not the tenant's",
        "Remove the object from the share, or revoke the recipient.",
    )
    UNAGREED_FLOW = (
        "violation",
        "Central analytics has, or can get, a table or column that no agreement covers",
        "Deploy with --refresh, and drop or revoke what was added by hand. If it is agreed, list it in publishes=.",
    )
    POOL_GRANT = (
        "violation",
        "A grant in a pool reaches past one tenant's schema or rows",
        "Revoke it. Grant USE CATALOG on the pool, and the rest on a tenant's own schema or on each filtered table.",
    )
    POOL_UNFILTERED = (
        "violation",
        "A table in a row pool has no row filter",
        "Declare the table on the RowPool and deploy with --refresh, or move it out of the pool.",
    )
    FILTER_LEAKS = (
        "violation",
        "A pool's row filter shows one tenant's rows to another",
        "Restore the filter: deploy with --refresh, or attach one that tests the key column against the caller.",
    )
    FILTER_UNPROVEN = (
        "unverified",
        "A pool's row filter cannot be shown to be safe",
        "Write it as a test of the key column against the caller's groups or a mapping table.",
    )
    ORPHAN_ROWS = (
        "warning",
        "A pool holds rows of a tenant that does not exist",
        "Add the tenant back with status purging and then remove it, or delete the rows.",
    )
    OPEN_SECURABLE = (
        "violation",
        "A catalog, location or credential is open to every workspace of its metastore",
        "Set its isolation mode to ISOLATED, and bind its own workspace.",
    )
    FOREIGN_BINDING = (
        "violation",
        "A catalog, location or credential is bound to a workspace that is not its own",
        "Remove the binding.",
    )
    CROSS_ENVIRONMENT = (
        "violation",
        "A workspace, service principal or view of one environment reaches another",
        "Remove the binding, grant or reference. Give each environment its own workspace and service principals.",
    )
    FOREIGN_WORKSPACE = (
        "violation",
        "A tenant can enter a workspace that is dedicated to another",
        f"Remove the assignment. If the access is intended, {_CROSSING}.",
    )
    WORKSPACE_OBJECT = (
        "violation",
        "A warehouse, cluster, job or secret scope shows one tenant's work to someone else",
        "Leave tenants CAN_USE on a warehouse and nothing more, or give each its own object.",
    )
    INSTANCE_PROFILE = (
        "violation",
        "An instance profile gives access to storage around Unity Catalog",
        "Remove the instance profile from the workspace, or take the bucket out of its role.",
    )
    WORKSPACE_DEFAULTS = (
        "warning",
        "Tenants that share a workspace have the Hive metastore, the DBFS root or clusters of their own",
        "Disable legacy access and DBFS there, and leave tenants only the SQL entitlement.",
    )
    OWN_WORKSPACE_ADMIN = (
        "warning",
        "A tenant administers its own workspace, and so may be able to act as your admins there",
        "Assign it as USER, or restrict workspace admins (RESTRICT_TOKENS_AND_JOB_RUN_AS).",
    )
    FOREIGN_STORAGE = (
        "violation",
        "Data is stored in a folder that belongs to someone else",
        "Drop the object, and create it in its holder's own storage.",
    )
    ROLE_REACH = (
        "violation",
        "An IAM role reaches a folder, or assumes a role, that is not its own",
        "Limit the role's policies to its own folder, and restore the bucket policy.",
    )
    ROLE_TRUST = (
        "violation",
        "A storage role does not trust exactly Unity Catalog and itself, under its own external ID",
        "Restore the trust policy: deploy with --refresh.",
    )
    BUCKET_OPEN = (
        "violation",
        "A bucket policy does not keep everyone else out of a folder",
        "Deny data access to all but the folder's own roles, by aws:PrincipalArn: deploy with --refresh.",
    )
    PERSON_OWNS_BOUNDARY = (
        "violation",
        "A person owns a catalog, location or credential, or something in a row pool",
        "Make the admin group the owner.",
    )
    PERSON_OWNS_DATA = (
        "warning",
        "A person owns a schema, table, volume or function, and so can grant it onward",
        "Make a group or a service principal the owner.",
    )
    RUNS_AS_PERSON = (
        "warning",
        "A job or pipeline runs as a person",
        "Run it as the tenant's service principal.",
    )
    UNDECLARED = (
        "warning",
        "Something that nobody declared is open, writable by tenants, or attached to their metastore",
        "Declare it, isolate it or remove it.",
    )
    NOT_VERIFIED = (
        "unverified",
        "Something could not be read or understood",
        "Run as a principal that can read it, or correct what the message names, and run again.",
    )

    def __init__(self, severity: Severity, title: str, fix: str) -> None:
        self.severity, self.title, self.fix = severity, title, fix

    @property
    def id(self) -> str:
        return self.name.lower().replace("_", "-")

    def finding(
        self,
        subject: object,
        message: str,
        target: Party | None = None,
        route: Route = (),
        *,
        barrier: str | None = None,
        source: str | None = None,
        source_environment: str | None = None,
    ) -> Finding:
        name, environment = (target.name, target.environment) if target else (None, None)
        ends = source, name, source_environment, environment
        return Finding(self.id, self.severity, message, self.fix, str(subject), route, barrier, *ends)


RULES = {rule.id: rule for rule in Rule}
