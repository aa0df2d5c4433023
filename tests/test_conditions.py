"""A column of the table gives the model its conditions, whatever the table's layout."""

import itertools

import numpy as np
import pandas as pd
import pytest

import mptalg
from mptalg import MptError, read_data

EQUATIONS = """#
signal yes s+(1-s)*u
signal no (1-s)*(1-u)
noise yes (1-s)*u
noise no s+(1-s)*(1-u)
"""
CELLS = [("signal", "yes"), ("signal", "no"), ("noise", "yes"), ("noise", "no")]
COUNTS = [[32, 8, 6, 34], [35, 5, 4, 36], [25, 15, 12, 28], [27, 13, 14, 26]]
GROUPS = ["drug", "drug", "placebo", "placebo"]
SUMS = [[67, 13, 10, 70, 52, 28, 26, 54]]
pytestmark = pytest.mark.filterwarnings("ignore::mptalg.MptWarning")


@pytest.fixture
def model(write):
    return mptalg.load(write("m.eqn", EQUATIONS))


def table(layout, ids=(1, 2, 3, 4), groups=GROUPS, column="arm"):
    rows = [(f"{i},{group}", counts) for i, group, counts in zip(ids, groups, COUNTS)]
    cells = [(key, *cell, n) for key, counts in rows for cell, n in zip(CELLS, counts)]
    header, lines = {
        "wide": (
            "signal.yes,signal.no,noise.yes,noise.no",
            [f"{key},{','.join(map(str, counts))}" for key, counts in rows],
        ),
        "crossed": (
            "tree,yes,no",
            [f"{a[0]},{a[1]},{a[3]},{b[3]}" for a, b in zip(cells[::2], cells[1::2])],
        ),
        "long": ("stimulus,response,count", [",".join(map(str, cell)) for cell in cells]),
        "trials": ("stimulus,response", [",".join(x[:3]) for x in cells for _ in range(x[3])]),
    }[layout]
    return "\n".join([f"id,{column},{header}", *lines])


LAYOUTS = ["wide", "crossed", "long", "trials"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("has_them", "said"), [(False, "arm"), (True, None), (True, "arm")])
def test_between_and_within_persons(write, model, layout, has_them, said):
    model = model.conditions(["drug", "placebo"]) if has_them else model
    data = read_data(write("d.csv", table(layout)), model, conditions=said)
    persons = data.by_person().rows
    assert data.counts.tolist() == SUMS and persons.groups() == GROUPS
    assert persons.counts[1:3].tolist() == [COUNTS[1] + [0] * 4, [0] * 4 + COUNTS[2]]

    within = write("d.csv", table(layout, ids=(1, 2, 2, 1)))
    persons = read_data(within, model, conditions=said).by_person().rows
    assert persons.counts.tolist() == [COUNTS[0] + COUNTS[3], COUNTS[1] + COUNTS[2]]
    assert persons.columns == {"id": [1, 2]} and persons.groups() == ["", ""]
    each = read_data(within, model, conditions=said, by="id")
    assert each.counts.tolist() == persons.counts.tolist()
    anew = read_data(within, model, conditions=said, id="arm,id")
    assert anew.by_person().rows.groups() == GROUPS


def test_the_group_test(write, model, cli):
    data, null = write("d.csv", table("wide")), "s_drug = s_placebo"
    both = write("both.mpt", 'model both = conditions(load("m.eqn"), [drug, placebo])')
    for arguments in [both], [both.with_name("m.eqn"), "--conditions", "arm"]:
        run = cli("test", *arguments, "--data", data, "--null", null, "--unit", "trial", "--json")
        assert run.rows[0]["delta_g2"] == pytest.approx(16.8442, abs=1e-4)


def test_constraints_name_the_parameters_of_conditions(write, model, cli):
    data, file = write("d.csv", table("wide")), write("m.eqn", EQUATIONS)
    both = model.conditions(["drug", "placebo"])
    for options, meant in [
        (["--share", "u"], "u_drug = u_placebo"),
        (["--where", "u = 0.5"], "u_drug = u_placebo = 0.5"),
        (
            ["--where", "u = 0.5, s_drug = s_placebo"],
            "u_drug = u_placebo = 0.5, s_drug = s_placebo",
        ),
        (
            ["--where", "s_drug = s_placebo", "--share", "u"],
            "u_drug = u_placebo, s_drug = s_placebo",
        ),
    ]:
        (row,) = cli("fit", file, data, "--conditions", "arm", *options, "--json").rows
        expected = mptalg.fit(both.where(meant), SUMS)
        assert (row["g2"], row["df"]) == pytest.approx((expected.g2[0], expected.df[0]))
    (row,) = mptalg.test(model, data, null="u = 0.5", conditions="arm", unit="trial")
    assert row["df"] == 2


