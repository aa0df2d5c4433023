"""The identities speak of mptalg's operators and information.

Each is read on generated trees: indices run over real categories, and symbols take the trees'
exact probabilities and gradients. The premises must then be true, and both sides must equal what
mptalg computes for the tree that its own operator builds. Nothing here uses the reduction.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mptalg
from mptalg import strategies
from mptalg.checking import features
from proofs import calculus
from proofs import identities as named
from proofs.identities import THEOREMS


class Value(NamedTuple):
    """With its derivatives by θ_r and θ_s."""

    value: Fraction
    r: Fraction = Fraction(0)
    s: Fraction = Fraction(0)


def total(values):
    return Value(*map(sum, zip(Value(Fraction(0)), *values)))


def evaluate(x, meaning, at):
    """`meaning` has a list for each index and a value for each symbol, or tables of them."""

    def inner(part, more=()):
        return evaluate(part, meaning, at | dict(more))

    def looked_up(key, index):
        return meaning[key][at[index]] if index else meaning[key]

    match x:
        case calculus.Number(value):
            return Value(Fraction(value))
        case calculus.Symbol(_, index):
            found = looked_up(x, index)
            return found if isinstance(found, Value) else Value(Fraction(found))
        case calculus.Add(terms):
            return total(map(inner, terms))
        case calculus.Sum(index, of):
            return total(inner(of, {index: item}) for item in looked_up(index, index.within))
        case calculus.Negative(of):
            return Value(*(-part for part in inner(of)))
        case calculus.Multiply(factors):
            a, b = map(inner, factors)
            return Value(
                a.value * b.value, a.r * b.value + a.value * b.r, a.s * b.value + a.value * b.s
            )
        case calculus.Reciprocal(of):
            a = inner(of)
            return Value(1 / a.value, -a.r / a.value**2, -a.s / a.value**2)
        case calculus.Derivative(by, of):
            return Value(getattr(inner(of), by))
        case calculus.Information(of):
            a = inner(of)
            return Value(a.r * a.s / a.value)


class Case:
    """Two trees, a point, and an entry (r, s) of the information."""

    def __init__(self, draw):
        self.A, self.B = draw(strategies.disjoint_pairs(True, max_leaves=5, constants=True))
        names = sorted({*self.A.parameters, *self.B.parameters, "root"})
        values = st.integers(1, 12).map(lambda x: Fraction(x, 13))
        self.t = {name: draw(values) for name in names}
        self.r, self.s, self.u = (draw(st.sampled_from(names)) for _ in range(3))
        self.chosen = draw(st.lists(st.sampled_from(self.A.labels), min_size=1, unique=True))
        self.others = [x for x in self.A.labels if x not in self.chosen]

    def parameter(self, name):
        return Value(self.t[name], Fraction(name == self.r), Fraction(name == self.s))

    def probabilities(self, tree):
        def category(x):
            slopes = features.gradient(tree, x, features.Point(self.t)).entries
            value = features.prob(tree, x, features.Point(self.t))
            return Value(value, slopes.get((self.r,), 0), slopes.get((self.s,), 0))

        return {x: category(x) for x in tree.labels}

    def information(self, model, n=1):
        return features.fisher(model, features.Point(self.t), n).entries.get((self.r, self.s), 0)

    def both(self, first, second):
        p, q = self.probabilities(first), self.probabilities(second)
        return {named.i: p, named.p: p, named.j: q, named.q: q}

    def scions(self, trees):
        categories = {k: self.probabilities(tree) for k, tree in enumerate(trees)}
        return {
            named.k: categories,
            named.g: {k: [(k, x) for x in own] for k, own in categories.items()},
            named.y: {(k, x): p for k, own in categories.items() for x, p in own.items()},
        }

    def branches(self, tree):
        """Each as a category of its own."""
        count = iter(range(tree.size))
        return tree.fold(leaf=lambda x: f"{x}_{next(count)}", fork=mptalg.join)

    def expected_uses(self, tree):
        at = features.Point(self.t)
        return sum(
            features.branch_prob(x, at)
            * (features.successes(x, self.r) + features.failures(x, self.r))
            for label in tree.labels
            for x in features.branches(tree, label)
        )


def further_fork(case, weight, arm):
    """A branch of A, followed by one more fork."""
    tree = case.branches(case.A)
    leaf = tree.labels[case.A.labels.index(case.chosen[0])]
    [branch] = features.branches(tree, leaf)
    meaning = {
        named.w: case.probabilities(tree)[leaf],
        named.a: features.successes(branch, case.r),
        named.b: features.failures(branch, case.r),
        named.theta: case.parameter(case.r),
        named.u: case.parameter(weight),
    }
    longer = tree.replace({leaf: mptalg.join(weight, "Yes", "No")})
    return meaning, case.probabilities(longer)[arm].r


def other_than_r(case):
    return next(x for x in (case.u, *case.t) if x != case.r)


def lemma_2(case):
    apart = case.branches(case.A)
    branches = {x: features.branches(apart, x)[0] for x in apart.labels}
    meaning = {
        named.j: case.A.labels,
        named.h: {x: [y for y in branches if y.startswith(f"{x}_")] for x in case.A.labels},
        named.branch: case.probabilities(apart),
        named.theta: case.parameter(case.r),
        named.theta_s: case.parameter(case.s),
    }
    for a, b, name in (named.a_r, named.b_r, case.r), (named.a_s, named.b_s, case.s):
        meaning[a] = {x: features.successes(branch, name) for x, branch in branches.items()}
        meaning[b] = {x: features.failures(branch, name) for x, branch in branches.items()}
    return meaning, case.information(case.A)


def lemma_3(case):
    meaning, x = case.both(case.A, case.B), case.chosen[0]
    meaning |= {named.x: meaning[named.p][x], named.i: set(case.A.labels) - {x}}
    return meaning, case.information(case.A.replace({x: case.B}))


def proposition_2(case):
    model = mptalg.forest(one=case.A, two=case.B)
    meaning = case.scions([case.A, case.B]) | {named.c: [Fraction(2, 7), Fraction(5, 7)]}
    return meaning, case.information(model.pool([2, 5]))


def loss(case, categories):
    return case.information(case.A) - case.information(case.A.merge(categories, "Merged"))


def proposition_3(case):
    p = case.probabilities(case.A)
    meaning = {named.i: case.others, named.p: p, named.k: case.chosen, named.z: p}
    return meaning, loss(case, case.chosen)


def proposition_3_pair(case):
    p, pair = case.probabilities(case.A), [*case.chosen, *case.others][:2]
    return {named.p1: p[pair[0]], named.p2: p[pair[1]]}, loss(case, pair)


def proposition_4(case):
    meaning = case.both(case.A, case.B) | {named.u: case.parameter(case.u)}
    return meaning, case.information(mptalg.join(case.u, case.A, case.B))


def grafting(case):
    """The chosen categories get copies of B and of A in turn."""
    p, trees = case.probabilities(case.A), [case.B, case.A]
    groups = [case.chosen[::2], case.chosen[1::2]]
    meaning = {named.i: case.others, named.p: p, named.f: groups, named.replaced: p}
    copies = {x: mptalg.extend([x, tree]) for tree, xs in zip(trees, groups) for x in xs}
    return meaning | case.scions(trees), case.A.replace(copies)


def proposition_5(case):
    meaning, whole = grafting(case)
    return meaning, case.information(whole)


def proposition_5_bound(case):
    meaning, whole = grafting(case)
    counts = [len(case.B.parameters), len(case.A.parameters)]
    left_alone = sum(case.probabilities(whole)[x].value for x in case.others)
    return meaning | {named.S: counts}, -sum(counts) * left_alone


def proposition_7(case):
    return case.both(case.A, case.B), case.information(case.A.extend(case.B))


def proposition_8(case):
    layers = min(len(case.chosen), 2)
    meaning = case.both(case.A, case.A.layer(layers)) | {named.d: layers}
    return meaning, case.information(case.A.layer(layers + 1))


def proposition_9(case, weight):
    arms = case.branches(case.A), case.branches(case.B)
    meaning = case.both(*arms) | {
        named.theta: case.parameter(case.r),
        named.u: case.parameter(weight),
        named.delta: case.r == case.s,
        named.U_A: case.expected_uses(case.A),
        named.U_B: case.expected_uses(case.B),
    }
    return meaning, case.information(mptalg.join(weight, *arms))


def proposition_9_bound(case):
    joined = mptalg.join(case.u, case.A, case.B)
    meaning, most = proposition_9(case, case.u)[0], features.uses(joined, case.r)
    return meaning | {named.m: most, named.e: case.u == case.r}, most - case.expected_uses(joined)


READINGS = {
    "LEMMA_2_SUCCESS": lambda case: further_fork(case, case.r, "Yes"),
    "LEMMA_2_FAILURE": lambda case: further_fork(case, case.r, "No"),
    "LEMMA_2_OTHER_FORK": lambda case: further_fork(case, other_than_r(case), "Yes"),
    "LEMMA_2": lemma_2,
    "LEMMA_3": lemma_3,
    "PROPOSITION_2": proposition_2,
    "PROPOSITION_3": proposition_3,
    "PROPOSITION_3_PAIR": proposition_3_pair,
    "PROPOSITION_4": proposition_4,
    "PROPOSITION_5": proposition_5,
    "PROPOSITION_5_BOUND": proposition_5_bound,
    "PROPOSITION_7": proposition_7,
    "PROPOSITION_8": proposition_8,
    "PROPOSITION_9_OWN_FORK": lambda case: proposition_9(case, case.r),
    "PROPOSITION_9_OTHER_FORK": lambda case: proposition_9(case, other_than_r(case)),
    "PROPOSITION_9_BOUND": proposition_9_bound,
}


def free_index_values(theorem, meaning):
    """For the indices that some equations leave unsummed."""
    if theorem is named.LEMMA_2:
        return [{named.h: x} for x in meaning[named.branch]]
    return [{named.k: x} for x in meaning.get(named.k, [None])]


@pytest.mark.parametrize("name", THEOREMS)
def test_both_sides_are_what_mptalg_computes(name):
    theorem, values = THEOREMS[name], set()

    @settings(max_examples=math.ceil(settings().max_examples / 5))
    @given(st.data())
    def check(data):
        case = Case(data.draw)
        meaning, computed = READINGS[name](case)
        for at in free_index_values(theorem, meaning):
            for premise in theorem.given:
                left, right = (evaluate(x, meaning, at) for x in (premise.left, premise.right))
                assert left == right if premise.everywhere else left.value == right.value
        for side in theorem.claim.left, theorem.claim.right:
            assert evaluate(side, meaning, at).value == computed
        values.add(computed)

    check()
    assert len(values - {0}) >= 3
