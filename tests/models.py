"""Small models that several test files use."""

import mptalg

STUDY = [250, 250, 500]
LOOP = mptalg.parse("t ? (t ? (t ? A : B) : C) : t ? B : t ? C : A")
TWISTED = mptalg.parse("a ? (b ? A : B) : a ? (b ? C : A) : b ? B : C where b > a")


def binomials(names):
    return mptalg.forest({name: mptalg.parse(f"{name} ? X : Y") for name in names})


def multinomial(count):
    return mptalg.bmpt(" ".join(f"p{k} C{k}" for k in range(count - 1)) + " Last")
