"""Serve a sandbox account until interrupted. The deployer's credentials are printed as one line of JSON."""

import argparse
import json
import signal
import threading

from .server import Server


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tenancy.sandbox.databricks", description=__doc__)
    parser.add_argument("--aws-endpoint", required=True, metavar="URL", help="the moto server with roles and buckets")
    parser.add_argument("--account-id", metavar="ID", help="the Databricks account ID (default: a random one)")
    arguments = parser.parse_args()

    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    try:
        server = Server(aws_endpoint=arguments.aws_endpoint, account_id=arguments.account_id)
    except ValueError as error:
        parser.error(str(error))
    with server:
        print(json.dumps(server.credentials), flush=True)
        stopped.wait()


if __name__ == "__main__":
    main()
