#!/usr/bin/env python3
"""traffic.py ADDRESS: polls a Service until SIGTERM, then prints the totals as JSON.

Every request uses a new connection, and none is retried.
"""

import http.client
import json
import signal
import sys
import time
from collections import Counter
from contextlib import closing

PAUSE_SECONDS = 0.1
TIMEOUT_SECONDS = 5
LONGEST_RUN_SECONDS = 2 * 60 * 60


def ask(address: str) -> str:
    """Returns the name of the pod that answered."""
    connection = http.client.HTTPConnection(address, timeout=TIMEOUT_SECONDS)
    with closing(connection):
        connection.request("GET", "/")
        response = connection.getresponse()
        if response.status != http.client.OK:
            raise http.client.HTTPException(f"status {response.status}")
        return response.read().decode().strip()


def main(address: str) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    print("polling", address, file=sys.stderr, flush=True)
    deadline = time.monotonic() + LONGEST_RUN_SECONDS
    answers: Counter[str] = Counter()
    failures: list[str] = []
    while time.monotonic() < deadline:
        try:
            answers[ask(address)] += 1
        except (OSError, http.client.HTTPException) as error:
            failures.append(f"{time.strftime('%T')} {error}")
        if signal.sigtimedwait([signal.SIGTERM], PAUSE_SECONDS):
            break
    totals = {"requests": answers.total() + len(failures), "failed": len(failures)}
    print(json.dumps({**totals, "pods": answers, "failures": failures}, indent=2))


if __name__ == "__main__":
    main(sys.argv[1])
