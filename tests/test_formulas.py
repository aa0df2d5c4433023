"""`explain`: known formulas, and all formulas of generated models at rational points."""

import json
import os
import re
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pytest
import sympy
from sympy import Symbol, symbols

import mptalg
from mptalg import explain, parse
from mptalg.analysis import explanation
from mptalg.api.model import public
from mptalg.formats.formulas.notation import MathNotation, Notation
from tests import naive, substitution
from tests.models import multinomial

pytestmark = pytest.mark.filterwarnings("ignore::mptalg.MptWarning")

THRESHOLDS = parse("{ tree old = D ? Hit : g ? Hit : Miss  tree new = D ? CR : g ? FA : CR }")
ODD = r"""model `50% & $x$ <b>` = {
  tree `a_b c` = `\input{x}` ? `<script>*` : `θ_1` ? `größe` : `中 ~^#`
  tree `2` = D1 ? `1` : D_1 ? `a"b'` : `\input{x}` ? `$$` : `[x](y)|``}`
} where D1 < 0.3"""


def same(first, second):
    return sympy.cancel(first - second) == 0


def without_last(model, expression):
    """Formulas that differ only by each tree's sum of 1 become the same."""
    for tree, labels in model.layout.items():
        *others, last = (Symbol(f"{tree}.{label}") for label in labels)
        expression = expression.subs(last, 1 - sum(others))
    return sympy.cancel(expression)


def proportional(model, first, second):
    return sympy.cancel(without_last(model, first) / without_last(model, second))


def test_two_high_thresholds():
    e = explain(THRESHOLDS)
    D, g, H, F, old, new = symbols("D g old.Hit new.FA n_old n_new")
    assert e.probabilities["old.Hit"] == D + g * (1 - D)
    assert e.inverse["D"] == H - F
    assert without_last(THRESHOLDS, e.inverse["g"].subs(D, H - F) - F / (1 - H + F)) == 0
    assert e.invariants == [] and e.identified_functions == [D, g] and e.notes == {}
    (prediction,) = e.inequalities
    assert proportional(THRESHOLDS, prediction, H - F) > 0
    hit, alarm = D + (1 - D) * g, (1 - D) * g
    assert same(e.determinant, old * new * (1 - D) ** 2 / (hit * (1 - hit) * alarm * (1 - alarm)))
    assert same(e.fisher.det(), e.determinant)


def test_pair_clustering(pairs):
    e = explain(model := pairs["combined"])
    E1, E2, E4, F1, c = symbols("pairs.Together pairs.Apart pairs.Neither singles.Recalled c")
    assert e.inverse["u"] == F1
    cluster = e.inverse["c"].subs(Symbol("u"), F1)
    assert without_last(model, cluster - (E1 + E4 - E2 + 2 * F1 - 1) / (2 * F1)) == 0
    assert e.inverse["r"] == E1 / c
    (invariant,) = e.invariants
    assert proportional(model, invariant, F1 * (1 - E1 - E4 + E2) - 2 * E2).is_number


def test_the_invariants_of_source_monitoring(sources):
    found = {name: explain(model).invariants for name, model in sources.items()}
    counts = {name: len(found[name]) for name in ("m6b", "m6c", "m5a", "m5c", "m4")}
    assert counts == {"m6b": 0, "m6c": 0, "m5a": 1, "m5c": 1, "m4": 2}
    same_new = Symbol("fromA.New") - Symbol("fromB.New")
    for name in "m5a", "m4":
        assert proportional(sources[name], found[name][0], same_new).is_number
    assert sympy.total_degree(found["m5c"][0]) == 3


def test_the_determinant_of_source_monitoring_is_factored(sources):
    above, below = sympy.fraction(explain(sources["m6c"], 1).determinant)
    D1, D2, b = symbols("D1 D2 b")
    assert above == (1 - b) * D1**2 * D2**2 and len(below.args) == 6


def test_identified_functions(sources, thresholds):
    D1, D2, b, g, d1, d2, a, D, d = symbols("D1 D2 b g d1 d2 a D d")
    e = explain(sources["m7"])
    expected = [D1, D2, b, g, d1 + (1 - d1) * a, (1 - d2) * a]
    assert {*map(sympy.expand, e.identified_functions)} == {*map(sympy.expand, expected)}
    assert e.determinant == 0 and e.inverse.keys() == {"D1", "D2", "b", "g"}
    found = explain(thresholds["two5"]).identified_functions
    assert len(found) == 4 and D * d in found
    assert explain(parse("a ? (a ? X : Y) : (a ? Y : X)")).identified_functions == [a * (1 - a)]


def test_functions_that_others_imply_are_left_out():
    model = parse("{ tree s = a ? (b ? X : Y) : Y  tree t = layer(a ? (b ? X : Y) : Y, 3) }")
    assert explain(model).identified_functions == [Symbol("a") * Symbol("b")]


