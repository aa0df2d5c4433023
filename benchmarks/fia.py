"""C_FIA: the time to a standard error of 0.001, from the model file, beside MPTinR."""

import functools
import math
import sys

import mptalg
from benchmarks import common
from benchmarks.models import CASES
from mptalg.language.printer import constraint_texts

TOL, SEEDS = 1e-3, 5


def peer(case):
    """MPTinR's CPU seconds and standard error at its default, and its whole process."""
    arguments = common.r_arguments(case.model, common.counts_of_size(case.model, case.n)[0])
    warm_up, call = f"get.mpt.fia({arguments}, Sample=1000)", f"get.mpt.fia({arguments})"
    cpu, *ends = common.in_r(
        common.cpu_in_r(warm_up)
        + common.cpu_in_r(call)
        + 'cat(cpu, unlist(r[1, grep("^CI.*ln", colnames(r))]))'
    )
    widths = (high - low for low, high in zip(ends[::2], ends[1::2]))
    return cpu, math.hypot(*widths) / 2 / 1.96, common.process(*common.r_command(call), repeats=1)


def files_of(model):
    """The equations and their restrictions. An export would build the orders into the equations."""
    path, _ = common.exported(mptalg.Model(model.trees, model.labels), ".eqn")
    if not model.constraints:
        return path, None
    path.with_suffix(".restr").write_text("\n".join(constraint_texts(model, str)))
    return path, str(path.with_suffix(".restr"))


def ours(path, restrictions, n):
    results = []
    for seed in range(SEEDS):
        results.append(mptalg.fia(mptalg.load(path).where(restrictions=restrictions), n, TOL, seed))
    return results


def main():
    common.header(
        "Model", "Parameters", "MPTinR CPU s", "its error", "extrapolated s", "mptalg CPU ms",
        "wall ms", "Ratio", "Process: MPTinR s", "mptalg s",
    )  # fmt: skip
    ratios = []
    for case in CASES:
        path, restrictions = files_of(case.model)
        run = functools.partial(ours, path, restrictions, case.n)
        run()
        results, cpu, wall = common.timed(run)
        for result in results:
            if result.error > TOL or abs(result.value - case.fia) > 4 * result.error + case.bound:
                sys.exit(f"{case.name}: {result} misses the reference {case.fia}")
        options = ["--restrictions", restrictions] if restrictions else []
        whole = common.process(
            sys.executable, "-m", "mptalg", "fia", path, "--n", ",".join(map(str, case.n)), *options
        )
        seconds, error, peer_whole = peer(case)
        extrapolated = seconds * (error / TOL) ** 2
        ratios.append(extrapolated / (cpu / SEEDS))
        common.row(
            case.name, len(case.model.parameters), seconds, error, extrapolated,
            1e3 * cpu / SEEDS, 1e3 * wall / SEEDS, ratios[-1], peer_whole, whole,
        )  # fmt: skip
    print(f"\nGeometric mean {common.geometric_mean(ratios):,.0f}; least {min(ratios):,.0f}")


if __name__ == "__main__":
    main()
