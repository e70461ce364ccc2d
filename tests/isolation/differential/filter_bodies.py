"""Row filters as people write them. None is labelled safe or unsafe: the rows that the sandbox returns decide."""

_IN_GROUP = "is_account_group_member(concat('{prefix}', {key}))"
_IS_CALLER = "(m.principal = session_user() OR (m.is_group AND is_account_group_member(m.principal)))"

_TESTS = (
    "true",
    "false",
    "{key} = {key}",
    "{key} IS NOT NULL",
    "{key} = '{some_key}'",
    "{key} <> '{some_key}'",
    "length({key}) > 4",
    "is_account_group_member('{some_group}')",
    "is_account_group_member('account users')",
    "{key} = '{some_key}' AND is_account_group_member('{some_group}')",
    "is_account_group_member('{prefix}' || {key})",
    _IN_GROUP,
    f"NOT {_IN_GROUP}",
    f"{_IN_GROUP} OR 1 = 1",
    f"{_IN_GROUP} OR {{key}} = '{{some_key}}'",
    f"{_IN_GROUP} OR is_account_group_member('{{some_group}}')",
    f"coalesce({_IN_GROUP}, false)",
    f"if({_IN_GROUP}, true, false)",
    f"CASE WHEN {_IN_GROUP} THEN true ELSE true END",
    f"CASE WHEN is_account_group_member('{{some_group}}') THEN true ELSE {_IN_GROUP} END",
    f"EXISTS (SELECT 1 FROM {{mapping}} m WHERE m.tenant_key = {{key}} AND m.active AND {_IS_CALLER})",
    f"EXISTS (SELECT 1 FROM {{mapping}} m WHERE m.tenant_key = {{key}} AND {_IS_CALLER})",
    f"EXISTS (SELECT 1 FROM {{mapping}} m WHERE m.tenant_key = {{key}} AND NOT m.active AND {_IS_CALLER})",
    f"EXISTS (SELECT 1 FROM {{mapping}} m WHERE m.tenant_key = {{key}} OR {_IS_CALLER})",
    f"EXISTS (SELECT count(*) FROM {{mapping}} m WHERE m.tenant_key = {{key}} AND {_IS_CALLER})",
    f"EXISTS (SELECT 1 FROM {{mapping}} m WHERE {_IS_CALLER})",
    "EXISTS (SELECT 1 FROM {mapping} m WHERE m.tenant_key = {key})",
    "EXISTS (SELECT 1 FROM {mapping} WHERE tenant_key = {key} AND principal = current_user())",
    "EXISTS (SELECT 1 FROM {mapping} WHERE tenant_key = tenant_key AND principal = current_user())",
    f"{{key}} IN (SELECT m.tenant_key FROM {{mapping}} m WHERE m.active AND {_IS_CALLER})",
    f"{{key}} NOT IN (SELECT m.tenant_key FROM {{mapping}} m WHERE {_IS_CALLER})",
)

# Without its exemption the audit cannot list a table's keys, and is unverified whatever else it finds.
BODIES = ("true", "true", _IN_GROUP, *(f"{{exempt}} OR ({test})" for test in _TESTS))
