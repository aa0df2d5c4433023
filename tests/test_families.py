"""Indices, ranges, loops, conditions and recursion, against the same models written out."""

from fractions import Fraction
from math import comb

import pytest

import mptalg
from mptalg import LimitError, MptError, parse

SOURCES = """
let sources = [A, B, C]
let guess = choose(g, sources)
let unsure = b ? guess : New
model full = {
  tree from[s] = D[s] ? (d[s] ? s : guess) : unsure for s in sources
  tree new = unsure
}"""
G = "g_1 ? A : g_2 ? B : C"
TREES = " ".join(f"tree from_{s} = D_{s} ? (d_{s} ? {s} : {G}) : b ? ({G}) : New" for s in "ABC")
M = "a ? X : b ? Y : Z"


@pytest.mark.parametrize(
    ("short", "long"),
    [
        (SOURCES, f"{{ {TREES} tree new = b ? ({G}) : New }}"),
        ("g[1, A] ? X[2 * 3] : Y[1][2]", "g_1_A ? X_6 : Y_1_2"),
        ("let xs = [[A, B], [C]] model m = p ? xs[1, 2] : xs[len(xs)][1]", "p ? B : C"),
        ("let g_1 = 1/3 let t_A = q ? X : Y model m = g[1] ? t[A] : Z", "1/3 ? (q ? X : Y) : Z"),
        ("let old = p ? X : Y model m = g[old] ? old : old[1]", "g_old ? (p ? X : Y) : old_1"),
        (
            "choose(g, [C[i, j] for i in 1..3 for j in i..3 if i != j])",
            "g_1 ? C_1_2 : g_2 ? C_1_3 : C_2_3",
        ),
        ("choose(g, [x for x in [A, B, C] if x != B])", "g_1 ? A : C"),
        ("choose(g[old], [A, p ? B : C])", "g_old_1 ? A : p ? B : C"),
        ("choose([1/2, 1/4, 1/4], [A, B, C])", "1/2 ? A : 1/2 ? B : C"),
        ("p ? choose(g, [A]) : B", "p ? A : B"),
        (
            "extend([p[i] ? Y : N for i in 1..3])",
            "extend(extend(p_1 ? Y : N, p_2 ? Y : N), p_3 ? Y : N)",
        ),
        ("p ? A : B if 1 > 2 else q ? C : D", "q ? C : D"),
        (
            "let xs = [A, B] model m = choose(g, [xs[i] for i in 0..2 if i > 0 and xs[i] != C])",
            "g_1 ? A : B",
        ),
        ("choose(g, [C[i] for i in 1..4 if i > 1 implies i == 3])", "g_1 ? C_1 : C_3"),
        ("{ tree s = p ? s : Z for s in [A, B] }", "{ tree A = p ? A : Z tree B = p ? B : Z }"),
        (
            f"replace({M}, [c -> q ? c[1] : c[2] for c in [X, Y]], Z -> W)",
            "a ? (q ? X_1 : X_2) : b ? (q ? Y_1 : Y_2) : W",
        ),
        (f"rename({M}, [a -> c, b -> d])", "c ? X : d ? Y : Z"),
        (f"conditions({M}, 1..2, vary = [b])", f"conditions({M}, [`1`, `2`], share = [a])"),
        (
            f"conditions({M} where a < b, [u, v], vary = [])",
            f"conditions(({M} where a < b), [u, v], [a, b])",
        ),
        (
            f"conditions({M} where a = b, [u, v], vary = a)",
            f"conditions(({M} where a = b), [u, v])",
        ),
        (
            "choose(g, [A, B, C, D]) where [g[i] < g[i + 1] for i in 1..2], g[1] > 1/4",
            "g_1 ? A : g_2 ? B : g_3 ? C : D where 0.25 < g_1 < g_2 < g_3",
        ),
        (
            f"layer({M} where a < b < 1/2, [b > 1/4], 2)",
            f"layer(({M} where a < b < 1/2, b > 1/4), 2)",
        ),
        (
            "equations { C[k] = p^k * (1-p) for k in 0..1, Z = p^2 }",
            "equations { C_0 = 1-p, C_1 = p*(1-p), Z = p^2 }",
        ),
        ("params g categories Z, C model m = choose(g, [C[1], Z])", "g_1 ? C_1 : Z"),
        (
            "let f(k) = X if k == 0 else a ? h(k - 1) : Y let h(k) = b ? f(k) : Z model m = f(2)",
            "a ? (b ? (a ? (b ? X : Z) : Y) : Z) : Y",
        ),
    ],
    ids=lambda text: text[-40:],
)
def test_the_same_as_written_out(short, long):
    assert parse(short) == parse(long) == parse(mptalg.fmt(short))


