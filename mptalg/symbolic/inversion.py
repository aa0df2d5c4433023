"""Proofs that parameters are globally identified: rational functions of the probabilities.

Parameters are recovered in rounds, and each round may use those of earlier ones. What is left
over is not shown to be ambiguous; `overlap` searches it numerically.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mptalg.core import polynomial
from mptalg.core.constraints import connected
from mptalg.core.model import Model
from mptalg.core.polynomial import Polynomial
from mptalg.core.residues import SHORT, GenericPoint
from mptalg.symbolic import modular
from mptalg.symbolic.rank import entangled, gradients

# A system of up to `_FEW` coefficients is solved whole; one past the most takes too long.
_FEW_COEFFICIENTS, _MOST_COEFFICIENTS = 50, 400
# Numbers of neighbouring trees to try together. Designs most often have 4 in a condition.
_WINDOWS = (4, 1, 2, 3, 6, 10)
# Points beyond the number of coefficients, so that chance adds no identity.
_SPARE_POINTS = 2


def unproven(model: Model) -> set[str]:
    """The parameters for which no proof of global identification is found."""
    unknown = entangled(model.equations)
    trees = [list(tree.equations.values()) for tree in model.resolved]
    while unknown:
        trees = [tree for tree in trees if _names(tree) & unknown]
        found = {name for tree in trees for name in _evident(tree, unknown)}
        found = found or _jointly_linear(trees, unknown)
        if not found:
            break
        unknown -= found
    return unknown


def _names(equations: Sequence[Polynomial]) -> set[str]:
    return {name for equation in equations for name in polynomial.names(equation)}


def _evident(tree: Sequence[Polynomial], unknown: set[str]) -> set[str]:
    """Parameters that are separable in this tree, or the only unknown of a linear equation."""
    found = (_names(tree) & unknown) - entangled(tree)
    for equation in tree:
        atoms = {atom for _, factors in equation for atom in factors if atom[0] in unknown}
        names = {name for name, _, _ in atoms}
        if len(names) == 1 and not names <= found and all(a + b == 1 for _, a, b in atoms):
            found.update(gradients([equation], names, GenericPoint([equation], bits=SHORT))[0])
    return found


def _jointly_linear(trees: Sequence[Sequence[Polynomial]], unknown: set[str]) -> set[str]:
    links: list[list[int | str]] = [[k, *_names(t) & unknown] for k, t in enumerate(trees)]
    found: set[str] = set()
    for members in connected(links):
        group = [trees[k] for k in members if isinstance(k, int)]
        # Large groups are tried in windows of neighbouring trees.
        few = _size(group, unknown) <= _FEW_COEFFICIENTS
        widths = [len(group)] if few else [*_WINDOWS, len(group)]
        for width in widths:
            windows = (group[k : k + width] for k in range(0, len(group), width))
            small = (w for w in windows if _size(w, unknown) <= _MOST_COEFFICIENTS)
            if solved := next(filter(None, (_solve(w, unknown) for w in small)), None):
                found |= solved
                break
    return found


def _size(trees: Sequence[Sequence[Polynomial]], unknown: set[str]) -> int:
    names = set().union(*map(_names, trees)) & unknown
    return (len(names) + 1) * (1 + sum(len(tree) - 1 for tree in trees))


def _solve(trees: Sequence[Sequence[Polynomial]], unknown: set[str]) -> set[str]:
    """The unknowns that follow from all identities L_0(p) + Σ θ_s L_s(p) = 0 with affine L.

    The identities are the null space of the products θ_s p_j at many random points. Known
    parameters keep one value throughout, so the coefficients may depend on them.
    """
    present = sorted(set().union(*map(_names, trees)))
    names = [name for name in present if name in unknown]
    count = _size(trees, unknown) + _SPARE_POINTS
    equations = [equation for tree in trees for equation in tree[1:]]
    points = GenericPoint(equations, bits=SHORT)
    prime = points.prime
    draws = np.random.default_rng(prime).integers(2, prime, (len(names), count))
    points.coordinates.update(zip(names, draws))
    ones = np.ones(count, dtype=np.int64)
    p = np.array([ones, *(ones * points.value(equation) for equation in equations)]).T
    p = p[:, modular.row_reduce(p, prime)[1]]
    identities = modular.null_space(np.hstack([p, *(p * row[:, None] for row in draws)]), prime)
    forms = identities.reshape(len(identities), len(names) + 1, p.shape[1])[:, 1:]
    system, leading = modular.row_reduce((forms * p[0] % prime).sum(axis=2), prime)
    return {names[s] for s, row in zip(leading, system) if np.count_nonzero(row) == 1}
