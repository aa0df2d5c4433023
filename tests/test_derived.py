"""Functions of the parameters: their text, values, errors and intervals."""

import numpy as np
import pytest

import mptalg
from mptalg.api.derived import derived_of
from mptalg.core.derived import Quantities, gradient

THREE = mptalg.parse("{ tree x = a ? A : B  tree y = b ? A : B  tree z = c ? A : B }")


def test_arithmetic_has_the_usual_precedence_and_exact_slopes():
    model = THREE.where("c = 1 - a")
    texts = ["u = -a^2 + (b - c) / 2 / b, v = u * c", "w = (a - b)^(-2)"]
    quantities = Quantities(model, derived_of(texts, model))
    a, b = 0.3, 0.8
    theta, u = np.array([[a, b]]), -(a**2) + (b - 1 + a) / 2 / b
    assert quantities.names == ("a", "b", "c", "u", "v", "w")
    assert quantities.values(theta)[0] == pytest.approx([a, b, 1 - a, u, u * (1 - a), 4])
    slopes = gradient(quantities.values, theta, [0, 1])[0]
    assert slopes[3] == pytest.approx([-2 * a + 1 / (2 * b), (1 - a) / (2 * b * b)])
    assert slopes[5] == pytest.approx([16, -16])
    assert quantities.divisors(theta, "v")[0] == pytest.approx([2, b])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a - b", "has no name"),
        ("a = b", "is taken"),
        ("x = a, x = b", "is taken"),
        ("x <= a", "defines no quantity"),
        ("a - b = x", "defines no quantity"),
        ("x = a - d", "no parameter `d`"),
        ("x = x", "no parameter `x`"),
        ("x = __import__('os')", "."),
        ("", "."),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(mptalg.MptError, match=message):
        derived_of([text], THREE)
