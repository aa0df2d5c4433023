import json
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mptalg
from mptalg import MptError, parse
from mptalg import strategies as some
from mptalg.api.model import public
from mptalg.errors import Span
from mptalg.formats.files import source_of
from mptalg.formats.models.equations import read_eqn
from mptalg.language import formulas
from tests import naive

BODY = "old hit d\nold hit (1-d)*g\nold miss (1-d)*(1-g)\nnew fa g\nnew cr (1-g)\n"
MODEL = parse("{ tree old = d ? hit : g ? hit : miss  tree new = g ? fa : cr }")
PUBLIC = Path(__file__).parent.parent.parent / "shared" / "files"
CASES = json.loads((PUBLIC / "index.json").read_text())["cases"] if PUBLIC.exists() else []

pytestmark = pytest.mark.filterwarnings("ignore::mptalg.MptWarning")


@pytest.mark.parametrize(
    "first",
    [
        "",
        "5\n",
        "99\n",
        "\n",
        "# note\n",
        "My old model\n",
        "Bayen Experiment 1\n",
        "old (2 groups)\n",
        "Tree Category Equation\n",
        "Study 1\n5\nTree\tCategory\tEquation\n",
    ],
)
def test_the_first_line_of_an_eqn_file(write, first):
    assert mptalg.load(write("m.EQN", first + BODY)) == MODEL


@pytest.mark.parametrize(
    "content",
    [
        BODY.replace(" ", "\t"),
        BODY.replace(" ", ";"),
        BODY.replace("*", " * "),
        BODY.replace("\n", " # why\r"),
        BODY.replace("-", "−"),
        BODY.replace(" ", "\u00a0"),
        BODY.encode("utf-16"),
        BODY.encode("utf-8-sig"),
        ("Größe\n" + BODY + "\x1a").encode("cp1252"),
        BODY.replace("(1-d)*g", "g*(1-d)"),
    ],
)
def test_files_as_people_save_them(write, content):
    assert mptalg.load(write("m.eqn", content)) == mptalg.load(write("m.txt", content)) == MODEL


@pytest.mark.parametrize("label", ["Größe", "é", "θ1", "新", "Ä"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_labels_survive_decoding(write, label, encoding):
    encoding = (
        encoding if label.encode(encoding, "replace").decode(encoding) == label else "utf-8-sig"
    )
    assert mptalg.load(write("m.mpt", f"a?{label}:X".encode(encoding))).labels == (label, "X")


def test_labels_and_names_that_other_tools_mangle(write):
    model = mptalg.load(write("m.eqn", "NA 1 t.1\n2 1 tree\nNA NA 1-t.1\n2 tree 1-tree\n"))
    assert model.categories == ("NA.1", "NA.NA", "2.1", "2.tree")
    assert model.parameters == ("t.1", "tree")
    assert parse(str(model)) == model


def test_a_model_is_its_probabilities(write):
    lines = [
        "p 1 r*c",
        "p 4 (1-u)^2*(1-c) + c - c*r",
        "s 5 u",
        "p 3 2*(1-u)*u*(1-c)",
        "p 2 u*(1-c)*u",
        "s 6 1-u",
    ]
    found = mptalg.fia(mptalg.load(write("m.eqn", "\n".join(lines))), [200, 100])
    assert found.value == pytest.approx(7.57901, abs=4 * found.error)


@given(some.trees(max_leaves=9, constants=False), st.integers())
def test_trees_are_recovered_from_shuffled_equations(tree, seed):
    rng, lines = random.Random(seed), []
    for label, terms in tree.trees[0].equations.items():
        for _, factors in terms:
            parts = [text for x, a, b in factors for text in [x] * a + [f"(1-{x})"] * b]
            lines.append(f"main {label} {'*'.join(rng.sample(parts, len(parts)))}")
    model = public(read_eqn(source_of("", "\n".join(rng.sample(lines, len(lines))))))
    at = {name: Fraction(k + 2, 13) for k, name in enumerate(tree.parameters)}
    assert model.trees[0].is_binary
    assert dict(zip(model.categories, model.probabilities(at))) == dict(
        zip(tree.categories, tree.probabilities(at))
    )


@given(
    st.lists(
        st.sampled_from(
            [
                "a",
                "b.1",
                "0.5",
                "2",
                "1e",
                "(1-a)",
                "( 1 - b.1 )",
                "(1/3)",
                "(a-b)",
                "(a-a)",
                "*",
                "*",
                "+",
                " ",
            ]
        ),
        max_size=7,
    )
)
def test_sharing_factors_reads_what_the_grammar_reads(pieces):
    def outcome(read):
        try:
            return list(read(Span(source_of("", text := "".join(pieces)), 0, len(text))))
        except MptError as error:
            return str(error)

    assert outcome(formulas.FormulaReader()) == outcome(formulas._read_formula)


def test_exports_keep_the_factors_in_the_order_of_the_tree(pairs, tmp_path):
    mptalg.save(pairs["combined"], path := tmp_path / "m.model")
    assert "(1-c)*u*(1-u) + (1-c)*(1-u)*u" in path.read_text()


def test_equations_that_are_no_tree_stay_equations(write):
    text = "t A a*b*c\nt B (1-a)*(1-b)*(1-c)\nt C a*(1-b)\nt D b*(1-c)\nt E c*(1-a)\n"
    assert "equations" in str(mptalg.load(write("m.eqn", text)))


def test_the_easy_format_lets_sums_decide_about_comments(write):
    text = "# old\nd + (1-d)*g\n# misses\n(1-d)*(1-g)\n# new\ng\n1-g\n \nd\n1-d"
    assert [len(labels) for labels in mptalg.load(write("m.model", text)).layout.values()] == [
        2,
        2,
        2,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BODY + BODY, r"m.eqn:6:1.*tree `old` sum to 2(.|\n)*written twice"),
        (BODY.replace("(1-d)*g", "(1-D)*g"), "did you mean `d` for `D`"),
        (BODY.replace("new cr (1-g)", "new cr (1-g-d)"), r"m.eqn:5:8.*can be negative"),
        (BODY.replace("(1-d)*(1-g)", "(1-d) * 1-g"), "parentheses are missing"),
        (BODY.replace("new cr (1-g)", "new cr 1-2*g"), r"can be negative(.|\n)*split the choice"),
        ("x a d(1-g)\nx b (1-d)g\n" + BODY, "m.eqn:1:5"),
        ("5\nx a d\n" + BODY, "tree `x` sum to"),
        (BODY.replace("hit d", "hit pnorm(d)"), "has no functions"),
        (b"\xac\xed\x00\x05sr", "multiTree project"),
        ("", "no equations"),
    ],
)
def test_broken_models(write, content, message):
    with pytest.raises(MptError, match=message):
        mptalg.load(write("m.eqn", content))


