"""python -m tests.system.simulation --seeds N [--first S] [--trace]"""

import argparse
import contextlib
import gc
import os
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tests.system.simulation.safeguards import REMOVALS
from tests.system.simulation.wire import Link
from tests.system.simulation.world import World
from tools.redis_server import RedisServer

# Small hashes and sets then keep the order of insertion, whatever hash seed the server has drawn.
ORDERED = ("--hash-max-listpack-value", "1000000", "--set-max-listpack-value", "1000")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.system.simulation", description="Runs the fault simulation.")
    parser.add_argument("--seeds", type=int, default=100, help="how many to run")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--trace", action="store_true", help="print every fault, event, start and stop")
    parser.add_argument("--fail-fast", action="store_true", help="stop at the first seed that fails")
    parser.add_argument("--without", choices=REMOVALS, help="patch a safeguard out, so that seeds should fail")
    options = parser.parse_args()
    if os.environ.get("PYTHONHASHSEED") != "0":  # The order of Python's sets must not vary either.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder), *ORDERED) as server,
        contextlib.closing(Link(server.port)) as link,
        REMOVALS.get(options.without, contextlib.nullcontext)(),
    ):
        return run(range(options.first, options.first + options.seeds), link, options)


def run(seeds, link, options):
    done = most_calls = 0
    gc.freeze()
    counts, failed, began = Counter(), [], time.process_time()
    for done, seed in enumerate(seeds, start=1):
        world = World(seed, link, print if options.trace else None)
        try:
            world.run()
        except Exception as error:
            failed.append(seed)
            print(f"seed {seed}: {error!r}\n  replay it with --seeds 1 --first {seed} --trace", flush=True)
            if options.trace:
                traceback.print_exc()
        counts += world.scheduler.counts
        most_calls = max(most_calls, world.most_calls)
        if failed and options.fail_fast:
            break
        if done % 100 == 0:
            print(f"{done} seeds, {len(failed)} failed", flush=True)
    print(", ".join(f"{count} {what}" for what, count in sorted(counts.items())))
    print(f"at most {most_calls} calls in one decision")
    print(f"{done} seeds, {len(failed)} failed, {time.process_time() - began:.1f} s of CPU apart from Redis's")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
