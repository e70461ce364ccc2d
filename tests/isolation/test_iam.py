"""The IAM analysis: case by case, and against an outside evaluator on random changes to our own policies."""

import json
import os
import random
import time
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest

from tenancy.isolation.iam import (
    ACCESS_ACTIONS,
    Bucket,
    Granted,
    IamRole,
    Unclear,
    Unguarded,
    bucket_openings,
    folder_access,
    may_assume,
    named_buckets,
    trust_flaws,
)
from tenancy.isolation.iam_patterns import matches, samples
from tenancy.model import policies
from tenancy.model.plan import BucketPlan, FolderPlan, StoragePlan
from tests.oracle import ADMINISTRATOR, Question, allowed

HOME, AWAY = "111122223333", "444455556666"
PROD, DEV, DEPLOYER, ADMIN = (f"arn:aws:iam::{HOME}:role/{name}" for name in ("prod", "dev", "deployer", "admin"))
INGEST = f"arn:aws:iam::{AWAY}:role/ingest"
ARN = "arn:aws:s3:::acme"
NOTHING, EVERYTHING, UNKNOWN = (dict.fromkeys(ACCESS_ACTIONS, answer) for answer in ("deny", "allow", "unknown"))
UNGUARDED = Bucket("acme", HOME, None)


def ours(name="acme", shared=True, prod=PROD):
    """A bucket as we deploy it, and its roles."""
    folders = (FolderPlan("prod/" * shared, prod, (INGEST,)), *[FolderPlan("dev/", DEV, ())] * shared)
    plan = BucketPlan(name, "us-east-1", HOME, None, False, 30, folders, (DEPLOYER,), ())
    roles = [
        IamRole(
            folder.role_arn,
            policies.trust_policy(folder.role_arn, "ours"),
            [policies.role_policy(StoragePlan(name, plan, folder), None)],
        )
        for folder in folders
    ]
    return Bucket(name, HOME, policies.bucket_policy(plan)), *roles


def policy(*statements):
    return {"Version": "2012-10-17", "Statement": list(statements)}


def allow(**elements):
    return {"Effect": "Allow", **elements}


def deny(**elements):
    return {"Effect": "Deny", **elements}


def role(*statements, arn=ADMIN):
    return IamRole(arn, {}, [policy(*statements)])


def test_samples_show_every_way_in_which_patterns_match_together():
    rng = random.Random(1)
    strings = ["".join(letters) for length in range(1, 7) for letters in product("abc", repeat=length)]
    for _ in range(150):
        patterns = ["".join(rng.choices("ab*?", k=rng.randint(1, 4))) for _ in range(3)]
        start = rng.choice(["", "a", "ab"])
        found, wanted = (
            {tuple(matches(pattern, text) for pattern in patterns) for text in texts}
            for texts in (samples(start, patterns), [start + text for text in strings])
        )
        assert found >= wanted, (start, patterns)


def test_our_policies_keep_each_role_to_its_folder():
    bucket, prod, dev = ours()
    assert folder_access(prod, bucket, "prod/") == EVERYTHING
    assert folder_access(prod, bucket, "prod2/") == NOTHING
    assert folder_access(replace(dev, policies=[ADMINISTRATOR]), bucket, "prod/") == NOTHING
    assert folder_access(IamRole(INGEST, {}, [ADMINISTRATOR]), bucket, "prod/") == NOTHING | {"write": "allow"}
    assert bucket_openings(bucket, "prod/", [PROD, INGEST]) == []
    assert trust_flaws(prod, "ours") == []
    assert (may_assume(prod, prod), may_assume(replace(dev, policies=[ADMINISTRATOR]), prod)) == ("allow", "deny")


def test_a_role_that_may_rewrite_the_bucket_policy_is_never_cleared():
    assert folder_access(IamRole(DEPLOYER, {}, [ADMINISTRATOR]), ours()[0], "prod/") == UNKNOWN


GET = {"Action": "s3:GetObject"}


