"""Kills the API, the worker, PostgreSQL and Neo4j at random moments of ingest: python -m benchmarks.faults [--kills N]

A simulated recording is mapped again and again while the kills go on. Each frame is sent until it is acknowledged and
never after, and each map must equal that of an undisturbed run. With --bad-every N, each bad frame must also be
refused or held back, and cost no other. Everything runs in a temporary folder.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import bad_frames
from harness.faults import run, running_fleet


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--frames", type=int, default=24, help="of each ingest")
    bad_frames.add_option(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running_fleet(Path(folder)) as fleet:
        kills, faults = run(
            fleet, arguments.kills, arguments.frames, arguments.seed, arguments.bad_every, partial(print, flush=True)
        )
    print(f"{kills.total()} kills {dict(kills)} over {len(faults)} ingests; {sum(map(bool, faults))} with faults")
    for number, found in enumerate(faults):
        for fault in found:
            print(f"  ingest {number}: {fault}")
    sys.exit(any(faults))


if __name__ == "__main__":
    main()