def test_repeated_models_and_recursion(write):
    program = """
        let run(t, k) = Score[k] if t == 0 else p ? run(t - 1, k + 1) : run(t - 1, k)
        model binomial[t] = run(t, 0) for t in 2..6
        model again = binomial[3]
        model spelt = binomial_3"""
    models = mptalg.load_all(write("m.mpt", program))
    assert list(models) == [*(f"binomial_{t}" for t in range(2, 7)), "again", "spelt"]
    assert models["again"] == models["spelt"] == models["binomial_3"]
    p, six = Fraction(1, 3), models["binomial_6"]
    assert dict(zip(six.labels, six.probabilities([p]))) == {
        f"Score_{k}": comb(6, k) * p**k * (1 - p) ** (6 - k) for k in range(7)
    }


@pytest.mark.parametrize(
    ("own", "plain"),
    [
        (
            "for ? in : if ? else : implies where for < if",
            "`for` ? `in` : `if` ? `else` : `implies` where `for` < `if`",
        ),
        (
            "params if categories for, in if ? in : for",
            "categories `for`, `in` `if` ? `in` : `for`",
        ),
        ("let choose(sum) = sum ? len : in model m = choose(for)", "`for` ? `len` : `in`"),
        ("let len = a ? X : Y model m = choose(g, [len, choose])", "g_1 ? (a ? X : Y) : `choose`"),
        ("choose(if, [in[for] for for in [in, else] if for != if])", "if_1 ? in_in : in_else"),
    ],
)
def test_the_new_words_are_still_names(own, plain):
    assert parse(own) == parse(plain) == parse(mptalg.fmt(own))


def test_fmt():
    messy = "model m [k]={tree t[ i ]=x if(i>1)else [A,B] [-i+2] for i in[1,2]}for k in 1 .. 3"
    assert mptalg.fmt(messy) == (
        "model m[k] = {\n  tree t[i] = x if (i > 1) else [A, B][-i + 2] for i in [1, 2]\n"
        "} for k in 1..3\n"
    )


def test_where_needs_no_parentheses_in_a_claim():
    program = f"let n = 3 model m = {M} assert nml(m where a < b, n) == nml((m where a < b), [3])"
    assert mptalg.verify(f"{program} and nml(m where a < b, a > 0.1, [3]) < nml(m, n)")


def test_a_counterexample_brings_the_families_that_it_needs():
    (result,) = mptalg.verify(
        """let step(k) = layer(p ? X : Y, k)
        model m[k] = step(k) for k in 1..3
        property small(n: 1..3) assert nml(m[n], 1) < 1"""
    )
    assert result.verdict == "refuted"
    assert mptalg.verify(result.counterexample)[0].verdict == "refuted"


