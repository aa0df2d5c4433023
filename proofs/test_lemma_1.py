"""Lemma 1: counting tables.

Statement. Fix the row and column totals of a table of counts. Over all such tables, the product
of the rows' multinomial coefficients sums to the multinomial coefficient of the column totals.

Precondition. Rows and columns have the same total.

Argument. Line up N items and cut the line into the rows. Each way to hand out the columns' labels
gives one table, and each table arises once for each way to arrange the labels within its rows.
"""

import numpy as np
from hypothesis import strategies as st

from mptalg import laws
from proofs.checker import confirm, refute


@st.composite
def margins(draw):
    table = np.array(draw(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=3)))
    return table.sum(axis=1).tolist(), table.sum(axis=0).tolist()


def test_lemma():
    confirm(margins(), laws.lemma_1, varied=False)


def test_false_twin_with_unequal_totals():
    refute(margins(), lambda rows, columns: laws.lemma_1([*rows, 1], columns).unconditional())
