"""Serve the plugin to the Pulumi engine that started this process."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
from pulumi.runtime.proto import provider_pb2_grpc

from tenancy.sandbox.plugin.servicer import Servicer

WORKERS = 128  # Calls mostly wait on the server, so the engine's own --parallel should be the only limit.
MAX_MESSAGE_BYTES = 400 * 1024 * 1024  # the engine's own limit


def main() -> None:
    engine = os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # After Ctrl-C the engine lets running steps finish.
    server = grpc.server(ThreadPoolExecutor(WORKERS), options=[("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)])
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(Servicer(os.environ), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    while os.getppid() == engine:
        server.wait_for_termination(timeout=1)
    os._exit(0)  # The engine was killed: nobody awaits the calls that are still polling.


if __name__ == "__main__":
    main()