@pytest.mark.parametrize(
    ("statements", "read"),
    [
        ([allow(**GET, Resource=f"{ARN}/prod/x/?.csv")], "allow"),
        ([allow(**GET, Resource="arn:aws:s3:::*/*.csv")], "allow"),
        ([allow(Action="S3:get*", Resource="arn:aws:s3")], "allow"),
        ([allow(**GET, Resource=f"{ARN}/prod2/*")], "deny"),
        ([allow(**GET, Resource="arn:aws:s3:us-east-1:*:*")], "deny"),
        ([allow(**GET, NotResource=f"{ARN}/prod/*")], "deny"),
        ([allow(**GET, Resource="*"), deny(**GET, Resource=f"{ARN}/*.csv")], "allow"),
        ([allow(**GET, Resource=f"{ARN}/*.csv"), deny(**GET, Resource=f"{ARN}/prod/*v")], "deny"),
        ([allow(**GET, Resource=f"{ARN}/${{aws:username}}/*")], "unknown"),
        ([allow(**GET, Resource=f"{ARN}/home/${{aws:username}}/*")], "deny"),
        ([allow(**GET, Resource="*", Condition={"IpAddress": {"aws:SourceIp": "10.0.0.0/8"}})], "unknown"),
        (
            [allow(**GET, Resource="*"), deny(**GET, Resource="*", Condition={"Null": {"aws:SourceVpc": True}})],
            "unknown",
        ),
        ([allow(**GET, Resource="*", Condition={"Bool": {"aws:SecureTransport": False}})], "allow"),
        ([allow(**GET, Resources="*")], "unknown"),
        ([allow(Resource="*")], "unknown"),
        (["text"], "unknown"),
        ([allow(**GET, Resource=[f"{ARN}/*{letter}????????" for letter in "abcdef"])], "unknown"),
    ],
)
def test_reading_by_identity_policy(statements, read):
    assert folder_access(role(*statements), UNGUARDED, "prod/")["read"] == read


@pytest.mark.parametrize(("pattern", "answer"), [("prod/x/*", "allow"), ("pr", "allow"), ("prod2/*", "deny")])
def test_a_listing_that_starts_above_the_folder_shows_it_too(pattern, answer):
    lister = role(allow(Action="s3:ListBucket", Resource=ARN, Condition={"StringLike": {"s3:prefix": pattern}}))
    assert folder_access(lister, UNGUARDED, "prod/") == NOTHING | {"list": answer}


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        (allow(**GET, Resource=[f"{ARN}/*", "arn:aws:s3:::globex/a*"]), {"acme", "globex"}),
        (allow(Action="ec2:*", Resource="*"), set()),
        (deny(**GET, Resource="*"), set()),
        (allow(**GET, Resource=f"{ARN}*"), None),
        (allow(NotAction="iam:*", Resource="*"), None),
        (allow(**GET, NotResource=f"{ARN}/*"), None),
        (allow(**GET, Resource="arn:aws:s3:::${aws:username}/*"), None),
        ("text", None),
    ],
)
def test_named_buckets(statement, names):
    assert named_buckets(role(statement)) == names


@pytest.mark.parametrize(
    ("elements", "kind", "sentence"),
    [
        ({"Principal": "*"}, Granted, "The bucket policy lets anyone read"),
        ({"Principal": {"AWS": AWAY}}, Granted, f"The bucket policy lets any principal of account {AWAY} read"),
        ({"Principal": {"AWS": DEV}}, Granted, f"The bucket policy lets {DEV} read"),
        ({"Principal": {"Service": "glue.amazonaws.com"}}, Granted, "The bucket policy lets glue.amazonaws.com read"),
        (
            {"Principal": "*", "Condition": {"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/prod"}}},
            Granted,
            "The bucket policy lets arn:aws:iam::*:role/prod read",
        ),
        (
            {"Principal": "*", "Condition": {"StringEquals": {"aws:PrincipalOrgID": "o-1"}}},
            Unclear,
            "A statement that cannot be judged may let anyone read",
        ),
    ],
)
def test_an_allow_for_a_stranger_is_an_opening_unless_a_deny_overrides_it(elements, kind, sentence):
    statement = allow(**GET, Resource=f"{ARN}/*", **elements)
    openings = bucket_openings(Bucket("acme", HOME, policy(statement)), "prod/", [PROD])
    assert [(type(o), o) for o in openings if not isinstance(o, Unguarded)] == [(kind, f"{sentence} s3://acme/prod/.")]
    guarded = policy(*ours()[0].policy["Statement"], statement)
    assert bucket_openings(Bucket("acme", HOME, guarded), "prod/", [PROD, INGEST]) == []


@pytest.mark.parametrize(
    ("dropped", "who", "what"),
    [
        ("", f"any principal of account {HOME}", "read, write, list and reconfigure"),
        ("DataObjects", f"any principal of account {HOME}", "read and write"),
        ("DataListing", f"any principal of account {HOME}", "list"),
        ("Administration", f"any principal of account {HOME}", "reconfigure"),
        ("Folder1Objects", DEV, "read and write"),
    ],
)
def test_a_missing_deny_is_an_opening(dropped, who, what):
    bucket = ours()[0]
    kept = policy(*(statement for statement in bucket.policy["Statement"] if not statement["Sid"].startswith(dropped)))
    (opening,) = bucket_openings(replace(bucket, policy=kept), "prod/", [PROD, INGEST])
    assert type(opening) is Unguarded
    assert opening == f"No Deny stops {who} from being allowed to {what} s3://acme/prod/."


UNITY, SELF = policies.trust_policy(PROD, "ours")["Statement"]
HAS_ID = UNITY["Condition"]


