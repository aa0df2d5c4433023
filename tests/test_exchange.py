"""The order of columns for `.eqn` files, and exports that other tools read as the same model."""

import json
import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mptalg
from mptalg import MptError, parse, read_data
from mptalg.formats.models.orders import column_orders

YES_NO = "6\n1 A_yes s\n1 A_yes (1-s)*u\n1 A_no (1-s)*(1-u)\n"
YES_NO += "2 B_yes (1-s)*u\n2 B_no s\n2 B_no (1-s)*(1-u)\n"
PAIRS = "7\n1 1 c*r\n1 4 c*(1-r)\n1 2 (1-c)*u*u\n1 3 2*(1-c)*u*(1-u)\n1 4 (1-c)*(1-u)*(1-u)\n"
PAIRS += "2 5 a\n2 6 1-a\n"
THREE = parse("{ tree t1 = a ? A : B  tree t2 = b ? C : D  tree t3 = c ? E : F }")
PUBLIC = Path(__file__).parent.parent.parent / "shared" / "files"

pytestmark = pytest.mark.filterwarnings("ignore::mptalg.MptWarning")


def test_a_table_without_names_needs_an_order_where_there_are_two(write):
    model, path = mptalg.load(write("m.eqn", YES_NO)), write("d.txt", "8 32 34 6")
    program = mptalg.load(write("m.mpt", 'load("m.eqn") where u < 0.9'))
    for same in model, model.where("u < 0.9"), pickle.loads(pickle.dumps(model)), program:
        with pytest.raises(MptError, match=r"file for 1.A_yes, 1.A_no.*sorted .* 1.A_no, 1.A_y"):
            read_data(path, same)
    assert mptalg.fit(model, path, order="sorted").g2[0] == pytest.approx(0, abs=1e-6)
    assert read_data(path, model, order="file").counts.tolist() == [[8, 32, 34, 6]]
    assert read_data([8, 32, 34, 6], model).counts.tolist() == [[8, 32, 34, 6]]


def test_the_order_of_the_file_holds_for_labels_that_trees_share(write):
    model = mptalg.load(write("m.eqn", "old yes a\nold no 1-a\nnew no b\nnew yes 1-b"))
    data = read_data(write("d.csv", "5,6,7,8"), model, order="file")
    assert dict(zip(data.categories, data.counts[0])) == {
        "old.yes": 5, "old.no": 6, "new.no": 7, "new.yes": 8
    }  # fmt: skip


def test_numbered_categories_stand_in_their_order(write):
    counts, path = [90, 14, 84, 212, 102, 298], write("m.eqn", PAIRS)
    lines = PAIRS.splitlines()
    for file in path, write("n.eqn", "\n".join(lines[:0:-1])), write("m.mpt", 'load("m.eqn")'):
        model = mptalg.load(file)
        assert model.labels == tuple("123456")
        assert mptalg.fit(model, counts).g2[0] == pytest.approx(0, abs=1e-6)
        assert read_data(write("d.txt", str(counts)[1:-1]), model).counts.tolist() == [counts]


def test_what_a_program_builds_follows_the_lines_of_the_file(write):
    write("m.eqn", PAIRS)
    model = mptalg.load(write("m.mpt", 'conditions(load("m.eqn"), [young, old])'))
    assert model.labels == tuple("142356")


def lines_of(path):
    return [line.split() for line in path.read_text().splitlines()[1:] if line[0] != "#"]


def test_exports_sort_into_the_order_of_the_model(write, tmp_path):
    many = mptalg.load(write("m.model", "\n".join(f"p{k}\n1-p{k}\n" for k in range(11))))
    named = parse("{ tree old = d ? hit : g ? hit : miss  tree new = g ? fa : cr }")
    for model in many, named:
        mptalg.save(model, path := tmp_path / "m.eqn", overwrite=True)
        cells = [line[:2] for line in lines_of(path)]
        assert cells == sorted(cells)
        counts = [list(range(10, 10 + len(model.cells)))]
        again = mptalg.load(path)
        assert read_data(write("d.csv", str(counts)[2:-2]), again).counts.tolist() == counts
    assert again == named


def test_ties_are_chains_and_fractions_are_decimals(tmp_path):
    model = parse("1/3 ? (a ? A : B) : b ? C : c ? D : e ? E : F where a = b = c, e = 1/7")
    path, beside = mptalg.save(model, tmp_path / "m.eqn")
    assert beside.read_text() == "a = b = c\ne = 0.14285714285714285714\n"
    assert "/" not in path.read_text()
    assert mptalg.load(path).where(restrictions=beside).equations == model.equations


@pytest.mark.parametrize("suffix", [".eqn", ".model"])
@pytest.mark.parametrize("order", ["a < 0.5", "a > 1/3", "a < b, a < c", "a < c, b < c"])
def test_orders_that_other_tools_drop_are_built_in(tmp_path, suffix, order):
    model, counts = THREE.where(order), [30, 4, 12, 20, 5, 25]
    [path] = mptalg.save(model, tmp_path / f"m{suffix}")
    for data in counts, counts[::-1]:
        g2 = mptalg.fit(mptalg.load(path), data).g2
        assert g2 == pytest.approx(mptalg.fit(model, data).g2, abs=1e-5)


