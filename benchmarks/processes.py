"""Whole processes, timed."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

REMINE = str(Path(__file__).with_name("remine.py"))
# A child's peak memory starts at its parent's size, so a small process starts the one that is measured.
_MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MiB"


def python(*arguments, **environment):
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(*map(float, done.stdout.split()))


def command(*arguments, **environment):
    return python("-m", "fpstore", *arguments, **environment)
