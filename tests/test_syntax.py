import gc
import os
import random
import sys
import typing
from fractions import Fraction

import attrs
import lark
import pytest
from hypothesis import given

import mptalg
from mptalg import parse, syntax
from mptalg import strategies as some
from mptalg.language import parser
from mptalg.syntax import Choice, Name, Number
from tests.programs import Programs

CASES = int(os.environ.get("MPTALG_PROGRAMS", 300))


def test_unparsing_and_parsing_gives_the_same_tree():
    seen = set()
    for seed in range(CASES):
        tree = Programs(random.Random(seed)).program(1 + seed % 3)
        text = syntax.unparse(tree)
        assert syntax.parse(text) == tree, text
        tidy = mptalg.fmt(text)
        assert hash(syntax.parse(tidy)) == hash(tree) and mptalg.fmt(tidy) == tidy, text
        seen.update(map(type, syntax.walk(tree)))
    assert seen == {x for x in vars(syntax).values() if attrs.has(x)} - {syntax.Syntax}
    assert seen > set(typing.get_args(syntax.Expression))


def test_nodes_compare_without_their_places():
    (model,) = syntax.parse("  (p) ? X : 0.5 ? Y : `Z`").statements
    built = Choice(Name("p"), Name("X"), Choice(Number(0.5), Name("Y"), Name("Z", True)))
    assert model.value == built and model.value.start == 2
    assert eval(repr(built), vars(syntax) | {"Fraction": Fraction}) == built
    for other in Name("X"), attrs.evolve(built, yes=Name("Y")), attrs.evolve(built, no=built), "p":
        assert built != other
    assert syntax.parse("f([a], b)") != syntax.parse("f([a, b])")


def test_a_tree_builds_a_model_and_its_mistakes_quote_its_text():
    tree = Choice(Name("p"), Name("not sure"), Name("Y"))
    assert parse(tree) == parse("p ? `not sure` : Y")
    with pytest.raises(mptalg.MptError, match=r"<syntax>:1:18: error: expected a tree, found a n"):
        parse(attrs.evolve(tree, no=Number(1)))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (Choice("p", Name("X"), Name("Y")), "`Choice.weight` cannot be 'p'"),
        (Name("a\nb"), "one line"),
        (syntax.Text('a") # '), "double quotes"),
        (syntax.Logic("xor", (Name("a"), Name("b"))), "`Logic.word`"),
        (syntax.Logic("not", (Name("a"), Name("b"))), "operand"),
        (syntax.Arithmetic((Name("a"),) * 3, ("+", "*")), "one sum"),
        (syntax.Arithmetic((Name("a"),) * 3, ("+",)), "one sign"),
        (syntax.Program((syntax.NamedModel(None, Name("X")),) * 2), "a name for each model"),
    ],
)
def test_a_malformed_tree_is_refused(node, message):
    with pytest.raises(mptalg.MptError, match=message):
        syntax.unparse(node)


def test_deep_trees_need_no_recursion():
    text = "f(" * 5000 + "X" + ")" * 5000 + "\n"
    tree, again = syntax.parse(text), syntax.parse(text)
    assert tree == again and hash(tree) == hash(again) and repr(tree).count("Call(") == 5000
    renamed = syntax.transform(tree, lambda node: Name("Y") if node == Name("X") else node)
    assert syntax.unparse(renamed) == text.replace("X", "Y")


def test_nothing_process_wide_changes(monkeypatch):
    def refuse(*_):
        raise AssertionError("a setting of the whole process was changed")

    for name in "disable", "enable", "freeze", "set_threshold":
        monkeypatch.setattr(gc, name, refuse)
    monkeypatch.setattr(sys, "setrecursionlimit", refuse)
    build, switches = lark.Lark.__init__, dict(vars(lark.lexer))

    def watched(*arguments, **options):
        assert vars(lark.lexer) == switches
        build(*arguments, **options)

    monkeypatch.setattr(lark.Lark, "__init__", watched)
    parser._parser.cache_clear()
    assert parse("rename(" * 1500 + "layer(a ? X : Y, 2)" + ", a -> a)" * 1500).size == 4
    assert mptalg.verify("assert " + "not " * 3000 + "(" * 2000 + "pi" + " + 1)" * 2000 + " > 2003")


@given(some.trees(constants=True))
def test_folding_with_join_rebuilds_a_tree(tree):
    assert tree.fold(leaf=lambda x: x, fork=mptalg.join) == tree


def test_fold():
    model = parse("{ tree one = a ? (b ? X : Y) : Z  tree two = equations { X = a, Y = 1-a } }")
    shape = model.where("b = 1/2").fold(str.lower, lambda *parts: parts, "one")
    assert shape == ("a", (Fraction(1, 2), "x", "y"), "z")
    for tree, message in (None, "several trees"), ("on", "`one`"), ("two", "binary"):
        with pytest.raises(mptalg.MptError, match=message):
            model.fold(str, max, tree)
    deep = parse("p ? X : " * 2000 + "Y")
    assert deep.fold(lambda _: 0, lambda _, yes, no: 1 + max(yes, no)) == 2000
