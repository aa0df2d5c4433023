"""From a million rows of trials to a test between groups, as a whole process."""

import os
import subprocess
import sys

import numpy as np

from benchmarks import common
from benchmarks.common import FOLDER

MODEL = "model m = { tree old = D ? yes : g ? yes : no  tree new = D ? no : g ? yes : no }"
TRIALS = 200


def table(persons, within):
    """As experiment software writes it: with trial numbers, words and response times."""
    rng, path = np.random.default_rng(0), FOLDER / "trials.csv"
    with path.open("w") as file:
        file.write("participant,group,trial,word,stimulus,response,rt\n")
        for person in range(persons):
            detection, guessing = rng.beta(6, 4), rng.beta(5, 5)
            old = rng.random(TRIALS) < 0.5
            yes = np.where(rng.random(TRIALS) < detection, old, rng.random(TRIALS) < guessing)
            for trial, time in enumerate(rng.gamma(8, 90, TRIALS)):
                group = ("drug", "placebo")[(trial if within else person) % 2]
                item = f"w{(7 * trial + person) % 900},{'old' if old[trial] else 'new'}"
                response = "yes" if yes[trial] else "no"
                file.write(f"S{person},{group},{trial + 1},{item},{response},{time:.3f}\n")
    return path


def measured(*words):
    """The CPU seconds and the peak megabytes of a command."""
    command = [sys.executable, "-m", "mptalg", *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    (plain := FOLDER / "m.mpt").write_text(MODEL)
    (both := FOLDER / "both.mpt").write_text(
        'model both = conditions(load("m.mpt"), [drug, placebo])'
    )
    null = "--null", "D_drug = D_placebo"
    measured("test", both, "--data", table(20, False), *null)
    common.header("Group test", "Rows", "CPU s", "Peak MB")
    for name, persons, within, model in [
        ("Between persons", 500, False, (plain, "--conditions", "group")),
        ("Between persons", 5000, False, (plain, "--conditions", "group")),
        ("Within persons", 5000, True, (plain, "--conditions", "group")),
        ("The model finds the column", 5000, False, (both,)),
    ]:
        data = table(persons, within)
        common.row(name, f"{persons * TRIALS:,}", *measured("test", *model, "--data", data, *null))
