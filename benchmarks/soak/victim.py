"""Starts syncers and kills each at a random moment, until its input closes. Prints a line for each kill."""

import os
import random
import select
import signal
import sys
import time
from typing import NoReturn

import fpstore


def sync_until_killed(target: str) -> NoReturn:
    try:
        with fpstore.open(target) as store:
            while True:
                store.sync()
    finally:
        os._exit(1)


def main(target: str, seed: str) -> None:
    # Forked syncers inherit the loaded kernels, so they spend their short lives syncing.
    with fpstore.create(":memory:", min_count=1) as store:
        store.insert([["a", "b"], ["a"]], sync=True)
        store.insert([["b", "c"]], sync=True)
    rng = random.Random(seed)
    while not select.select([sys.stdin], [], [], 0.05)[0]:
        if not (child := os.fork()):
            sync_until_killed(target)
        time.sleep(rng.uniform(0.01, 0.25))
        os.kill(child, signal.SIGKILL)
        if os.WIFSIGNALED(os.waitpid(child, 0)[1]):
            print("killed", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
