"""Start a throwaway MongoDB, print its URI, and run until interrupted or terminated."""

import argparse
import signal
import sys
from contextlib import suppress
from functools import partial

from tests import servers

_KINDS = {
    "standalone": servers.standalone,
    "replica-set": servers.replica_set,
    "sharded": servers.sharded_cluster,
    "search": partial(servers.replica_set, nodes=1, search=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.servers", description=__doc__)
    parser.add_argument("kind", nargs="?", choices=_KINDS, default="standalone")
    start = _KINDS[parser.parse_args().kind]
    # By default SIGTERM and SIGHUP skip clean-up, and a background job ignores SIGINT.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), start() as deployment:
            print(deployment.uri("recallplan"), flush=True)
            while True:
                signal.pause()
    except (servers.BinaryUnavailableError, servers.ServerError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
