"""What holds for every public function and command."""

import inspect
import subprocess
import sys

import attrs
import pytest
import typer

import mptalg
from mptalg import MptError, parse
from mptalg.cli.commands import program
from mptalg.cli.program import app
from mptalg.core import model as core

COIN = parse("a ? X : Y")
PAIR = parse("{ tree s = a ? X : Y  tree t = b ? X : Y }")
COMMANDS = typer.main.get_command(program()).commands
FUNCTIONS = [
    name for name in [*mptalg.__all__, "enumerate"] if inspect.isfunction(getattr(mptalg, name))
]
# A value of the right kind for each argument that has no default.
VALID = {
    "found": mptalg.Lattice([], 0, False),
    "tries": (),
    "weights": "g",
    "outcomes": ["X", "Y"],
    **dict.fromkeys(["self", "model", "models", "first", "second", "follower"], COIN),
    **dict.fromkeys(["inner", "outer", "restricted", "general", "subject"], COIN),
    **dict.fromkeys(["path", "source", "target", "program", "rows"], "absent.mpt"),
    **dict.fromkeys(["text", "kind", "tree", "weight", "category", "categories", "names"], "a"),
    **dict.fromkeys(["n", "leaves", "layers", "count"], 3),
    "counts": [1, 2],
    "at": [0.5],
    "fits": [],
    "result": mptalg.Traits(*[None] * len(attrs.fields(mptalg.Traits))),
    "address": None,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_value_of_the_wrong_kind_is_refused_by_name(name):
    function = getattr(mptalg, name)
    parameters = [
        x
        for x in inspect.signature(function).parameters.values()
        if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD, x.POSITIONAL_ONLY)
    ]
    valid = {x.name: VALID[x.name] for x in parameters if x.default is x.empty}
    for parameter in (x for x in parameters if x.annotation != "Any"):
        with pytest.raises(MptError, match=f"(`{parameter.name}`|the first argument) must be"):
            function(**valid | {parameter.name: object()})


@pytest.mark.parametrize(
    "call",
    [
        lambda: mptalg.nested("a ? X : Y", COIN),
        lambda: mptalg.simulate("a ? X : Y", [0.5], 9),
        lambda: mptalg.layer("a ? X : Y", 2),
        lambda: mptalg.compare(["a ? X : Y"], [1, 2]),
        lambda: mptalg.fia({"m": 3}, 9),
        lambda: mptalg.fia(COIN, 9, seed=True),
        lambda: mptalg.fia(COIN, 9, pool=True),
        lambda: mptalg.fit(COIN, [1, 2], poll=True),
        lambda: mptalg.plot("size", "m.mpt", n=9),
        lambda: mptalg.plot_size(COIN, 0),
        lambda: mptalg.rename("a ? X : Y", a="b"),
        lambda: COIN.layer(2.5),
    ],
)
def test_common_slips(call):
    with pytest.raises(MptError):
        call()


def test_every_command_is_a_function_with_the_same_table_options():
    table = set(mptalg.TableOptions.__annotations__)
    for name, command in COMMANDS.items():
        options = {option.name for option in command.params}
        takes_table = "table" in inspect.signature(getattr(mptalg, name)).parameters
        assert ("data" in options) == takes_table == (table <= options), name


def models_in(value, seen):
    if isinstance(value, core.Model):
        yield value
    elif id(value) not in seen:
        seen.add(id(value))
        parts = value.values() if isinstance(value, dict) else ()
        parts = value if isinstance(value, list | tuple) else parts
        parts = attrs.astuple(value, recurse=False) if attrs.has(type(value)) else parts
        yield from (model for part in parts for model in models_in(part, seen))


@pytest.mark.parametrize(
    "call",
    [
        lambda: mptalg.search([20, 30, 50]),
        lambda: mptalg.check(PAIR),
        lambda: mptalg.compare([PAIR, PAIR.where("a = b")], [1, 2, 3, 4]),
        lambda: mptalg.bootstrap(PAIR, [1, 2, 3, 4], 5),
        lambda: mptalg.hypotheses(PAIR, "a = b"),
        lambda: [next(mptalg.enumerate(3))],
    ],
)
def test_results_hold_public_models(call):
    models = list(models_in(call(), set()))
    assert models and all(type(model) is mptalg.Model for model in models)


def test_python_does_what_the_commands_do(cli, write, tmp_path):
    file, data = write("m.mpt", str(PAIR)), write("d.csv", "s.X,s.Y,t.X,t.Y\n30,70,45,55\n9,1,4,4")
    row = cli("test", file, "--data", data, "--null", "a = b", "--pool", "--json").rows[0]
    assert row["delta_g2"] == mptalg.test(PAIR, data, null="a = b", pool=True)[0]["delta_g2"]
    assert [row["n"] for row in mptalg.fia(PAIR, counts=data)] == [(100, 100), (10, 8)]
    assert mptalg.power(PAIR.where("a = b"), PAIR, counts=data).n == (110, 108)
    assert mptalg.simulate(PAIR, {"a": 1}, 5, default=0).tolist() == [[5, 0, 0, 5]]
    mptalg.report(path := tmp_path / "fits.csv", mptalg.fit(PAIR, data))
    assert len(path.read_text().splitlines()) == 3
    assert mptalg.convert(file, tmp_path / "m.eqn") == [tmp_path / "m.eqn"]
    with pytest.raises(MptError, match="is an input"):
        mptalg.convert(file, file, overwrite=True)
    with pytest.raises(MptError, match="is an input"):
        mptalg.survey(4, counts=data, output=data)


def test_a_file_that_a_program_loads_is_never_overwritten(cli, write):
    part = write("part.eqn", "t X a\nt Y 1-a\n")
    assert cli("convert", write("m.mpt", 'load("part.eqn")'), part, "--force").status == 2
    assert part.read_text() == "t X a\nt Y 1-a\n"


def test_the_library_changes_nothing_in_the_process():
    code = """if True:
        import gc, os, signal, sys, warnings
        def state():
            return (gc.isenabled(), gc.get_threshold(), sys.getrecursionlimit(), dict(os.environ),
                    signal.getsignal(signal.SIGINT), sys.unraisablehook)
        before = state()
        import mptalg
        mptalg.check(mptalg.load("examples/ageing.mpt", "free"))
        assert state() == before
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_command_is_in_its_family_and_runs_alone():
    assert set(COMMANDS) == {command.name for command in app.registered_commands}
    assert list(typer.main.get_command(program("fit")).commands) == ["fit"]