def test_an_order_that_cannot_be_built_in_is_refused(tmp_path):
    model = parse("a ? A : b ? B : c ? C : d ? D : E where a < c, b < c, a < d, b < d")
    with pytest.raises(MptError, match="TreeBUGS takes no orders"):
        mptalg.save(model, tmp_path / "m.eqn")
    assert not list(tmp_path.iterdir())


# Each line of the job file has a model, its restrictions, counts and our estimates.
_IN_R = r"""
suppressMessages({library(MPTinR); library(TreeBUGS)})
for (job in strsplit(readLines(commandArgs(TRUE)[1]), "\t")) {
  restrictions <- if (job[2] != "-") job[2]
  counts <- as.numeric(strsplit(job[3], " ")[[1]])
  set.seed(1)
  if (length(counts) <= 60) {
    capture.output(fit <- suppressMessages(suppressWarnings(fit.mpt(
      counts, job[1], restrictions, n.optim = 5, fit.aggregated = FALSE, show.messages = FALSE))))
    g2 <- fit$goodness.of.fit$G.Squared
  } else {
    # MPTinR takes too long to fit these, so its reading of them is evaluated at our estimates.
    pairs <- matrix(strsplit(job[4], " ")[[1]], 2)
    at <- as.list(setNames(as.numeric(pairs[2, ]), pairs[1, ]))
    trees <- MPTinR:::.get.mpt.model(job[1], "easy")
    p <- unlist(lapply(trees, function(tree) sapply(tree, eval, at)))
    n <- ave(counts, rep(seq_along(trees), lengths(trees)), FUN = sum)
    g2 <- 2 * sum(counts * log(counts / (n * p)))
  }
  free <- NA
  if (endsWith(job[1], ".eqn")) {
    found <- TreeBUGS:::thetaHandling(readEQN(job[1]), restrictions)
    free <- length(unique(found$SubPar$theta))
  }
  cat(format(g2, digits = 12), free, "\n")
}
"""


def public_models():
    for case in json.loads((PUBLIC / "index.json").read_text())["cases"]:
        if case["status"] == "ok":
            path = PUBLIC / case["model"]
            files = {PUBLIC / x["restrictions"] for x in case.get("fits", ()) if x["restrictions"]}
            for file in None, *sorted(files.union(path.parent.glob("*.restr"))):
                yield mptalg.load(path).where(restrictions=file)


@pytest.mark.skipif(not os.environ.get("MPTALG_PEERS"), reason="needs R, MPTinR and TreeBUGS")
def test_mptinr_and_treebugs_read_the_same_model(tmp_path):
    awkward = ["a = b = c", "a = 1/3", "a < 0.5", "a < b, a < c", "a < b < c", "a < b, c = a"]
    models = [THREE.where(text) for text in awkward] + [
        parse("{ tree z = 1/3 ? (a ? NA : x) : `a.1` ? X : `1`  tree B = FE ? x : `01` }").where(
            "a = FE"
        ),
        parse("1/10000000 ? (a ? B : A) : a ? A : inf ? C : B"),
        *(public_models() if PUBLIC.exists() else ()),
    ]
    rng, jobs, expected = np.random.default_rng(0), [], []
    for k, model in enumerate(models):
        at = np.sort(rng.uniform(0.2, 0.8, len(model.parameters)))
        free = mptalg.Model(model.resolved, model.labels)
        counts = 1 + rng.poisson(300 * np.array(free.probabilities(at), float))
        fit = mptalg.fit(model, counts)
        estimates = " ".join(f"{x} {v}" for x, v in next(fit.rows())["estimates"].items())
        for suffix in ".eqn", ".model":
            path, *beside = mptalg.save(model, tmp_path / f"m{k}{suffix[1]}{suffix}")
            sorts = suffix == ".eqn" and model.file_order
            row = counts[list(column_orders(model).sorted)] if sorts else counts
            fields = path, beside[0] if beside else "-", " ".join(map(str, row)), estimates
            jobs.append("\t".join(map(str, fields)) + "\n")
            size = str(len(model.parameters)) if suffix == ".eqn" else "NA"
            expected.append((path.name, model.name, fit.g2[0], size))
    (tmp_path / "jobs").write_text("".join(jobs))
    command = ["Rscript", "-e", "source(commandArgs(TRUE)[2])", "jobs", "check.R"]
    (tmp_path / "check.R").write_text(_IN_R)
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    found = [line.split() for line in run.stdout.splitlines()]
    different = [
        (ours, theirs)
        for ours, theirs in zip(expected, found)
        if abs(ours[2] - float(theirs[0])) > 1e-3 or ours[3] != theirs[1]
    ]
    assert (different, len(found)) == ([], len(expected)), run.stderr
