"""CPU seconds of whole commands: jobs that are hard for mptalg, and the first after installing.

python -m benchmarks.slow FOLDER [OTHER]

FOLDER holds the public files. OTHER is the `mptalg` program of another version, which takes turns.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import common
from benchmarks.common import EXAMPLES

INPUTS = Path(__file__).with_name("inputs")
SOURCES, AGEING = EXAMPLES / "source_monitoring.mpt", EXAMPLES / "ageing.mpt"


def hard_jobs(public):
    def compare(name):
        return "compare", INPUTS / f"{name}.mpt", "--data", INPUTS / f"{name}.csv"

    pratte, wason = public / "pratte-2010", public / "wason-negation"
    return {
        "`compare`, Pratte et al., 97 persons": (
            "compare", *sorted(pratte.glob("*.eqn")), "--data", pratte / "Pratte_2010.csv",
        ),
        "`compare`, ratings with twins": compare("rating-twins"),
        "`compare`, 40 unequal persons": compare("unequal-persons"),
        "`fia`, a mixture of four binomials": ("fia", INPUTS / "binomial-mixture.mpt", "--n", 100),
        "`search`, seven categories": ("search", INPUTS / "seven-categories.csv"),
        "`fit`, four latent classes": (
            "fit", INPUTS / "latent-classes.mpt", INPUTS / "latent-classes.csv",
        ),
        "`fia`, Wason task, 52 parameters": (
            "fia", *wason.glob("*.eqn"), "--data", wason / "exp1_p1.mdt", "--tol", 0.003,
        ),
        "`nml`, 1HTM-7 at 100,000": ("nml", SOURCES, "-m", "m7", "--n", 100_000),
        "`check`, ratings, 28 parameters": ("check", *public.glob("broeder-exp3-ratings/*.eqn")),
        "`fia`, 10 ordered below 10": ("fia", INPUTS / "ten-below-ten.mpt", "--n", 100),
    }  # fmt: skip


FIRST_RUNS = {
    "first `fia`": ("fia", SOURCES, "--n", "250,250,500"),
    "first `fit`": ("fit", AGEING, EXAMPLES / "ageing.csv"),
    "first `compare`": ("compare", AGEING, "--data", EXAMPLES / "ageing.csv"),
}


def cpu_seconds(program, words, cache):
    """With the exit status, unless that is 0."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    run = subprocess.run([*program, *map(str, words)], capture_output=True, env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{seconds:.3g} (status {run.returncode})" if run.returncode else seconds


def main(public, *others):
    programs = [(sys.executable, "-m", "mptalg"), *((other,) for other in others)]
    common.header("Job", "CPU s", *others)
    for name, words in FIRST_RUNS.items():
        caches = [tempfile.mkdtemp(dir=common.FOLDER) for _ in programs]
        common.row(name, *(cpu_seconds(x, words, cache) for x, cache in zip(programs, caches)))
    for name, words in hard_jobs(Path(public)).items():
        common.row(name, *(cpu_seconds(x, words, cache) for x, cache in zip(programs, caches)))


if __name__ == "__main__":
    main(*sys.argv[1:])