def test_restriction_files(write):
    assert MODEL.where(
        restrictions=write("r", "# fixed\r\n\r\ng=.50\r\nd < 0.9 # why")
    ) == MODEL.where("g = 1/2, d < 0.9")
    with pytest.raises(MptError, match=r"r:2:1(.|\n)*did you mean `g`"):
        MODEL.where(restrictions=write("r", "d = 1\ngg = 0"))


def round_trip(model, path):
    files = mptalg.save(model, path)
    return mptalg.load(path).where(restrictions=files[1] if len(files) > 1 else None)


def assert_same_probabilities(model, other):
    theta = np.linspace(0.2, 0.8, len(model.parameters))
    values = dict(zip(model.parameters, theta))
    theirs = [
        values[name if name in values else name.removeprefix("p_")] for name in other.parameters
    ]
    assert naive.probabilities(other, theirs) == pytest.approx(naive.probabilities(model, theta))


@pytest.mark.parametrize("suffix", [".mpt", ".eqn", ".model", ".bmpt"])
def test_exports_keep_probabilities_order_and_constraints(sources, tmp_path, suffix):
    model = sources["m5c"].where("D2 < D1 < 0.9").split("New", 3)
    model = mptalg.Model(model.trees, model.labels[::-1], model.constraints)
    again = round_trip(model, tmp_path / f"m{suffix}")
    if suffix in (".eqn", ".model"):
        # Other tools take no bounds, so these formats hold the order in the equations.
        model = model.unorder()
    assert_same_probabilities(model, again)
    assert len(again.constraints.relations()) == len(model.constraints.relations())


def test_latex_escapes_names(tmp_path):
    mptalg.save(parse("θ_1 ? `50%` : `\\input{x}` where θ_1 < 1/3"), path := tmp_path / "m.tex")
    text = path.read_text()
    assert (
        r"50\%" in text
        and r"\input{" not in text
        and r"\theta" in text
        and r"\le \tfrac{1}{3}" in text
    )


def test_saving_loses_nothing(write, tmp_path):
    mine = write("m.restr", "my own restrictions")
    with pytest.raises(MptError, match="exists"):
        mptalg.save(MODEL.where("d = g"), tmp_path / "m.eqn")
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "my own restrictions"


@pytest.mark.parametrize("case", CASES, ids=[case["model"] for case in CASES])
def test_public_files(case, tmp_path):
    if case["status"] != "ok":
        with pytest.raises(MptError, match=r":\d+:\d+: error"):
            mptalg.load(PUBLIC / case["model"])
        return
    model = mptalg.load(PUBLIC / case["model"])
    sizes = len(model.trees), len(model.categories), len(model.parameters), mptalg.dim(model)
    assert sizes == tuple(case[key] for key in ("trees", "categories", "parameters", "rank"))
    for suffix in ".mpt", ".eqn", ".model":
        assert_same_probabilities(model, round_trip(model, tmp_path / f"m{suffix}"))
    for known in case.get("fits", ()):
        restricted = model.where(
            restrictions=known["restrictions"] and PUBLIC / known["restrictions"]
        )
        pooled = known["dataset"] == "pooled"
        g2 = mptalg.fit(
            restricted, PUBLIC / known["data"], pool=pooled, order=known.get("order")
        ).g2
        assert g2[0 if pooled else known["dataset"] - 1] == pytest.approx(known["g2"], abs=1e-4)


@pytest.mark.skipif(not CASES, reason="the public files are absent")
def test_forty_public_persons():
    model, data = (
        mptalg.load(PUBLIC / "broeder-2htm/5points.2htm.model"),
        PUBLIC / "broeder-2htm/broeder.csv",
    )
    sums = [
        mptalg.fit(model.where(order), data).g2.sum() for order in ("", "G1 < G2 < G3 < G4 < G5")
    ]
    assert sums == pytest.approx([102.2869, 139.1176], abs=1e-4)
