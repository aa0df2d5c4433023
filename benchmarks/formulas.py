"""CPU seconds of `explain`, with every formula printed, on model files or the benchmark models.

python -m benchmarks.formulas [FILE ...]
"""

import sys
import time

import mptalg
from benchmarks.models import CASES


def measure(name, model):
    start = time.process_time()
    explanation = mptalg.explain(model)
    str(explanation)
    seconds = time.process_time() - start
    gaps = ", ".join(explanation.notes) or "nothing"
    print(
        f"{seconds:6.2f} s  {name}: {len(model.parameters)} parameters; incomplete: {gaps}",
        flush=True,
    )


if __name__ == "__main__":
    # SymPy loads once.
    str(mptalg.explain(mptalg.parse("a ? X : Y")))
    models = mptalg.load_all(sys.argv[1:]) if sys.argv[1:] else {x.name: x.model for x in CASES}
    for item in models.items():
        measure(*item)
