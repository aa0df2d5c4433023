import contextlib
import os
import random
from pathlib import Path

import lark
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mptalg
from mptalg import parse
from mptalg import strategies as some
from mptalg.core.notation import KEYWORDS
from mptalg.language import parser

BAD = sorted(Path(__file__).with_name("bad").glob("*.mpt"))
EXAMPLES = sorted(Path(__file__).parent.with_name("examples").glob("*.mpt"))
NAMES = st.text(
    st.characters(
        exclude_characters="\n\r", exclude_categories=["Cs", "Mn", "Mc"], max_codepoint=0x600
    ),
    min_size=1,
    max_size=4,
) | st.sampled_from(["tree", "pi", "t.1", "1", "model", "merge"])


@pytest.mark.parametrize("start", ["program", "formula", "restrictions"])
def test_the_grammar_has_no_conflicts(start):
    strict = lark.Lark(parser.grammar(), start=start, parser="lalr", lexer="basic", strict=True)
    words = {t.pattern.value for t in strict.terminals if t.pattern.value.isalpha()}
    expected = KEYWORDS | parser.CONNECTIVES
    assert words == expected or (start != "program" and words < expected)


@pytest.mark.parametrize("path", BAD, ids=lambda path: path.stem)
def test_bad_programs(path, monkeypatch):
    """MPTALG_ACCEPT=1 rewrites the expected messages, for review in the diff."""
    monkeypatch.chdir(path.parent)
    with pytest.raises(mptalg.MptError) as error:
        mptalg.load_all(path.name)
    if os.environ.get("MPTALG_ACCEPT"):
        path.with_suffix(".txt").write_text(f"{error.value}\n", encoding="utf-8")
    assert f"{error.value}\n" == path.with_suffix(".txt").read_text(encoding="utf-8")


@st.composite
def odd_models(draw):
    model = draw(some.models(constants=True))
    if draw(st.booleans()):
        model = model.replace(X=parse("equations { Y = 2*u*(1-u), Never = 0, X = u^2 + (1-u)^2 }"))
    if len(model.parameters) > 1:
        model = (
            model.where(
                draw(st.sampled_from(["", f"a = {model.parameters[-1]}", "a = 1/3", "a = 0"]))
            )
            if "a" in model.parameters
            else model
        )
    model = draw(some.orders(model, bounds=True))
    old = [*model.written_parameters, *model.labels, *model.layout]
    new = draw(st.lists(NAMES, min_size=len(old), max_size=len(old), unique=True))
    with contextlib.suppress(mptalg.MptError):
        model = model.rename(dict(zip(old, new)))
    return mptalg.Model(model.trees, tuple(draw(st.permutations(model.labels))), model.constraints)


@given(odd_models())
def test_printing_and_parsing_gives_the_same_model(model):
    assert parse(str(model)) == model
    assert parse(mptalg.fmt(str(model))) == model


@pytest.mark.parametrize("name", ["\x1a", "b\x1a", "\ufeff"])
def test_a_name_keeps_characters_that_the_ends_of_a_file_lose(name):
    model = parse("a ? X : b ? Y : Z").rename(a=name)
    assert parse(str(model)).parameters == (name, "b")


def test_line_breaks_carry_no_meaning():
    text = (
        "let f(x) = x ? A : B model m = { tree one = f(a) "
        "tree two = b ? f(1/3) : letter } where a < b"
    )
    assert parse(text) == parse(text.replace(" ", "\n"))
    assert parse(text).labels == ("A", "B", "letter")


def test_names_in_any_script():
    assert parse("θ1 ? पुराना : 新").categories == ("main.पुराना", "main.新")
    assert parse("e\u0301 ? X : Y where \u00e9 < 0.5").parameters == ("\u00e9",)


def test_a_name_that_only_a_label_can_be_may_equal_a_definition():
    model = parse(
        "let old = a ? X : Y  model m = rename(conditions({tree old = old}, [old]), old_old -> old)"
    )
    assert model.categories == ("old.X", "old.Y")


