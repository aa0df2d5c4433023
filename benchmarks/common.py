"""Timing, tables, and calls to an installed MPTinR."""

import math
import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import mptalg

EXAMPLES = Path(__file__).parent.parent / "examples"
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)


def timed(function, repeats=1):
    """The last result, and the median CPU and wall seconds."""
    cpu, wall = [], []
    for _ in range(repeats):
        start = time.process_time(), time.perf_counter()
        result = function()
        cpu.append(time.process_time() - start[0])
        wall.append(time.perf_counter() - start[1])
    return result, statistics.median(cpu), statistics.median(wall)


def process(*command, repeats=3, env=None):
    """The median wall seconds of a whole process."""
    words = list(map(str, command))
    return timed(lambda: subprocess.run(words, check=True, capture_output=True, env=env), repeats)[
        2
    ]


def r_command(code):
    return "Rscript", "-e", f"suppressMessages(library(MPTinR)); set.seed(1); {code}"


def in_r(code):
    """The numbers that the code prints with `cat`, on its last line."""
    output = subprocess.run(r_command(code), check=True, capture_output=True, text=True).stdout
    return [float(word) for word in output.splitlines()[-1].split()]


def cpu_in_r(call):
    """R code that runs the call, keeps its result in `r` and its CPU seconds in `cpu`."""
    quiet = f"invisible(capture.output(r <- suppressWarnings(suppressMessages({call}))))"
    return f"cpu <- sum(system.time({quiet})[1:2]); "


def exported(model, suffix):
    """The path of the model in this format, and R's argument for its restrictions."""
    path = Path(tempfile.mkdtemp(dir=FOLDER)) / f"model{suffix}"
    with warnings.catch_warnings(action="ignore"):
        files = mptalg.save(model, path)
    return path, f'"{files[1]}"' if len(files) > 1 else "NULL"


def r_arguments(model, counts):
    """The first three arguments of `fit.mpt` and `get.mpt.fia`."""
    path, restrictions = exported(model, ".model")
    np.savetxt(data := path.with_suffix(".csv"), np.atleast_2d(counts), "%g", ",")
    return f'as.matrix(read.csv("{data}", header=FALSE)), "{path}", {restrictions}'


def peer_fits(model, counts):
    """MPTinR's CPU seconds for these rows after a warm-up, and each row's G²."""

    def call(rows):
        return cpu_in_r(f"fit.mpt({r_arguments(model, rows)}, fit.aggregated=FALSE)")

    cpu, *g2 = in_r(
        call(counts[:2]) + call(counts) + "cat(cpu, r$goodness.of.fit$individual$G.Squared)"
    )
    return cpu, np.array(g2)


def counts_of_size(model, n):
    """A data set with these sample sizes, as MPTinR takes the sizes from data."""
    return mptalg.simulate(model, dict.fromkeys(model.parameters, 0.5), n)


def geometric_mean(values):
    return math.exp(statistics.fmean(map(math.log, values)))


def figure(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 or isinstance(value, int) else f"{value:.3g}"


def row(*cells):
    print("| " + " | ".join(map(figure, cells)) + " |", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))
