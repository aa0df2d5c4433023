"""The algebra behind the propositions, for trees of any size.

A tree is known only by its categories' probabilities, which are indeterminate functions of the
parameters. `dr` and `ds` differentiate by any two parameters θ_r and θ_s, equal or not, so an
equation for `information` is one for every entry of the matrix. Trees may share parameters.
"""

from typing import NamedTuple

from proofs.calculus import (
    Add,
    Equation,
    Expression,
    Index,
    Information,
    Sum,
    Symbol,
    Theorem,
    dr,
    ds,
)


class Categories(NamedTuple):
    """One for each value of the indices, so a single one if there are none. A tree lists these."""

    probability: Expression
    indices: tuple[Index, ...] = ()

    def sum(self, summand):
        for index in reversed(self.indices):
            summand = Sum(index, summand)
        return summand


def information(tree):
    return Add(tuple(group.sum(Information(group.probability)) for group in tree))


def adds_up(tree):
    """Σ p = 1, and so Σ ∇p = 0."""
    return Equation(Add(tuple(group.sum(group.probability) for group in tree)), 1, everywhere=True)


def extend(first, second):
    return [
        Categories(x.probability * y.probability, x.indices + y.indices)
        for x in first
        for y in second
    ]


def join(weight, first, second):
    return extend([Categories(weight)], first) + extend([Categories(1 - weight)], second)


def replace(tree, group, scion):
    return extend([group], scion) + [other for other in tree if other != group]


def merge(tree, group):
    return [Categories(group.sum(group.probability))] + [other for other in tree if other != group]


i, j, k = Index("i"), Index("j"), Index("k")
p, q = Symbol("p", i), Symbol("q", j)
A, B = [Categories(p, (i,))], [Categories(q, (j,))]
theta, theta_s, u = Symbol("θ_r"), Symbol("θ_s"), Symbol("u")
own_parameter, other_weight = Equation(dr(theta), 1), Equation(dr(u), 0)


# Lemma 2. A branch of probability w that has θ a times and 1−θ b times has ∂w = w·score. That is
# so at the root, where w = 1 and a = b = 0, and each further fork keeps it so.
def score(a, b, theta):
    return a / theta - b / (1 - theta)


w, a, b = Symbol("w"), Symbol("a"), Symbol("b")
so_far = Equation(dr(w), w * score(a, b, theta))

LEMMA_2_SUCCESS = Theorem(
    Equation(dr(w * theta), w * theta * score(a + 1, b, theta)),
    given=[so_far, own_parameter],
)
LEMMA_2_FAILURE = Theorem(
    Equation(dr(w * (1 - theta)), w * (1 - theta) * score(a, b + 1, theta)),
    given=[so_far, own_parameter],
)
LEMMA_2_OTHER_FORK = Theorem(
    Equation(dr(w * u), w * u * score(a, b, theta)),
    given=[so_far, other_weight],
)

# Category j is the sum of its branches h.
h = Index("h", within=j)
branch, a_r, b_r, a_s, b_s = (Symbol(name, h) for name in ("w", "a_r", "b_r", "a_s", "b_s"))
slope_r, slope_s = branch * score(a_r, b_r, theta), branch * score(a_s, b_s, theta_s)

LEMMA_2 = Theorem(
    Equation(
        information([Categories(Sum(h, branch), (j,))]),
        Sum(j, Sum(h, slope_r) * Sum(h, slope_s) / Sum(h, branch)),
    ),
    given=[Equation(dr(branch), slope_r), Equation(ds(branch), slope_s)],
)


# Lemma 3. The tree has the category X, of probability x, besides those of A.
x = Symbol("x")
X = Categories(x)

LEMMA_3 = Theorem(
    Equation(information(replace([X, *A], X, B)), information([X, *A]) + x * information(B)),
    given=[adds_up(B)],
)


# Proposition 2. Tree k has the categories g, and is entered with the constant probability c_k.
g = Index("g", within=k)
c, y = Symbol("c", k), Symbol("y", g)
B_k = [Categories(y, (g,))]

PROPOSITION_2 = Theorem(
    Equation(information(extend([Categories(c, (k,))], B_k)), Sum(k, c * information(B_k))),
    given=[Equation(dr(c), 0), Equation(ds(c), 0)],
)


