"""Small models that several test files use."""

import mptalg

STUDY = [250, 250, 500]
LOOP = mptalg.parse("t ? (t ? (t ? A : B) : C) : t ? B : t ? C : A")
TWISTED = mptalg.parse("a ? (b ? A : B) : a ? (b ? C : A) : b ? B : C where b > a")


def binomials(names):
    return mptalg.forest({name: mptalg.parse(f"{name} ? X : Y") for name in names})


def multinomial(count):
    return mptalg.bmpt(" ".join(f"p{k} C{k}" for k in range(count - 1)) + " Last")


# Its guessing rate solves a quadratic, whose other root is never a probability.
RATINGS = """
let guess = g ? (q6 ? O3 : q2 ? O2 : O1) : q1 ? N3 : q2 ? N2 : N1
model ratings = {
    tree old = Do ? (r6 ? O3 : r2 ? O2 : O1) : guess
    tree new = Dn ? (r1 ? N3 : r2 ? N2 : N1) : guess
}"""
