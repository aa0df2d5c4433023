import itertools

import numpy as np
import pytest

import mptalg
from mptalg import Answer, Evidence, LimitError, MptError, Verdict, parse
from mptalg.analysis import hierarchy
from tests.models import STUDY, binomials
from tests.test_figures import assert_legible

TIES = ["D1 = D2", "d1 = d2", "a = g"]


def by_model(found, key):
    return {row["model"]: row[key] for row in found.rows()}


def test_the_hierarchy_of_source_monitoring(sources):
    found = mptalg.lattice(sources, STUDY)
    assert {name: set(lower) for name, lower in by_model(found, "covers").items()} == {
        "m7": {"m6a", "m5a", "m6c"},
        "m6b": {"m6a", "m5a", "m6c"},
        "m6a": {"m5b"},
        "m5a": {"m5b"},
        "m6c": {"m5b", "m5c"},
        "m5b": {"m4"},
        "m5c": {"m4"},
        "m4": set(),
    }
    classes = [{member.model.name for member in members} for members in found.classes]
    assert [names for names in classes if len(names) > 1] == [{"m7", "m6b"}, {"m6a", "m5a"}]
    assert set(by_model(found, "evidence").values()) == {"proved"} and found.tests < 56 / 2
    assert by_model(found, "fia")["m7"] == pytest.approx(14.75342, abs=4e-3)
    assert_legible(mptalg.plot_lattice(found))


@pytest.mark.parametrize("seed", range(4))
def test_transitivity_gives_what_testing_every_pair_gives(seed):
    pool = ["a = b", "b = c", "a < c", "c = 1/2", "b < 1/2", "a = 0", "c < b", "a = 1 - c"]
    tries = [str(text) for text in np.random.default_rng(seed).choice(pool, 3, replace=False)]
    base = parse("{ tree s = a ? X : b ? X : Y  tree t = c ? X : Y  tree u = b ? X : Y }")
    found = mptalg.lattice(base, tries=tries)
    models = found.models
    inside = {
        (x, y)
        for x, y in itertools.product(models, repeat=2)
        if mptalg.nested(models[x], models[y])
    }
    proper = {(x, y) for x, y in inside if (y, x) not in inside}
    for row in found.rows():
        name = row["model"]
        below = [x for x in models if (x, name) in proper]
        assert row["covers"] == [x for x in below if not any((x, y) in proper for y in below)]
        assert row["equivalent"] == [
            x for x in models if x != name and {(x, name), (name, x)} <= inside
        ]
    assert_legible(mptalg.plot_lattice(found))


def test_subsets_that_repeat_or_contradict_are_left_out():
    model = binomials("abc")
    names = [x.name for x in mptalg.variants(model, ["a = b", "b = c", "c = a"])]
    assert names == ["model", "a = b", "b = c", "c = a", "a = b, b = c"]
    assert len(mptalg.variants(model, ["a = 0", "a = 1"])) == 3
    with pytest.raises(MptError, match=r"--try:1:1(.|\n)*no parameter `z`"):
        mptalg.variants(model, "z = 0")
    with pytest.raises(LimitError):
        mptalg.variants(model, [f"a < {k}/50" for k in range(1, 40)])


def test_sizes_follow_the_first_model_whatever_the_order_of_the_trees():
    first = parse("{ tree s = a ? X : Y  tree t = 1/2 ? U : V }").named("first")
    second = parse("{ tree t = b ? U : V  tree s = 1/2 ? X : Y }").named("second")
    values = by_model(mptalg.lattice([first, second], [10, 1000]), "fia")
    assert values["second"] - values["first"] == pytest.approx(np.log(100) / 2)


@pytest.mark.parametrize("verdict", [Verdict.HOLDS, Verdict.UNDECIDED])
def test_what_rests_on_a_search_is_not_called_proved(monkeypatch, verdict):
    monkeypatch.setattr(hierarchy, "nested", lambda *_: Answer(verdict, Evidence.NUMERICAL))
    found = mptalg.lattice(binomials("ab"), tries="a = b")
    assert set(by_model(found, "evidence").values()) == {"numerical"}
    assert found.complete == (verdict == Verdict.HOLDS) == bool(by_model(found, "covers")["model"])


def test_the_command(cli, tmp_path):
    tries = [word for tie in TIES for word in ("--try", tie)]
    command = "lattice", "examples/source_monitoring.mpt", "-m", "m7", *tries
    rows = cli(*command, "--json", "-o", picture := tmp_path / "lattice.svg").rows
    assert len(rows) == 8 and rows[0]["equivalent"] == ["d1 = d2"] and "fia" not in rows[0]
    assert "D1 = D2, a = g" in picture.read_text() and "covers" in cli(*command).out


def test_compare_takes_constraints_to_try(cli):
    command = "compare", "examples/ageing.mpt", "-m", "free", "--data", "examples/ageing.csv"
    rows = cli(*command, "--try", "c_young = c_old", "--try", "r_young = r_old", "--json").rows
    assert len(rows) == 4 and [row["model"] for row in rows if row["best"]] == ["c_young = c_old"]
