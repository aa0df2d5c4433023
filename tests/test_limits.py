"""Each limit, just below and far above, in a process with capped memory and CPU time."""

import os
import subprocess
import sys

import pytest

resource = pytest.importorskip("resource")

PRELUDE = """
import pickle, sys, numpy, mptalg
from pathlib import Path
from mptalg import parse, load, bmpt
def chain(count, name=lambda k: f"p{k}"):
    return "".join(f"{name(k)} ? C{k} : " for k in range(count)) + "Last"
def works(model):
    assert parse(str(model)) == model == pickle.loads(pickle.dumps(model)) and hash(model)
    return model
def saved(name, text):
    Path(name).write_text(text)
    return name
coin = parse("a ? X : Y")
"""
DOUBLING = "let f0(x) = p ? x : x " + "".join(
    f"let f{k + 1}(x) = f{k}(f{k}(x)) " for k in range(40)
)


def run(code, folder, seconds, gigabytes):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_DATA, (gigabytes * 2**30,) * 2)

    environment = {"OPENBLAS_NUM_THREADS": "1", "MPTALG_THREADS": "2"}
    command = [sys.executable, "-c", PRELUDE + code]
    return subprocess.run(
        command,
        cwd=folder,
        preexec_fn=cap,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    "code",
    [
        "m = works(parse(chain(2000))); assert mptalg.check(m).identified and mptalg.fia(m, "
        "9999).error == 0 == mptalg.fit(m, [1] * 2001).g2[0]",
        "works(parse('a ? (' * 1999 + 'a ? X : Y' + ') : Z' * 1999))",
        "assert parse('rename(' * 1990 + 'a ? X : Y' + ', X -> X)' * 1990) == coin",
        "assert parse('equations { X = ' + '(1*' * 1990 + 'a' + "
        "')' * 1990 + ', Y = 1-a }').parameters == ('a',)",
        "m = works(coin.split('X', 199_999)); assert m.size == 200_000 "
        "and abs(mptalg.nml(m, 10).value - 1.53906173) < 1e-7",
        "assert load(saved('m.mpt', 'a ? X : Y #' + 'x' * (10 * 2**20 - 20))) == coin",
        "assert parse('let f(k) = Z if k > 2000 else p[k] ? C[k] : f(k + 1) model m = f(1)').size "
        "== 2001",
        "assert parse('(len([i for i in 1..200000]) / 400000) ? X : Y') == parse('0.5 ? X : Y')",
        "assert len(mptalg.fit(coin, saved('d.csv', 'X,Y\\n' + '1,2\\n' * 10**6)).g2) == 10**6",
    ],
    ids=[
        "parameters",
        "depth",
        "nested calls",
        "nested equations",
        "branches",
        "file",
        "recursion",
        "loop",
        "rows",
    ],
)
def test_just_below(code, tmp_path):
    result = run(code, tmp_path, 120, 2)
    assert result.returncode == 0, result.stderr[-2000:]


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("coin.layer(50)", "200,000 branches"),
        ("coin.split('X', 10**12)", "200,000 branches"),
        (f"parse('{DOUBLING} model m = f40(X)')", "200,000 branches"),
        (
            f"parse('{DOUBLING.replace('p ? x : x', 'x + 1')} model m = 1 / f40(1) ? X : Y')",
            "function calls",
        ),
        ("parse('equations { X = (a+b+c+d+e+f+g+h)^900 }')", "200,000 branches"),
        ("parse('equations { X = a^999999999 }')", "2,000 levels"),
        ("parse('1e999999999 ? X : Y')", "1,000 digits"),
        ("parse('(9^999)^999 ? X : Y')", "1,000 digits"),
        ("parse(chain(50_000, lambda k: 'p'))", "2,000 levels"),
        ("parse('rename(' * 20_000 + 'X' + ', X -> X)' * 20_000)", "2,000 levels"),
        ("parse('choose(g, [C[i] for i in 1..10^900])')", "200,000 items"),
        ("parse('choose(g, [X for i in 1..10^5 for j in 1..10^5])')", "200,000 items"),
        ("parse('let f(k) = p ? f(k + 1) : f(k + 2) model m = f(0)')", "in f(0); in f(1); in f(2)"),
        ("parse('extend([p ? X : Y for i in 1..1000])')", "200,000 branches"),
        (
            "parse('model m[k] = layer(p ? X : Y, k) for k in 1..99')",
            "200,000 branches (for k = 18)",
        ),
        ("parse('model m[k] = p ? X : Y for k in 1..10^5')", "10,000 models"),
        ("coin.conditions([f'c{k}' for k in range(50_000)])", "2,000 parameters"),
        ("load(saved('m.eqn', 't c a\\n' * 10**6))", "200,000 branches"),
        ("load(saved('m.mpt', ' ' * 10**8))", "10 MB"),
        ("load(saved('m.mpt', 'load(\"m.mpt\")'))", "loads itself"),
        ("mptalg.fit(coin, saved('d.csv', '1,2\\n' * 10**7))", "1,000,000 data rows"),
        ("mptalg.simulate(coin, [0.5], 9, 10**10)", "1,000,000 data rows"),
    ],
    ids=lambda text: text[:30],
)
def test_far_above(code, limit, tmp_path):
    error = run(code, tmp_path, 15, 1).stderr
    assert "mptalg.errors." in error and limit in error, error[-2000:]