def test_a_model_that_is_not_identified_still_has_predictions():
    model = parse("{ tree old = D ? Hit : g ? Hit : Miss  tree new = E ? CR : g ? FA : CR }")
    (prediction,) = explain(model).inequalities
    assert proportional(model, prediction, Symbol("old.Hit") - Symbol("new.FA")) > 0


def test_the_map_of_a_nesting_is_printed(cli):
    arguments = "explain", "examples/source_monitoring.mpt", "-m", "m7", "--against", "m6b"
    text = cli(*arguments).out
    assert "`m7` is nested in `m6b` (proved)" in text and "a' = a*(1 - d2)/(" in text
    forth, back = cli(*arguments, "--json").rows[0]["nesting"]
    d1, d2, a = symbols("d1 d2 a")
    assert same(sympy.sympify(forth["map"]["d2"]), d := d1 - a * d1 + a * d2)
    assert same(sympy.sympify(forth["map"]["a"]), a * (1 - d2) / (1 - d))
    assert back["verdict"] == "holds"
    file = "examples/source_monitoring.mpt"
    refuted = cli("explain", file, "-m", "m5b", "--against", f"{file}:m5c", "--json").rows[0]
    assert [(x["verdict"], x["map"]) for x in refuted["nesting"]] == [("refuted", None)] * 2


@pytest.mark.parametrize(
    ("inner", "outer", "shown"),
    [
        ("p ? X : Y", "a ? (a ? X : Y) : Y", "a = sqrt(p)"),
        ("p ? X : Y", "a ? (a ? (a ? X : Y) : Y) : Y", "a = root(#: #**3 - p)"),
    ],
)
def test_maps_that_are_not_rational_are_printed(inner, outer, shown):
    e = explain(parse(inner), against=parse(outer))
    assert shown in str(e) and "## Nesting" in e._repr_markdown_()


def test_a_sign_goes_into_a_difference_but_not_into_a_probability():
    e = explain(parse("{ tree s = r ? Y : f ? Y : N  tree t = r ? N : f ? Y : N }"), 1)
    text = str(e)
    assert "I(r, f) = 1/(f + r*(1 - f)) - 1/(1 - f + f*r)" in text
    assert "s.Y - t.Y >= 0" in text or "t.N - s.N >= 0" in text
    assert "N = 1 - a + a*(1 - b)" in str(explain(parse("a ? (b ? Y : N) : N")))


def test_a_long_matrix_stays_off_the_screen(sources):
    e = explain(sources["m5a"], against=sources["m6b"])
    text, markdown = str(e), e._repr_markdown_()
    assert "I(" not in text and "write a .tex or .md file" in text and "I(" in markdown
    assert text.index("Nesting") < text.index("Fisher information\n")
    assert "I(D, g)" in str(explain(THRESHOLDS))


def test_the_evidence_is_that_of_the_equivalence(thresholds, monkeypatch):
    assert explain(THRESHOLDS).evidence is None
    assert explain(thresholds["two5"]).evidence == "proved"
    derive = explanation.derive

    def with_a_false_equivalent(*arguments):
        found = derive(*arguments)
        found.reductions.append((THRESHOLDS, THRESHOLDS.where("g < 0.9")))
        return found

    monkeypatch.setattr(explanation, "derive", with_a_false_equivalent)
    e = explain(THRESHOLDS)
    assert e.fia is None and e.evidence == "numerical" and "refutes" in e.derivation[-1]


def test_a_map_with_cases_is_printed():
    a, b = symbols("a b")
    cases = sympy.Piecewise((a - b, a - b >= 0), (0, True))
    assert Notation(THRESHOLDS, {})(cases) == "(a - b if a - b >= 0 else 0)"
    assert r"a - b & \text{if } a - b \ge 0" in MathNotation(THRESHOLDS, {})(cases)


def test_every_formula_of_generated_models():
    count, rng = int(os.environ.get("MPTALG_EXPLAINED_MODELS", 25)), np.random.default_rng(1)
    formulas, gaps = 0, []
    for k in range(count):
        model = public(naive.random_model(rng))
        e = explain(model, [30, 2.5][: len(model.trees)] if k % 4 == 0 else None)
        formulas += substitution.confirm(e, rng)
        gaps += e.notes
        if twins := len(model.parameters) < 4 and mptalg.check(model).twins:
            first, second = ({x: Fraction(t) for x, t in point.items()} for point in twins)
            for f in e.identified_functions:
                found = substitution.value(f, first) - substitution.value(f, second)
                assert abs(found) < 1e-6, (str(model), f)
    print(f"{formulas} formulas; incomplete: { ({x: gaps.count(x) for x in gaps}) }")
    assert formulas > 8 * count