def test_every_function_that_takes_counts_takes_conditions(write, model):
    path, options = write("d.csv", table("long")), {"conditions": "arm", "share": "u"}
    both, fixed = model.conditions(["drug", "placebo"], "u"), model.where("u = 0.5")
    assert mptalg.fit(model, path, **options).model == both
    assert mptalg.fit(model, read_data(path, model, **options)).model == both
    assert mptalg.fit(model, read_data(path, model), **options).model == both
    assert mptalg.compare([model, fixed], path, criterion="aic", **options).fits[0].model == both
    assert mptalg.likelihood_ratio(fixed, model, path, unit="trial", **options)[0]["df"] == 1
    assert mptalg.fia([model], counts=path, **options)[0]["n"] == (80,) * 4
    assert list(mptalg.counts(model, path, **options)[0]["counts"].values()) == SUMS[0]
    assert mptalg.hypotheses(model, "s_drug = s_placebo", counts=path, **options)[1] == both


def test_a_mixed_design(model):
    rng = np.random.default_rng(0)
    keys = [(i, "young" if i < 3 else "old", t) for i in range(6) for t in (2, 1)]
    counts = rng.integers(1, 30, (12, 4))
    frame = pd.DataFrame(
        [(*key, 20 + key[0], *row) for key, row in zip(keys, counts.tolist())],
        columns=["subject", "cohort", "time", "age", *model.categories],
    )
    whole = model.conditions([1, 2]).conditions(["young", "old"])
    expected = np.zeros((6, 2, 2, 4))
    for (i, cohort, t), row in zip(keys, counts):
        expected[i, int(cohort == "old"), t - 1] = row
    for given, said in (model, "time,cohort"), (model.conditions([1, 2]), "cohort"), (whole, None):
        data = read_data(frame, given, conditions=said)
        persons = data.by_person().rows
        assert data.categories == whole.categories
        assert persons.counts.tolist() == expected.reshape(6, -1).tolist()
        assert persons.groups() == ["young"] * 3 + ["old"] * 3
        assert persons.columns["age"] == list(range(20, 26))


def test_trees_that_were_named_by_hand(write):
    for tree, label in ("{c}_{t}", "{x}"), ("{t}_{c}", "{x}_{c}"):
        lines = [
            f"{tree} {label} {p}".format(c=c, t=t, x=x)
            for c, t in itertools.product(["placebo", "drug"], ["signal", "noise"])
            for x, p in [("no", f"1-p{c}{t}"), ("yes", f"p{c}{t}")]
        ]
        data = read_data(
            write("d.csv", table("wide")), mptalg.load(write("h.eqn", "\n".join(lines)))
        )
        assert data.counts.tolist() == [[28, 52, 54, 26, 13, 67, 70, 10]]


def test_a_table_that_names_whole_trees_is_not_copied_again(write, model):
    text = table("trials")
    for group, tree in itertools.product(["drug", "placebo"], ["signal", "noise"]):
        text = text.replace(f"{group},{tree}", f"{group},{tree}_{group}")
    data = read_data(write("d.csv", text), model.conditions(["drug", "placebo"]), conditions="arm")
    assert data.counts.tolist() == SUMS


def test_values_become_names_that_a_constraint_can_hold(write, model):
    path = write("d.csv", table("wide", groups=["CS+", "CS-", "high load", "0.5"]))
    names = mptalg.fit(model, path, conditions="arm", share="u").model.parameters
    assert set(names) == {"u", "s_CS_plus", "s_CS_minus", "s_high_load", "s_0_5"}


