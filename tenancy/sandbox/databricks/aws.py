"""Reads roles and buckets from moto. Its calls block, so make them off the event loop."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from .errors import Unsupported
from .iam import Statement, account_of, statements_of


@dataclass(frozen=True)
class Role:
    arn: str
    created_at: float
    trust: list[Statement]
    permissions: list[Statement]  # of its inline policies


class Aws:
    def __init__(self, endpoint: str | None) -> None:
        if endpoint and urlsplit(endpoint).hostname not in ("127.0.0.1", "localhost", "::1"):
            raise ValueError(f"The AWS endpoint must be on loopback, not {endpoint}.")
        self._endpoint = endpoint
        self._clients: dict[tuple[str, str], Any] = {}
        self._lock = threading.Lock()  # botocore's clients are thread-safe, but making one is not

    def role(self, arn: str) -> Role | None:
        iam = self._client("iam", account_of(arn))
        name = arn.rpartition("/")[2]
        try:
            role = iam.get_role(RoleName=name)["Role"]
            policies = [
                iam.get_role_policy(RoleName=name, PolicyName=policy)["PolicyDocument"]
                for policy in iam.list_role_policies(RoleName=name)["PolicyNames"]
            ]
        except iam.exceptions.NoSuchEntityException:
            return None
        if role["Arn"] != arn:
            return None
        return Role(
            arn=arn,
            created_at=role["CreateDate"].timestamp(),
            trust=statements_of(role["AssumeRolePolicyDocument"]),
            permissions=[statement for policy in policies for statement in statements_of(policy)],
        )

    def has_objects(self, account: str, bucket: str, prefix: str) -> bool | None:
        """Whether anything lies under a prefix, or None if the bucket does not exist."""
        s3 = self._client("s3", account)
        try:
            return bool(s3.list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=1)["KeyCount"])
        except s3.exceptions.NoSuchBucket:
            return None

    def _client(self, service: str, account: str) -> Any:
        if self._endpoint is None:
            raise Unsupported("storage validation without an AWS endpoint")
        with self._lock:
            if (service, account) not in self._clients:
                # moto keeps each account apart, and lets anyone into one by assuming any role in it.
                keys = self._connect("sts", "sandbox", "sandbox").assume_role(
                    RoleArn=f"arn:aws:iam::{account}:role/sandbox", RoleSessionName="unity-catalog"
                )["Credentials"]
                client = self._connect(service, keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])
                self._clients[service, account] = client
            return self._clients[service, account]

    def _connect(self, service: str, key_id: str, secret: str, token: str | None = None) -> Any:
        from botocore.config import Config

        return self._session.create_client(
            service,
            region_name="us-east-1",
            endpoint_url=self._endpoint,
            aws_access_key_id=key_id,
            aws_secret_access_key=secret,
            aws_session_token=token,
            config=Config(proxies={}, retries={"max_attempts": 1}),
        )

    @cached_property
    def _session(self) -> Any:
        import botocore.session  # slow, and many sandboxes never validate

        return botocore.session.get_session()
