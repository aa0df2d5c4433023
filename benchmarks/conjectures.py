"""The search of `verify`: sixty conjectures with the defaults, and the time of a scope."""

import re
import resource
import sys
from pathlib import Path

import mptalg
from benchmarks.common import timed

CONJECTURES = Path(__file__).parent.parent / "tests" / "conjectures"
ONE_TREE = "property never_falls(A: tree, n: 1..3) assert nml(A, n) <= nml(A, n + 1)"
_KILOBYTES = 1024


def conjectures(name, seeds):
    for text in re.split(r"(?m)^(?=property)", (CONJECTURES / f"{name}.mpt").read_text("utf-8"))[
        1:
    ]:
        for seed in range(seeds):
            (result,), cpu, _ = timed(lambda text=text, seed=seed: mptalg.verify(text, seed=seed))
            print(f"{name} | {result.claim} | {seed} | {result.verdict} | {cpu:.1f} s", flush=True)


def scope(leaves):
    (result,), cpu, wall = timed(lambda: mptalg.verify(ONE_TREE, scope=leaves))
    own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(
        f"{result.scope}: {cpu + workers.ru_utime + workers.ru_stime:.1f} CPU s, {wall:.1f} s, "
        f"{max(own.ru_maxrss, workers.ru_maxrss) // _KILOBYTES} MB in the largest process"
    )


if __name__ == "__main__":
    scope(None)
    scope(6)
    for name in "false", "true":
        conjectures(name, seeds=int(sys.argv[1]) if sys.argv[1:] else 1)