def test_an_unused_definition_is_a_warning():
    with pytest.warns(mptalg.MptWarning, match="`spare` is never used"):
        parse("let spare = a ? X : Y  model m = b ? X : Y")


def test_subtractions_that_stay_positive_are_probabilities():
    for text, value in (
        ("1 - a*b", 0.82),
        ("1 - 3*a*(1-a)", 0.37),
        ("1 - a - (1-a)*b", 0.28),
        ("(1-a)**2 / 2", 0.245),
    ):
        model = parse(f"equations {{ X = {text}, Y = 1 - ({text}) }}")
        assert model.probabilities({x: {"a": 0.3, "b": 0.6}[x] for x in model.parameters})[
            0
        ] == pytest.approx(value)


def test_fmt():
    messy = (
        "# top\nlet  f( x )=x?A:B # why\n\n\n\nmodel m={tree a=f(1 "
        "/ 3) tree b=p\n? A # yes\n:f(q)} where p<q\n"
    )
    tidy = (
        "# top\nlet f(x) = x ? A : B  # why\n\nmodel m = {\n  tree a = f(1/3)\n "
        " tree b = p\n    ? A  # yes\n    : f(q)\n} where p < q\n"
    )
    assert mptalg.fmt(messy) == tidy == mptalg.fmt(tidy)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_are_formatted(path):
    text = path.read_text(encoding="utf-8")
    assert mptalg.fmt(text) == text


SAMPLES = {
    "m.mpt": """params a, b
        let f(x) = x ? A : B
        let one = { tree t = b ? f(a) : equations { C = a^2, D = 1-a*a } }
        model m = rename(layer(one, 2), t -> u) where a < b < 0.9
        property p(T: tree, n: 1..3) assert nml(T, n) >= ln(1) - dim(m)/2""",
    "m.eqn": "3\nold hit d\nold hit (1-d)*g*2/2\nold miss (1-d)*(1-g)\nnew fa g^1\nnew cr 1-g\n",
    "m.model": "# old\nd + (1-d)*g # hit\n(1-d)*(1-g)\n\ng\n(1-g)\n",
    "m.bmpt": "x: aAbBC\ny: a1 A 1/2 B C\n",
    "r.restr": "a = b # tie\n0.1 < b < 1/2\n",
    "d.csv": 'Title\nid,X,Y,Z\n1,3,4,5\n"b",0,1.5,2\n',
    "l.csv": "id;tree;category;count\n1;main;X;3\n1;main;Y;4\n1;main;Z;5\n",
    "t.txt": "subject response\n1 X\n1 Y\n2 X\n",
    "d.mdt": "title\nX 1\nY 2\nZ 3\n===\nmore\nX 1\nY 0\nZ 3\n===\n",
}


@pytest.mark.filterwarnings("ignore::mptalg.MptWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_text_gives_a_result_or_an_input_error(name, write):
    rng, model, outcomes = random.Random(0), parse("a ? X : b ? Y : Z"), set()
    pieces = [*'()[]{}?:,;=<*+-/^.#`"\t\n 019aX\0é', "->", "1e999", "where", "let", "NA", "\n\n"]
    readers = {".restr": lambda path: model.where(restrictions=path)} | dict.fromkeys(
        (".csv", ".txt", ".mdt"), lambda path: mptalg.read_data(path, model)
    )
    for _ in range(600):
        text = SAMPLES[name]
        for _ in range(rng.randint(0, 3)):
            start, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
            piece = rng.choice([rng.choice(pieces), "", text[other : other + rng.randint(1, 9)]])
            text = text[:start] + piece + text[start + rng.choice([0, 1, 1, 4, 20]) :]
        try:
            readers.get(Path(name).suffix, mptalg.load)(write(name, text))
            outcomes.add("result")
        except mptalg.MptError as error:
            outcomes.add("error" if str(error) else "empty")
    assert outcomes == {"result", "error"}
