"""How much `nested` and `check` prove, how fast, and whether a numerical search ever disagrees.

python -m benchmarks.proofs [PAIRS]
"""

import itertools
import sys
import time
from collections import Counter

import numpy as np

import mptalg
from tests import tree_pairs


def source_models():
    models = mptalg.load_all("examples/source_monitoring.mpt")
    names = ["m4", "m5a", "m5b", "m5c", "m6a", "m6b", "m6c", "m7"]
    start = time.process_time()
    answers = [mptalg.nested(models[a], models[b]) for a, b in itertools.permutations(names, 2)]
    proved = sum(answer.evidence == "proved" for answer in answers)
    print(f"1HTM: {proved} of {len(answers)} pairs proved in {time.process_time() - start:.2f} s")


def generated(count, constraints):
    rng, outcomes, seconds, checked = np.random.default_rng(0), Counter(), [], Counter()
    contradicted = 0
    for inner, outer in tree_pairs.pairs(count, seed=2026, constraints=constraints):
        start = time.process_time()
        answer = mptalg.nested(inner, outer)
        seconds.append(time.process_time() - start)
        outcomes[f"{answer.verdict} ({answer.evidence})"] += 1
        checked[str(mptalg.check(outer).evidence)] += 1
        if answer.verdict != "undecided" and tree_pairs.contradicts(answer, inner, outer, rng):
            contradicted += 1
            print(f"  contradicted: {inner!r} in {outer!r}: {answer}")
    print(
        f"{count} pairs {'with' if constraints else 'without'} orders and bounds: {dict(outcomes)}"
    )
    print(
        f"  {contradicted} contradicted; median {1000 * np.median(seconds):.1f} ms, "
        f"mean {1000 * np.mean(seconds):.1f} ms, longest {max(seconds):.2f} s"
    )
    print(f"  check of the outer models: {dict(checked)}", flush=True)


if __name__ == "__main__":
    pairs = int(sys.argv[1]) if sys.argv[1:] else 2000
    source_models()
    generated(pairs, constraints=False)
    generated(pairs // 4, constraints=True)