# Proposition 3. Merging any number of categories z_k into one of probability Z loses Z times the
# information of the shares z_k/Z. That is positive semidefinite, and 0 only where no share changes.
z = Symbol("z", k)
K, Z = Categories(z, (k,)), Sum(k, z)

PROPOSITION_3 = Theorem(
    Equation(
        information([K, *A]) - information(merge([K, *A], K)),
        Z * information([Categories(z / Z, (k,))]),
    )
)

# For two categories, the loss is a multiple of v vᵀ.
p1, p2 = Symbol("p1"), Symbol("p2")
v_r, v_s = dr(p1) / p1 - dr(p2) / p2, ds(p1) / p1 - ds(p2) / p2

PROPOSITION_3_PAIR = Theorem(
    Equation(
        Information(p1) + Information(p2) - Information(p1 + p2), p1 * p2 / (p1 + p2) * v_r * v_s
    )
)


# Proposition 4. With disjoint parameters, the three terms are three blocks.
PROPOSITION_4 = Theorem(
    Equation(
        information(join(u, A, B)),
        dr(u) * ds(u) / (u * (1 - u)) + u * information(A) + (1 - u) * information(B),
    ),
    given=[adds_up(A), adds_up(B)],
)


# Proposition 5. For each k, copies of B_k replace the categories f, which together have the
# probability P_k. Those of A stay.
f = Index("f", within=k)
replaced = Symbol("x", f)
R, P = Categories(replaced, (k, f)), Sum(f, replaced)

PROPOSITION_5 = Theorem(
    Equation(
        information(replace([R, *A], R, B_k)),
        information([R, *A]) + Sum(k, P * information(B_k)),
    ),
    given=[adds_up(B_k)],
)

# B_k has S_k > 0 parameters. As ln t ≤ t − 1, this shows that Σ S_k ln(P_k ΣS / S_k) ≤ 0.
S = Symbol("S", k)

PROPOSITION_5_BOUND = Theorem(
    Equation(Sum(k, S * (P * Sum(k, S) / S - 1)), -Sum(k, S) * Sum(i, p)),
    given=[Equation(Sum(k, P) + Sum(i, p), 1)],
)


# Proposition 7.
PROPOSITION_7 = Theorem(
    Equation(information(extend(A, B)), information(A) + information(B)),
    given=[adds_up(A), adds_up(B)],
)


# Proposition 8, by induction: B has d layers of A, and one more is put in front.
d = Symbol("d")

PROPOSITION_8 = Theorem(
    Equation(information(extend(A, B)), (d + 1) * information(A)),
    given=[adds_up(A), adds_up(B), Equation(information(B), d * information(A))],
)


# Proposition 9, by induction on a tree in which each branch is a category. Its information is
# diagonal (δ is 1 if r = s, else 0), with the expected uses U of θ_r. A leaf has U = 0.
delta, U_A, U_B = Symbol("δ"), Symbol("U_A"), Symbol("U_B")


def diagonal(uses):
    return delta * uses / (theta * (1 - theta))


arms = [Equation(information(A), diagonal(U_A)), Equation(information(B), diagonal(U_B))]

PROPOSITION_9_OWN_FORK = Theorem(
    Equation(information(join(theta, A, B)), diagonal(1 + theta * U_A + (1 - theta) * U_B)),
    given=[*arms, adds_up(A), adds_up(B), own_parameter, Equation(ds(theta), delta)],
)
PROPOSITION_9_OTHER_FORK = Theorem(
    Equation(information(join(u, A, B)), diagonal(u * U_A + (1 - u) * U_B)),
    given=[*arms, Equation(Sum(i, dr(p)), 0), Equation(Sum(j, dr(q)), 0), other_weight],
)

# No branch has more than m uses, and e of them are at the root. If U ≤ m − e in both arms, U ≤ m.
m, e = Symbol("m"), Symbol("e")

PROPOSITION_9_BOUND = Theorem(
    Equation(m - (e + u * U_A + (1 - u) * U_B), u * (m - e - U_A) + (1 - u) * (m - e - U_B))
)

THEOREMS = {name: value for name, value in globals().items() if isinstance(value, Theorem)}