@pytest.mark.parametrize(
    ("groups", "options", "message"),
    [
        (GROUPS, {"conditions": "army"}, "no column `army`"),
        (GROUPS, {"share": "u"}, "--share needs --conditions"),
        (GROUPS, {"conditions": "arm", "share": "v"}, "no parameter `v` to share"),
        (GROUPS, {"conditions": "arm", "by": "arm"}, "both --by and --conditions"),
        (GROUPS, {"conditions": "arm", "select": "arm = drug"}, "only the value `drug`"),
        (GROUPS, {"unit": "item"}, "`person` or `trial`"),
        (["a", "", "b", "b"], {"conditions": "arm"}, "data set 2 has no value"),
        (["a", "NA", "b", "b"], {"conditions": "arm"}, "or a missing value"),
        (["a b", "a/b", "c", "c"], {"conditions": "arm"}, "would both be called `a_b`"),
    ],
)
def test_refusals(write, model, groups, options, message):
    with pytest.raises(MptError, match=message):
        read_data(write("d.csv", table("wide", groups=groups)), model, **options)


def test_rows_of_a_condition_that_the_model_lacks_are_not_dropped(write, model):
    path = write("d.csv", table("wide", groups=["drug", "none", "placebo", "placebo"]))
    both = model.conditions(["drug", "placebo"])
    with pytest.raises(MptError, match='--select "arm != none"'):
        read_data(path, both)
    with pytest.raises(MptError, match="has `none`, but the model's conditions are `drug` and"):
        read_data(write("e.csv", table("long", groups=["none"] * 2 + GROUPS[2:])), both)
    assert read_data(path, both, select="arm != none").counts[0, :4].tolist() == COUNTS[0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("ids", [("S1", "S2", "s2 ", "s1"), ("1", "2", "2.0", "01")])
def test_a_person_or_condition_spelt_in_two_ways_is_one(write, model, layout, ids):
    path = write("d.csv", table(layout, ids, ["drug", "Drug", "placebo", "PLACEBO "]))
    data = read_data(path, model, conditions="arm")
    persons = data.by_person().rows
    assert persons.counts.tolist() == [COUNTS[0] + COUNTS[3], COUNTS[1] + COUNTS[2]]
    assert sum("spellings" in note for note in data.notes) == 2
    assert len(read_data(path, model, conditions="arm", select=f"id != {ids[3]}", by="id")) == 1


def test_codes_that_only_look_alike_stay_apart(write, model):
    path = write("d.csv", table("wide", ("1.1", "1.10", "10", "1"), ["Ab", "aB", "AB", "ab"]))
    data = read_data(path, model, conditions="arm")
    assert len(data.by_person().rows) == 4 and data.factors[0].names == ("Ab", "aB", "AB", "ab")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_what_counts_writes_reads_back(write, model, cli, tmp_path, layout, suffix):
    path, out = write("d.csv", table(layout)), tmp_path / f"out{suffix}"
    by = ["--by", "id", "--by", "arm"] if layout == "trials" else []
    for more in [], ["--long"]:
        assert cli("counts", tmp_path / "m.eqn", path, *by, *more, "-o", out).status == 0
        data = read_data(out, model)
        assert data.counts.tolist() == COUNTS and data.columns["arm"] == GROUPS
        assert data.person == "id"


@pytest.mark.parametrize("spelling", ["{t}_{x}_{c}", "{c}.{t}.{x}"])
def test_a_column_for_each_category_in_each_condition(write, model, spelling):
    names = [spelling.format(t=t, x=x, c=c) for c in ("post", "pre") for t, x in CELLS]
    path = write("d.csv", f"id,{','.join(names)}\n1,{','.join(map(str, range(8)))}")
    data = read_data(path, model.conditions(["pre", "post"]))
    assert data.counts.tolist() == [[4, 5, 6, 7, 0, 1, 2, 3]]


def test_conditions_without_a_model(write):
    path = write("d.csv", "group,a,b,c\nx,9,3,1\ny,2,8,5\nx,7,4,2")
    assert len(mptalg.search(path, conditions="group", steps=2).best.trees) == 2
    with pytest.raises(MptError, match="single trees"):
        mptalg.survey(3, counts=path, conditions="group")


def test_responses_that_are_called_like_the_conditions(write):
    model = mptalg.parse("{ tree from_A = a ? A : B  tree from_B = b ? A : B }")
    path = write("d.csv", "id,shown,response\n1,A,A\n1,A,B\n1,A,A\n1,B,B\n2,B,B\n2,A,B")
    with pytest.raises(MptError, match="--conditions"):
        read_data(path, model)
    for options in {"conditions": "shown"}, {"category": "response"}:
        assert read_data(path, model, **options).counts.tolist() == [[2, 2, 0, 2]]
