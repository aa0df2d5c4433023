"""Every feature, through the library and the command line: small, large, and ten times larger."""

import os
import sys
import tracemalloc

import numpy as np

import mptalg
from benchmarks import common
from benchmarks.common import EXAMPLES, FOLDER
from benchmarks.models import CASES, SOURCES

COMMAND = sys.executable, "-m", "mptalg"
# Confidence ratings after detection or guessing: a model that no method was tuned on.
RATINGS = mptalg.parse("""
    let guess = g ? (q ? Old2 : Old1) : q ? New2 : New1
    model ratings = {
      tree old = Do ? (s ? Old2 : Old1) : guess
      tree new = Dn ? (s ? New2 : New1) : guess
    }
""")


def groups(count):
    return RATINGS.conditions([f"g{k}" for k in range(count)], share=["s", "q"])


def saved(model, suffix):
    return common.exported(model, suffix)[0]


def table(model, rows):
    at = dict.fromkeys(model.parameters, 0.4) | {"s": 0.8}
    counts = mptalg.simulate(model, at, 80, rows)
    path = FOLDER / f"{len(model.trees)}-{rows}.csv"
    np.savetxt(path, counts, "%d", ",", header=",".join(model.categories), comments="")
    return counts, path


def features(model, rows, leaves):
    """For each feature, a call and a command."""
    file, (counts, data) = saved(model, ".mpt"), table(model, rows)
    eqn, first = saved(model, ".eqn"), model.parameters[0]
    tries = [f"{first} = {first.replace('Do', 'Dn')}", "s = q", "q = 1/2"]
    tied = model.where(tries[0])
    both = {"free": model, "tied": tied}
    mptalg.save(both, pair := FOLDER / "pair.mpt", overwrite=True)
    search = mptalg.simulate(
        mptalg.bmpt("aab1234" if leaves == 4 else "aab12c34b56"),
        [0.3, 0.6, 0.8][: leaves // 2],
        500,
    )
    np.savetxt(one_row := FOLDER / "search.csv", search, "%d", ",")
    claims, examples = EXAMPLES / "conjectures_true.mpt", 25 * (leaves - 3)
    out = "-o", FOLDER / "out.csv"
    return {
        "read .mpt; check": (lambda: mptalg.check(mptalg.load(file)), ["check", file]),
        "fia": (lambda: mptalg.fia(model, 80), ["fia", file, "--n", 80]),
        "nml": (lambda: mptalg.nml(model, 80), ["nml", file, "--n", 80]),
        "fit": (
            lambda: mptalg.fit(model, counts).estimates,
            ["fit", file, data, "--no-intervals", *out],
        ),
        "intervals": (lambda: mptalg.fit(model, counts).intervals, ["fit", file, data, *out]),
        "compare": (lambda: mptalg.compare(both, counts), ["compare", pair, "--data", data, *out]),
        "verify": (
            lambda: mptalg.verify(claims, examples=examples),
            ["verify", claims, "--examples", examples],
        ),
        "explain": (lambda: str(mptalg.explain(mptalg.load(file))), ["explain", file]),
        "lattice": (
            lambda: mptalg.lattice(mptalg.load(file), tries=tries),
            ["lattice", file, *(word for text in tries for word in ("--try", text))],
        ),
        "test, persons summed": (
            lambda: mptalg.test(model, counts, null=tries[0], pool=True),
            ["test", file, "--data", data, "--null", tries[0], "--pool"],
        ),
        "convert .eqn": (
            lambda: saved(mptalg.load(eqn), ".mpt"),
            ["convert", eqn, FOLDER / "c.mpt", "--force"],
        ),
        "draw": (
            lambda: mptalg.draw(model, FOLDER / "t.svg"),
            ["draw", file, "-o", FOLDER / "t.svg"],
        ),
        "survey": (
            lambda: mptalg.survey(leaves, 12),
            ["survey", "--leaves", leaves, "--n", 12, *out],
        ),
        "search": (lambda: mptalg.search(search), ["search", one_row]),
    }


def everything():
    times = {}
    for call, _ in features(RATINGS, 10, 4).values():
        call()
    for size in (RATINGS, 10, 4), (groups(4), 1000, 6):
        for name, (call, words) in features(*size).items():
            times.setdefault(name, []).extend(
                [common.timed(call)[2], common.process(*COMMAND, *words, repeats=1)]
            )
    common.header("Wall seconds", "Small: library", "command", "Large: library", "command")
    for name, seconds in times.items():
        common.row(name, *seconds)


def jobs(scale):
    trees, branches = groups(30 * scale), mptalg.parse("a ? X : b ? Y : Z").split("X", 2000 * scale)
    ordered, coin = trees.where("q < s"), mptalg.parse("c ? H : T")
    texts = {suffix: saved(trees, suffix) for suffix in (".mpt", ".eqn", ".model")}
    big, (counts, data) = saved(branches, ".mpt"), table(RATINGS, 10_000 * scale)
    return {
        **{f"read {x}, trees": lambda path=path: mptalg.load(path) for x, path in texts.items()},
        "read .mpt, branches": lambda: mptalg.load(big),
        "join": lambda: mptalg.join("p", branches, branches),
        "replace": lambda: trees.replace(Old1=coin),
        "extend": lambda: branches.extend(coin),
        "layer": lambda: trees.layer(2),
        "merge": lambda: branches.merge(branches.labels[1:], "Rest"),
        "split": lambda: coin.split("H", 2000 * scale),
        "where": lambda: trees.where(*(f"Do_g{k} = Dn_g{k}" for k in range(30 * scale))),
        "unorder": lambda: ordered.unorder(),
        "pool": lambda: trees.pool(10),
        "conditions": lambda: groups(30 * scale),
        "rename": lambda: trees.rename(s="sure", Old1="Old"),
        "read CSV rows": lambda: mptalg.read_data(data, RATINGS),
        "fit rows": lambda: mptalg.fit(RATINGS, counts).estimates,
    }


def peak(call):
    tracemalloc.start()
    call()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / 2**20


def growth():
    common.header(
        "Job", "CPU ms", "At ten times the size", "Factor", "Peak MB at ten times", "Factor"
    )
    for (name, usual), tenfold in zip(jobs(1).items(), jobs(10).values()):
        usual()
        rounds = [[common.timed(call)[1] for call in (usual, tenfold)] for _ in range(9)]
        times = 1e3 * np.median(rounds, axis=0)
        memory = peak(usual), peak(tenfold)
        common.row(name, *times, times[1] / times[0], memory[1], memory[1] / memory[0])


def threads():
    counts = table(RATINGS, 100_000)[0]
    calls = {
        "C_FIA, 33 parameters": lambda: mptalg.fia(CASES[-1].model, CASES[-1].n, 4e-4),
        "Exact C_NML": lambda: mptalg.nml(SOURCES["m4"], [8, 8, 16], method="direct"),
        "Estimated C_NML": lambda: mptalg.nml(SOURCES["m6c"], 250, 3e-3),
        "Fit, 100,000 rows": lambda: mptalg.fit(RATINGS, counts).estimates,
        "Bootstrap": lambda: mptalg.bootstrap(RATINGS, counts[:1], 100_000),
        "Survey, 6 leaves, all data of size 30": lambda: mptalg.survey(6, 30),
        "Survey, 7 leaves, distinct, 1,000 data sets": lambda: mptalg.survey(
            7, 100, samples=1000, distinct=True
        ),
    }
    common.header("Wall seconds", "One thread", "Two", "Factor")
    for name, call in calls.items():
        seconds = []
        for count in "12":
            os.environ["MPTALG_THREADS"] = count
            seconds.append(common.timed(call)[2])
        common.row(name, *seconds, seconds[0] / seconds[1])


def start_up():
    ours = common.process(*COMMAND, "check", EXAMPLES / "pair_clustering.mpt", repeats=9)
    theirs = common.process(*common.r_command(""), repeats=9)
    common.header("Whole process", "mptalg check s", "Loading MPTinR s", "Share")
    common.row("Start-up", ours, theirs, ours / theirs)


if __name__ == "__main__":
    for part in everything, growth, threads, start_up:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