@pytest.mark.parametrize(
    "text",
    [
        "1/3 ? X : Y",
        "a ? X : X",
        "a ? X : b ? Y : Z where a = 1",
        "{ tree s = a ? X : Y  tree t = a ? X : Y  tree u = b ? Z : a ? X : Y }",
        "equations { X = a^2, Y = 2*a*(1-a), Z = (1-a)^2 }",
        "{ tree s = a ? X : b ? Y : Z  tree t = c ? X : Y } where c = a * b",
        ODD,
    ],
)
def test_awkward_models(text):
    e = explain(parse(text))
    substitution.confirm(e, np.random.default_rng(0))
    assert "Complexity" in str(e) and json.dumps(list(e.rows()))


def test_a_tree_without_observations_adds_no_information():
    e = explain(THRESHOLDS, [10, 0])
    substitution.confirm(e, np.random.default_rng(0))
    assert e.determinant == 0 and float(e.fia) == pytest.approx(1.377083899)
    assert "Fisher information\n  It is 0." in str(explain(THRESHOLDS, 0))


def test_long_branches_are_never_multiplied_out():
    above, below = sympy.fraction(explain(multinomial(41), 1).determinant)
    assert above.as_powers_dict()[1 - Symbol("p0")] == 38 and len(below.args) == 41


def test_the_text_of_a_formula_means_the_formula(sources):
    for model in sources["m4"], parse("a ? X : b ? Y : Z where b < a < 0.3"):
        e = explain(model)
        (row,) = e.rows()
        pairs = [(row["determinant"], e.determinant), (row["fisher"][0][0], e.fisher[0, 0])]
        pairs += [
            *zip(row["inequalities"], e.inequalities),
            (row["fia"] or "0", e.fia or 0 * e.determinant),
        ]
        for text, formula in pairs:
            point = {x: sympy.Rational(1, 3 + k) for k, x in enumerate(formula.free_symbols)}
            names = {x.name.replace(".", "_"): t for x, t in point.items()}
            read = sympy.sympify(text.replace(".", "_"), locals=names)
            assert float(read) == pytest.approx(float(formula.subs(point)), rel=1e-12)


def test_what_is_too_large_is_said_to_be_so(sources, monkeypatch):
    monkeypatch.setattr(explanation, "_OPERATIONS", 2000)
    e = explain(sources["m6a"])
    with pytest.warns(mptalg.MptWarning, match="fisher: it is too large"):
        assert e.fisher is None
    assert {"probabilities", "fisher", "inverse", "identified_functions"} <= e.notes.keys()
    assert "too large for the budget" in str(e)
    assert "more than 100 categories" in explain(multinomial(101)).notes["inverse"]


def test_no_two_things_share_a_symbol():
    e = explain(parse("{ tree old = n_old ? X : Y }"))
    assert e.sizes == {"old": Symbol("n_old_")} and len(e.determinant.free_symbols) == 2
    with pytest.raises(mptalg.MptError, match="symbol of two things"):
        explain(parse("`main.X` ? X : Y"))


def test_names_stay_text(cli, write, tmp_path):
    file = write("odd.mpt", ODD.replace("größe", "grö\x1b[31mße"))
    assert "\x1b" not in cli("explain", file).out
    for suffix in "md", "tex":
        assert cli("explain", file, "-o", tmp_path / f"odd.{suffix}").status == 0
    markdown, latex = ((tmp_path / f"odd.{suffix}").read_text("utf-8") for suffix in ("md", "tex"))
    outside_code = re.sub(r"(?<!\\)`[^`]+`", "", markdown)
    assert not re.search(r"(?<!\\)<\w|\]\(|\\input|\S\$\$|\$\$\S", outside_code)
    assert r"\input" not in latex and r"\mathit{D1}" in latex
    assert markdown == explain(mptalg.load(file))._repr_markdown_()
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-halt-on-error", "-draftmode", "odd.tex"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, input=b"")


def test_the_command(cli, write, tmp_path):
    file = write("m.mpt", str(THRESHOLDS))
    assert "D = old.Hit - new.FA" in cli("explain", file).out
    assert "That is 4.363606." in cli("explain", file, "--n", "100").out
    (row,) = cli("explain", file, "--json", "-o", tmp_path / "m.json").rows
    assert row["inverse"]["D"] == "old.Hit - new.FA"
    assert json.loads((tmp_path / "m.json").read_text()) == [row]
    mptalg.report(tmp_path / "both.md", explain(THRESHOLDS), explain(THRESHOLDS.where("g = 1/2")))
    assert (tmp_path / "both.md").read_text("utf-8").count("# Model") == 2
    other = write("other.txt", "a\n1-a\n")
    for arguments, message in [
        (["-o", tmp_path / "m.csv"], "no format for formulas"),
        (["--against", "m9"], "no model `m9`"),
        (["--against", other], "categories"),
        (["--against", other, "-o", other], "is an input"),
        (["--n", "1,2,3"], "3 sample sizes"),
    ]:
        run = cli("explain", file, *arguments)
        assert run.status == 2 and message in run.err and not run.out
