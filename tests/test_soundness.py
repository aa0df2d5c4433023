"""No certificate passes for a false statement, though it is the true proof of a similar one."""

import itertools

import mptalg
from mptalg import parse
from mptalg.analysis.equivalence import nested_by_proof
from mptalg.symbolic.proofs import checker

FREE = "{ tree s = a ? X : Y  tree t = b ? U : V }"
FOLDED = "{ tree s = a ? (a ? X : Y) : a ? Y : X  tree t = b ? U : V }"
SQUARED = "{ tree s = a ? (a ? X : Y) : Y  tree t = b ? U : V }"
THRESHOLD = "{ tree s = a ? X : b ? X : Y  tree t = b ? U : V }"
# All have the same names, so that a certificate of one can be read as one of any other.
MODELS = [
    *(FREE + where for where in ["", " where a < b", " where b < a", " where a > 1/2"]),
    *(FREE + where for where in [" where a = b", " where a = 1 - b", " where a = 0"]),
    *(FOLDED + where for where in ["", " where a < 1/2", " where a < 3/4", " where a < b"]),
    SQUARED,
    THRESHOLD,
    THRESHOLD + " where b = 1",
    "{ tree t = b ? V : U  tree s = a ? Y : X } where a < b",
    "{ tree s = a ? (b ? X : Y) : Y  tree t = a ? (b ? U : V) : V }",
    "{ tree s = a ? X : c ? Y : Y  tree t = b ? U : V } where a < c < b",
    "substitute({ tree s = c ? X : Y  tree t = b ? U : V }, c -> k*a) where k = 0",
]


def test_nesting():
    models = [parse(text) for text in MODELS]
    pairs = {True: [], False: []}
    proofs = {True: {}, False: {}}
    for pair in itertools.permutations(models, 2):
        answer = nested_by_proof(*pair)
        pairs[answer.holds].append(pair)
        certificate = answer.proofs[0].certificate
        proofs[answer.holds][repr(certificate)] = certificate
    for holds, passes in (True, checker.proves_nesting), (False, checker.refutes_nesting):
        assert len(proofs[holds]) > 20
        for proof, pair in itertools.product(proofs[holds].values(), pairs[not holds]):
            assert not passes(*pair, proof), (*map(str, pair), proof)


def test_identification():
    found = [mptalg.check(parse(text)) for text in MODELS]
    assert all(one.evidence == "proved" for one in found)
    identified, others = ([x for x in found if x.identified == which] for which in (True, False))
    assert len(identified) > 5 and len(others) > 5
    for yes, no in itertools.product(identified, others):
        assert not checker.identifies(no.model, yes.certificate, no.parameters)
        assert not checker.refutes_identification(yes.model, no.certificate)
