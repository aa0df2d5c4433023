"""The library of families: at other sizes, and against the files of those who use them."""

import random
import re
from fractions import Fraction
from pathlib import Path

import pytest

import mptalg
from mptalg import parse

SHARED = Path(__file__).parents[2] / "shared"
SIZES = {
    "thresholds": [{"K": 1, "J": 1}, {"K": 1, "J": 5}, {"K": 4, "J": 1}, {"K": 2, "J": 3}],
    "sources": [{"k": 2}, {"k": 4}],
    "pair_trials": [{"T": 1}, {"T": 4}],
    "all_or_none": [{"T": 1}, {"T": 2}, {"T": 6}],
    "latent_classes": [],
    "process_dissociation": [],
    "quad": [],
    "cni": [],
}


def family(name, **sizes):
    text = mptalg.examples(name)
    for size, value in sizes.items():
        text, count = re.subn(rf"(?m)^let {size} = \d+$", f"let {size} = {value}", text)
        assert count == 1
    return text


@pytest.mark.parametrize("name", SIZES)
def test_each_family_is_short_and_its_claims_hold_at_any_size(name):
    code = [line for line in family(name).splitlines() if line and not line.startswith("#")]
    assert len(code) <= 15
    for sizes in {}, *SIZES[name]:
        assert mptalg.verify(family(name, **sizes)), sizes


def test_listing_and_printing(cli):
    rows = cli("examples", "--json").rows
    assert rows == list(mptalg.examples()) and {row["name"] for row in rows} > set(SIZES)
    assert all(0 < len(row["summary"]) < 100 and "#" not in row["summary"] for row in rows)
    assert cli("examples", "cni").out == mptalg.examples("cni.mpt")
    assert "did you mean `quad`?" in cli("examples", "qad").err
    assert mptalg.load(next(row["path"] for row in rows if row["name"] == "ageing"), "free")


def assert_same(ours, path, names, cells=None):
    """Equal polynomials, once each of our parameters has the file's name for it."""
    if not SHARED.is_dir():
        pytest.skip("the public files are not here")
    theirs, rng = mptalg.load(SHARED / path), random.Random(0)
    assert {names.get(x, x) for x in ours.parameters} == set(theirs.parameters)
    for _ in range(3):
        at = {x: Fraction(rng.randrange(1, 10**9), 10**9) for x in theirs.parameters}
        found = ours.probabilities({x: at[names.get(x, x)] for x in ours.parameters})
        expected = dict(zip(theirs.categories, theirs.probabilities(at)))
        assert list(found) == [expected[cell] for cell in cells or theirs.categories]


def test_broeder_and_schuetz():
    names = {f"g_{j}": f"G{j}" for j in range(1, 6)}
    assert_same(
        parse(family("thresholds", K=1, J=5)), "files/broeder-2htm/5points.2htm.model", names
    )


def test_broeder_and_schuetz_with_ratings():
    names = {"g_1": "g", "ro_1": "r_8", "ro_2": "r_7", "ro_3": "r_3"}
    names |= {"qo_1": "q_8", "qo_2": "q_2", "qo_3": "q_3"}
    names |= {f"{x}n_{k}": f"{x}_{k}" for x in "rq" for k in (1, 2, 3)}
    cells = [f"{tree}_{k}" for tree in ("1.OLD", "2.NEW") for k in (8, 7, 6, 5, 1, 2, 3, 4)]
    ours = parse(family("thresholds", K=4, J=1))
    assert_same(ours, "files/broeder-exp1/model_orig.eqn", names, cells)


def test_the_2htsm():
    names = {"D_1": "D1", "D_2": "D2", "Dn": "D3", "d_1": "d1", "d_2": "d2", "a_1": "a", "g_1": "g"}
    cells = [f"{tree}.{tree}{answer}" for tree in "EUN" for answer in "EUN"]
    assert_same(parse(family("sources", k=2), "full"), "files/arnold-2htsm/2htsm.eqn", names, cells)


def test_latent_classes():
    ours = parse(family("latent_classes").replace("mixture(2, 4)", "mixture(4, 6)"))
    names = {f"p_{c + 1}_{i + 1}": f"p{c}_{i}" for c in range(4) for i in range(6)}
    names |= {f"w_{c + 1}": f"w{c}" for c in range(3)}
    assert_same(ours, "faults/numbers/latent-classes.mpt", names)
