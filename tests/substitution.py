"""Formulas confirmed at rational points, with nothing from mptalg's algebra."""

import math
from fractions import Fraction

import sympy
from sympy import QQ
from sympy.polys.matrices import DomainMatrix

from mptalg.core.tree import Fork, Leaf


def value(expression, point):
    """A Fraction. `point` has the symbols by name."""
    if expression.is_Symbol:
        return point[expression.name]
    if expression.is_Rational:
        return Fraction(expression.p, expression.q)
    if expression.is_Pow:
        return value(expression.base, point) ** int(expression.exp)
    assert expression.is_Add or expression.is_Mul, expression
    return (sum if expression.is_Add else math.prod)(value(x, point) for x in expression.args)


def probabilities_and_slopes(model, point):
    """Each branch is walked, and differentiated by its logarithm."""
    p = dict.fromkeys(model.cells, Fraction(0))
    slopes = {cell: dict.fromkeys(model.parameters, Fraction(0)) for cell in model.cells}

    def reach(cell, c, factors):
        weight = c * math.prod(point[x] ** a * (1 - point[x]) ** b for x, a, b in factors)
        p[cell] += weight
        for x, a, b in factors:
            slopes[cell][x] += weight * (a / point[x] - b / (1 - point[x]))

    def walk(tree, nodes, c, path):
        node = next(nodes)
        if isinstance(node, Leaf):
            reach((tree, node.category), c, path)
        elif not isinstance(node, Fork):
            for category, terms in node.rows:
                for d, factors in terms:
                    reach((tree, category), c * d, [*path, *factors])
        elif isinstance(node.weight, str):
            walk(tree, nodes, c, [*path, (node.weight, 1, 0)])
            walk(tree, nodes, c, [*path, (node.weight, 0, 1)])
        else:
            walk(tree, nodes, c * node.weight, path)
            walk(tree, nodes, c * (1 - node.weight), path)

    for tree in model.resolved:
        walk(tree.name, iter(tree.nodes), Fraction(1), [])
    return list(p.values()), [list(row.values()) for row in slopes.values()]


def inner_point(model, rng):
    point = {}
    for name in [*model.constraints.below, *model.parameters]:
        low, high = model.constraints.ranges.get(name, (0, 1))
        low = max([low, *(point[x] for x in model.constraints.below.get(name, ()))])
        point.setdefault(
            name, low + (high - low) * Fraction(int(rng.integers(1, 100_003)), 100_003)
        )
    return point


def matrix(rows, width):
    entries = [[QQ(x.numerator, x.denominator) for x in row] for row in rows]
    return DomainMatrix(entries, (len(rows), width), QQ)


def gradients(expressions, names, point):
    return [[value(f.diff(sympy.Symbol(x)), point) for x in names] for f in expressions]


def confirm(explanation, rng, points=2):
    """Assert every formula that there is, and return how many there are."""
    e, model = explanation, explanation.model
    names, count = model.parameters, len(model.parameters)
    for _ in range(points):
        theta = inner_point(model, rng)
        p, slopes = probabilities_and_slopes(model, theta)
        data = dict(zip(model.categories, p))
        unknown = {
            n.name: Fraction(int(rng.integers(1, 500))) for n in e.sizes.values() if n.is_Symbol
        }
        sizes = [value(e.sizes[tree], unknown) for tree, _ in model.cells]
        for category, formula in e.probabilities.items():
            assert value(formula, theta) == data[category]
        possible = [(n, q, row) for n, q, row in zip(sizes, p, slopes) if q]
        information = [
            [
                sum((n * row[r] * row[s] / q for n, q, row in possible), Fraction(0))
                for s in range(count)
            ]
            for r in range(count)
        ]
        if e.fisher is not None:
            found = [[value(x, theta | unknown) for x in row] for row in e.fisher.tolist()]
            assert found == information
        if e.determinant is not None:
            assert matrix([[value(e.determinant, theta | unknown)]], 1).det() == (
                matrix(information, count).det()
            )
        known = dict(data)
        for name, formula in e.inverse.items():
            known[name] = value(formula, known)
            assert known[name] == theta[name]
        assert all(value(f, data) == 0 for f in e.invariants)
        assert all(value(f, data) >= 0 for f in e.inequalities)
    rank = matrix(slopes, count).rank()
    own = gradients(e.identified_functions, names, theta)
    assert matrix([*slopes, *own], count).rank() == rank
    if "identified_functions" not in e.notes:
        assert matrix(own, count).rank() == rank
    if "invariants" not in e.notes:
        assert len(e.invariants) >= len(p) - len(model.trees) - rank
    matrices = [x for x in (e.fisher, e.determinant) if x is not None]
    lists = e.probabilities, e.inverse, e.identified_functions, e.invariants, e.inequalities
    return len(matrices) + sum(map(len, lists))
