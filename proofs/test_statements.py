"""Every claim of a `.mpt` file here holds, and every claim of its false twin is refuted."""

from pathlib import Path
from typing import NamedTuple

import attrs
import pytest
from hypothesis import settings

import mptalg
from mptalg import syntax

FOLDER = Path(__file__).parent
STATEMENTS = sorted(x.stem for x in FOLDER.glob("*.mpt") if not x.stem.endswith("_false"))


class Reach(NamedTuple):
    """Leaves in each tree. `mptalg verify FILE` goes further."""

    exhaustive: int
    sampled: int


ONE_TREE, TWO_TREES, MANY_TREES = Reach(4, 6), Reach(3, 4), Reach(2, 4)
REACH = {
    "lemma_2": ONE_TREE,
    "lemma_3": MANY_TREES,
    "proposition_3": ONE_TREE,
    "proposition_4": TWO_TREES,
    "proposition_5": MANY_TREES,
    "proposition_6": MANY_TREES,
    "proposition_7": TWO_TREES,
    "proposition_8": Reach(4, 4),
    "proposition_9": ONE_TREE,
}


def bounded(program, leaves):
    def change(node):
        if isinstance(node, syntax.Variable) and node.kind in ("tree", "model"):
            return attrs.evolve(node, values=range(2, leaves + 1))
        return node

    return syntax.unparse(syntax.transform(syntax.parse(program), change))


@pytest.mark.parametrize("name", STATEMENTS)
def test_it_holds(name):
    reach, examples = REACH[name], settings().max_examples // 5
    program = bounded((FOLDER / f"{name}.mpt").read_text("utf-8"), reach.sampled)
    for result in mptalg.verify(program, scope=reach.exhaustive, examples=examples):
        assert result.verdict == "holds", result
        assert result.cases >= examples, result


@pytest.mark.parametrize("name", STATEMENTS)
def test_its_false_twins_are_refuted(name):
    for result in mptalg.verify(FOLDER / f"{name}_false.mpt"):
        assert result.verdict == "refuted", result
        if result.counterexample:
            assert mptalg.verify(result.counterexample)[-1].verdict == "refuted"
