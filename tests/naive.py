"""Slow, obvious references. They walk the trees themselves and share no numerics with mptalg."""

import itertools
import math
import warnings
from fractions import Fraction

import numpy as np
from scipy.optimize import minimize

from mptalg.algebra.compose import where
from mptalg.core.constraints import Relation
from mptalg.core.model import model_of
from mptalg.core.tree import Fork, Leaf, Tree
from mptalg.errors import MptError


def probabilities(model, theta):
    """Category probabilities. The last axis of theta follows model.parameters."""
    values = dict(zip(model.parameters, np.moveaxis(np.asarray(theta), -1, 0)))
    one = np.ones(np.shape(theta)[:-1])

    ties = dict(model.constraints.equalities)

    def value(name):
        name = ties.get(name, name)
        for defined, formula in model.constraints.definitions:
            if isinstance(name, str) and name == ties.get(defined, defined):
                return sum(product(c, factors) for c, factors in formula.terms)
        return values[name] if isinstance(name, str) else float(name)

    def product(c, factors):
        return float(c) * math.prod(value(x) ** a * (1 - value(x)) ** b for x, a, b in factors)

    def walk(tree, nodes, reach):
        node = next(nodes)
        if isinstance(node, Fork):
            walk(tree, nodes, reach * value(node.weight))
            walk(tree, nodes, reach * (1 - value(node.weight)))
        elif isinstance(node, Leaf):
            p[tree, node.category] = p[tree, node.category] + reach
        else:
            for category, terms in node.rows:
                for c, factors in terms:
                    p[tree, category] = p[tree, category] + reach * product(c, factors)

    p = dict.fromkeys(model.cells, 0 * one)
    for tree in model.trees:
        walk(tree.name, iter(tree.nodes), one)
    return np.stack(list(p.values()), axis=-1)


def slacks(model, theta):
    values = dict(zip(model.parameters, np.moveaxis(theta, -1, 0)))
    rows = [values[high] - values[low] for low, high in model.constraints.order]
    for name, (low, high) in model.constraints.bounds:
        rows += [values[name] - float(low), float(high) - values[name]]
    return np.stack(rows or [np.ones(theta.shape[:-1])], axis=-1)


def kernel(model, counts, theta):
    return np.log(np.maximum(probabilities(model, theta), 1e-300)) @ np.asarray(counts, float)


def best_kernel(model, counts, points=20_000, climbs=12):
    """The best of many random points, and of SLSQP climbs from the best ones that lie apart."""
    count = len(model.parameters)
    if not count:
        return float(kernel(model, counts, np.zeros(0)))
    theta = np.sin(np.random.default_rng(0).uniform(0, np.pi / 2, (points, count))) ** 2
    theta = theta[(slacks(model, theta) >= 0).all(axis=1)]
    values = kernel(model, counts, theta)
    best, theta = values.max(), theta[np.argsort(-values)]
    scale, steps = max(1.0, float(np.sum(counts))), 1e-20j * np.eye(count)
    for _ in range(climbs):
        if not len(theta):
            break

        def loss(x):
            logs = np.log(probabilities(model, x + steps) + 1e-300) @ np.asarray(counts, float)
            return -logs[0].real / scale, -logs.imag * 1e20 / scale

        with warnings.catch_warnings():
            # Older SciPy says so when SLSQP clips a step.
            warnings.filterwarnings("ignore", "Values in x were outside bounds")
            found = minimize(
                loss,
                theta[0],
                jac=True,
                method="SLSQP",
                bounds=[(1e-12, 1 - 1e-12)] * count,
                constraints={"type": "ineq", "fun": lambda x: slacks(model, x)},
                options={"ftol": 1e-14, "maxiter": 200},
            )
        if (slacks(model, found.x) >= -1e-13).all():
            best = max(best, kernel(model, counts, found.x))
        theta = theta[np.abs(theta - theta[0]).max(axis=1) > 0.25]
    return float(best)


def data_sets(model, sizes):
    def of_tree(size, categories):
        draws = itertools.combinations_with_replacement(range(categories), size)
        return [[draw.count(j) for j in range(categories)] for draw in draws]

    trees = [of_tree(size, len(labels)) for size, labels in zip(sizes, model.layout.values())]
    for parts in itertools.product(*trees):
        ways = math.prod(math.factorial(sum(x)) / math.prod(map(math.factorial, x)) for x in parts)
        yield [x for part in parts for x in part], ways


def nml(model, sizes):
    terms = (w * math.exp(best_kernel(model, x, 2000, 4)) for x, w in data_sets(model, sizes))
    return math.log(sum(terms))


def jacobian(model, theta):
    """By the complex step, with a row for each parameter."""
    steps = 1e-20j * np.eye(theta.shape[-1])
    return probabilities(model, theta[..., None, :] + steps).imag * 1e20


def fisher(model, theta, sizes):
    n = np.repeat(sizes, [len(labels) for labels in model.layout.values()])
    slopes = jacobian(model, theta)
    weighted = slopes * (n / np.maximum(probabilities(model, theta), 1e-300))[..., None, :]
    return weighted @ np.swapaxes(slopes, -1, -2)


def fia(model, sizes, points=200_000):
    """Equation 6 by plain Monte Carlo with rejection: the value and its standard error."""
    count = len(model.parameters)
    theta = np.random.default_rng(0).beta(0.5, 0.5, (points, count)).clip(1e-12, 1 - 1e-12)
    root = np.sqrt(np.abs(np.linalg.det(fisher(model, theta, sizes))))
    weight = root * (np.pi * np.sqrt(theta * (1 - theta))).prod(axis=1)
    weight *= (slacks(model, theta) >= 0).all(axis=1)
    value = math.log(weight.mean()) - count / 2 * math.log(2 * math.pi)
    return value, weight.std() / weight.mean() / math.sqrt(points)


def random_model(rng):
    """One or two trees with tied parameters, repeated categories, constants and constraints."""
    names = list("abcde"[: rng.integers(1, 6)])

    def grow(leaves, labels):
        if leaves == 1:
            return [Leaf(str(rng.choice(labels)))]
        weight = (
            Fraction(int(rng.integers(1, 4)), 4) if rng.random() < 0.1 else str(rng.choice(names))
        )
        left = int(rng.integers(1, leaves))
        return [Fork(weight), *grow(left, labels), *grow(leaves - left, labels)]

    labels = list("VWXYZ"[: rng.integers(2, 6)])
    trees = [
        Tree(f"t{k}", tuple(grow(rng.integers(3, 11), labels))) for k in range(rng.integers(1, 3))
    ]
    model = model_of(trees)
    for _ in range(rng.choice([0, 0, 1, 2, 3]) if model.parameters else 0):
        sides = [str(x) for x in rng.choice(model.parameters, 2)]
        if rng.random() < 0.3:
            sides[rng.integers(2)] = Fraction(int(rng.integers(2, 9)), 10)
        try:
            model = where(model, [Relation(sides[0], "<", sides[1])])
        except MptError:
            continue
    return model


def random_counts(rng, model, size):
    shares = (rng.dirichlet(np.full(len(labels), 0.7)) for labels in model.layout.values())
    return np.concatenate([rng.multinomial(size, p) for p in shares]).astype(float)