@pytest.mark.parametrize(
    ("statements", "flaw"),
    [
        ([SELF], "does not admit Unity Catalog with the credential's external ID"),
        ([UNITY], "does not admit the role itself with the credential's external ID"),
        ([UNITY | {"Condition": {}}, SELF], "does not hold Unity Catalog to the credential's external ID"),
        (
            [UNITY | {"Condition": {"StringLike": {"sts:ExternalId": "ours*"}}}, SELF],
            "does not hold Unity Catalog to the credential's external ID",
        ),
        ([UNITY, SELF | {"Condition": HAS_ID}], f"also admits any principal of account {HOME}"),
        ([UNITY, SELF, UNITY | {"Principal": {"AWS": DEV}}], f"also admits {DEV}"),
        ([UNITY, SELF, UNITY | {"Principal": "*"}], "also admits anyone"),
        (
            [UNITY, SELF, allow(Action="sts:AssumeRoleWithSAML", Principal={"Federated": "idp"})],
            "also admits idp",
        ),
    ],
)
def test_trust_flaws(statements, flaw):
    assert trust_flaws(replace(ours()[1], trust_policy=policy(*statements)), "ours") == [f"Its trust policy {flaw}."]


def test_trust_needs_this_external_id_and_the_other_half_of_self_assumption():
    prod = ours()[1]
    assert len(trust_flaws(prod, "theirs")) == 4
    assert trust_flaws(replace(prod, policies=[]), "ours") == ["Its own policies do not let it assume itself."]


def test_trust_under_a_condition_that_is_not_modelled_is_unclear():
    from_office = allow(Action="sts:*", Principal={"AWS": DEV}, Condition={"IpAddress": {"aws:SourceIp": "10.0.0.1"}})
    prod = replace(ours()[1], trust_policy=policy(UNITY, SELF, from_office))
    assert [type(flaw) for flaw in trust_flaws(prod, "ours")] == [Unclear]
    assert may_assume(role(arn=DEV), prod) == "unknown"


def test_thousands_of_roles_are_judged_quickly():
    estate = [ours(f"b{number}", shared=False, prod=f"{PROD}{number}") for number in range(2000)]
    started = time.process_time()
    for bucket, own in estate:
        assert named_buckets(own) == {bucket.name}
        assert folder_access(own, bucket, "") == EVERYTHING
    # Generous, for a busy machine. Compiling each pattern, or trying all pairs, takes far longer.
    assert time.process_time() - started < 3


# Whatever the patterns below can tell apart, one of these keys, prefixes or IDs shows. So "allow" must be confirmed.
KEYS = ("x", "x.csv", "landing/x", "landing/x.csv")
OBJECTS = ("/*", "/prod/*", "/prod*", "/prod2/*", "/dev/*", "/prod/landing/*", "/*.csv", "/pro?/*", "*")
STARTS = ("prod/*", "prod*", "prod", "dev/*", "prod2/*", "")
PRINCIPALS = (PROD, DEV, ADMIN, INGEST)
ACTIONS = ("*", "s3:*", "s3:Get*", "s3:*Object", "s3:List*", "s3:ListBucket", "s3:PutObject", "sts:*", "ec2:*")


def some(rng, choices):
    return rng.sample(choices, rng.randint(1, 2))


def random_condition(rng):
    arns = (*PRINCIPALS, f"arn:aws:iam::{HOME}:role/*", "arn:aws:iam::*:role/*d*")
    operator, key, values = rng.choice(
        [
            (rng.choice(["ArnLike", "ArnNotLike", "StringNotLike", "ArnNotEquals"]), "aws:PrincipalArn", arns),
            (rng.choice(["StringEquals", "StringNotEquals"]), "aws:PrincipalAccount", (HOME, AWAY)),
            (rng.choice(["StringEquals", "StringNotEquals"]), "aws:ResourceAccount", (HOME, AWAY)),
            (rng.choice(["StringLike", "StringNotLike", "StringLikeIfExists"]), "s3:prefix", STARTS),
            (rng.choice(["StringEquals", "StringNotEquals"]), "sts:ExternalId", ("ours", "theirs")),
            (rng.choice(["StringEquals", "StringNotEquals"]), "aws:SourceVpc", ("vpc-1", "vpc-2")),
            ("Bool", "aws:SecureTransport", ("true", "false")),
            ("Null", "s3:prefix", ("true", "false")),
        ]
    )
    return {operator: {key: rng.choice(values) if operator in ("Bool", "Null") else some(rng, values)}}