def test_in_python():
    coins = [mptalg.join(f"p_{i}", "Y", "N") for i in (1, 2, 3)]
    assert mptalg.extend(coins) == parse("extend([p[i] ? Y : N for i in 1..3])")
    assert mptalg.extend(*coins[:2]) == coins[0].extend(coins[1])
    assert mptalg.choose("g", ["A", "B", "C"]) == parse(G)
    assert mptalg.choose([0.5, "1/4", Fraction(1, 4)], ["A", "B", "C"]) == parse(
        "1/2 ? A : 1/2 ? B : C"
    )
    assert parse(M).conditions(range(1, 3), vary="b") == parse(f"conditions({M}, 1..2, [a])")
    for wrong in (
        lambda: parse(M).conditions(["u"], ["a"], vary=["b"]),
        lambda: parse(M).conditions(["u"], vary=["c"]),
        lambda: mptalg.choose("g", []),
        lambda: mptalg.choose([0.5, 0.5], ["A"]),
        lambda: mptalg.choose([1.5, -0.5], ["A", "B"]),
        lambda: mptalg.extend(coins, coins[0]),
        lambda: mptalg.extend(coins[0]),
    ):
        with pytest.raises(MptError):
            wrong()


FOUR = "a ? A : g ? B : c ? C : d ? D : E"


def test_polynomial_constraints_are_read_everywhere(write, cli):
    text = "g = 1 - a, d = c * a^2"
    model = parse(f"{FOUR} where {text}")
    a, c = Fraction(1, 3), Fraction(1, 5)
    assert list(model.probabilities([a, c])) == list(
        parse(FOUR).probabilities([a, 1 - a, c, c * a**2])
    )
    assert model == parse(FOUR).where(text) == parse(str(model)) == parse(mptalg.fmt(str(model)))
    assert model == parse(FOUR).where(restrictions=write("r.restr", text.replace(",", "\n")))
    assert cli("check", write("m.mpt", FOUR), "--where", text, "--json").rows[0]["rank"] == 2
    with pytest.raises(MptError, match=r"(?s):1:41: .*not a probability: it is 2 at"):
        parse(f"{FOUR} where d = a + c")


def test_substitute():
    model = parse(f"substitute({FOUR}, [x -> k * a for x in [g, c]], d -> 1 - k)")
    assert model == parse(FOUR).substitute({"g": "k * a", "c": "k*a"}, d="1 - k")
    assert model.parameters in (("a", "k"), ("k", "a")) and parse(str(model)) == model


@pytest.mark.parametrize(
    "program",
    [
        "layer(a ? X : Y, 30)",
        "1e9999 ? X : Y",
        "model m = " + "f(" * 7000 + "X" + ")" * 7000 + " let f(x) = x",
        "let f(k) = f(k + 1) model m = f(0)",
        "let f(x) = f(x[x]) model m = f(X)",
        "choose(g, [C[i] for i in 1..3000])",
    ],
    ids=lambda text: text[:30],
)
def test_a_limit_within_a_program_is_a_limit_error(program):
    with pytest.raises(LimitError):
        parse(program)


def test_names_with_indices_are_understood_outside_a_program():
    text = "model m[k] = { tree t[i] = g[i, A] ? X : Y for i in 1..k } for k in 2..3"
    model = parse(text, "m[3]")
    assert model == parse(text, "m_3")
    assert model.where("g[1, A] = g[2, A] * (1 - g[3, A])") == model.where(
        "g_1_A = g_2_A * (1 - g_3_A)"
    )
    fits = mptalg.fit(model, [3, 1, 1, 3, 2, 2], derive="gap = g[1, A] - g[2, A]")
    assert fits.estimates[0]["gap"] == pytest.approx(0.5)
    with pytest.raises(MptError, match="whole number"):
        model.where("g[0.5, A] = 1")


def test_choose_takes_the_thirds_of_python():
    assert mptalg.choose([1 / 3] * 3, ["A", "B", "C"]) == parse("1/3 ? A : 1/2 ? B : C")
    with pytest.raises(MptError, match="sum to"):
        mptalg.choose([0.3333] * 3, ["A", "B", "C"])


def test_a_number_of_the_syntax_tree_is_finite():
    with pytest.raises(MptError, match="finite"):
        mptalg.syntax.Number(float("nan"))