def random_statement(rng, kind):
    def either(element, value):
        return {f"Not{element}" if rng.random() < 0.15 else element: value}

    statement = {"Effect": rng.choice(["Allow", "Allow", "Deny"]), **either("Action", some(rng, ACTIONS))}
    if kind != "trust":
        others = ("*", "arn:aws:s3:::other/*", PROD, "arn:aws:iam::*:role/*") * (kind == "identity")
        statement |= either("Resource", some(rng, [ARN, *(ARN + path for path in OBJECTS), *others]))
    if kind != "identity":
        named = {"AWS": some(rng, [*PRINCIPALS, HOME, f"arn:aws:iam::{AWAY}:root"])}
        statement |= {"Principal": "*"} if rng.random() < 0.3 else either("Principal", named)
    return statement | ({"Condition": random_condition(rng)} if rng.random() < 0.5 else {})


def mutated(rng, document, kind):
    statements = list(document["Statement"])
    for _ in range(rng.randint(0, 4)):
        change = rng.choice(["add", "add", "drop", "drop most", "condition"]) if statements else "add"
        if change == "add":
            statements.append(random_statement(rng, kind))
        elif change == "drop most":
            statements = rng.sample(statements, min(2, len(statements)))
        else:
            statement = statements.pop(rng.randrange(len(statements)))
            if change == "condition":
                statements.append(statement | {"Condition": random_condition(rng)})
    return policy(*statements or [random_statement(rng, kind)])


def claims_about(seed):
    """Each decision of ours about one random estate, with the questions of which one must succeed if it is "allow"."""
    rng = random.Random(seed)
    prefix = rng.choice(["prod/", "prod/", ""])
    bucket, prod, *others = ours(shared=bool(prefix))
    bucket = replace(bucket, policy=mutated(rng, bucket.policy, "bucket") if rng.random() < 0.9 else None)
    target = replace(prod, trust_policy=mutated(rng, prod.trust_policy, "trust"))
    caller = rng.choice([prod, *others, *(IamRole(arn, {}, [ADMINISTRATOR]) for arn in PRINCIPALS[1:])])
    caller = replace(caller, policies=[mutated(rng, caller.policies[0], "identity")])

    text = json.dumps([bucket.policy, target.trust_policy, caller.policies])
    networks = [{}, *({"aws:SourceVpc": vpc} for vpc in ("vpc-1", "vpc-2") if "SourceVpc" in text)]

    def ask(action, resource, guard, context, transports=("true", "false")):
        for tls, network in product(transports, networks):
            facts = {"aws:SecureTransport": tls, **network, **context}
            yield Question(caller.arn, caller.policies, action, resource, HOME, guard, facts)

    folders = [prefix] if prefix else ["", "prod/", "prod2/", "dev/", "prox/"]
    keys = [folder + key for folder in folders for key in KEYS]
    starts = [{"s3:prefix": start} for start in ("", "p", "prod", *(folder + "x" for folder in folders))]
    openings = bucket_openings(bucket, prefix, [arn for arn in PRINCIPALS if arn != caller.arn])
    names = named_buckets(caller)
    for access, decision in folder_access(caller, bucket, prefix).items():
        questions = []
        for action in sorted(ACCESS_ACTIONS[access]):
            if access != "list":
                questions += [q for key in keys for q in ask(action, f"{ARN}/{key}", bucket.policy, {})]
            else:
                contexts = [{}] if "Uploads" in action else [{}, *starts]
                questions += [q for context in contexts for q in ask(action, ARN, bucket.policy, context)]
        # A caller that gets in must also be found by the two functions that say where to look.
        noticed = openings and (names is None or "acme" in names or {type(o) for o in openings} != {Unguarded})
        assert noticed or decision != "allow", seed
        yield access, decision if noticed or decision == "deny" else "unnoticed", questions
    ids = [{}, *({"sts:ExternalId": external_id} for external_id in ("ours", "theirs", "other"))]
    questions = [q for context in ids for q in ask("sts:AssumeRole", PROD, target.trust_policy, context, ["true"])]
    yield "assume", may_assume(caller, target), questions


def test_the_outside_evaluator_agrees_on_random_estates():
    estates, tally, disagreements = int(os.environ.get("TENANCY_ESTATES", 25)), Counter(), []
    for first in range(0, estates, 100):
        claims = [(seed, *claim) for seed in range(first, min(first + 100, estates)) for claim in claims_about(seed)]
        answers = iter(allowed([question for *_, questions in claims for question in questions]))
        for seed, access, decision, questions in claims:
            succeeded = [question for question in questions if next(answers)]
            tally.update({"questions": len(questions), f"{decision}, {'open' if succeeded else 'closed'}": 1})
            if (decision in ("deny", "unnoticed") and succeeded) or (decision == "allow" and not succeeded):
                disagreements.append((seed, access, decision, succeeded[:1]))
    print(f"{estates} estates: {dict(sorted(tally.items()))}")
    assert disagreements == []
    assert min(tally["allow, open"], tally["deny, closed"]) > estates / 2
