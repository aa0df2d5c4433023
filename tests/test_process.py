"""The command in unfriendly surroundings."""

import os
import shlex
import signal
import subprocess
import sys

import matplotlib
import matplotlib.style
import pytest

import mptalg

PROGRAM = f"{shlex.quote(sys.executable)} -m mptalg"
MODEL = "examples/ageing.mpt"

posix = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux and its shell")


def shell(line):
    command = ["bash", "-o", "pipefail", "-c", line.format(PROGRAM)]
    return subprocess.run(command, capture_output=True, text=True)


@posix
@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("{} enumerate --leaves 3 >/dev/full", 2, "error: cannot write to standard output"),
        ("{} --help >/dev/full", 2, "error: "),
        ("{} enumerate --leaves 3 >&-", 2, "error: standard output is closed"),
        ("{} enumerate --leaves 7 | head -1", 141, ""),
        ("{} enumerate --leaves 1 2>&-", 2, ""),
        ("{} enumerate --leaves 1 2>/dev/full", 2, ""),
    ],
)
def test_streams_that_fail(line, status, message):
    result = shell(line)
    assert result.returncode == status and result.stderr.startswith(message)
    assert len(result.stderr.splitlines()) <= (2 if message else 0)


@posix
def test_a_file_can_be_written_without_standard_output(tmp_path):
    assert shell(f"{{}} enumerate --leaves 3 -o {tmp_path}/trees.csv >&-").returncode == 0
    assert len((tmp_path / "trees.csv").read_text().splitlines()) == 5


@posix
@pytest.mark.parametrize("module", ["attrs", "numpy", "lark", "typer"])
def test_ctrl_c_while_importing(module):
    code = f"""if True:
        import os, runpy, signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def interrupt(event, arguments):
            if event == "import" and arguments[0] == "{module}":
                os.kill(os.getpid(), {int(signal.SIGINT)})
        sys.addaudithook(interrupt)
        sys.argv[1:] = ["check", "{MODEL}"]
        runpy.run_module("mptalg", run_name="__main__")
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr.strip()) == (130, "")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"plot size {MODEL} --n 0 -o x.svg", "a sample size above 0"),
        (f"fia {MODEL} --n 9 --budget 1e300", "past the limit"),
        (f"nml {MODEL} --n 9 --budget 1e300", "past the limit"),
        (f"fia {MODEL} --n 9 --budget nan", "a number above 0"),
        (f"fia {MODEL} --n 9 --n 10", "--n is given 2 times"),
        (f"fia {MODEL} --n 9 --seed 1 --seed=2", "--seed is given 2 times"),
        (f"fia {MODEL} --n 9 --pool", "only to a table of counts"),
    ],
)
def test_options_that_make_no_sense(cli, command, message):
    result = cli(*command.split())
    assert result.status == 2 and message in result.err


@pytest.mark.parametrize(
    "style", ["dark_background", {"axes.formatter.use_mathtext": True, "font.size": 30}]
)
def test_the_users_style_does_not_change_a_figure(tmp_path, style):
    model = mptalg.parse("a ? X : Y")

    def pictures():
        mptalg.draw(model, tree := tmp_path / "tree.svg")
        mptalg.plot_size(model, 100, curve := tmp_path / "curve.svg")
        return tree.read_bytes(), curve.read_bytes()

    plain = pictures()
    with matplotlib.style.context(style):
        before = dict(matplotlib.rcParams)
        assert pictures() == plain and dict(matplotlib.rcParams) == before


@posix
def test_a_notebooks_backend_does_not_stop_the_command(tmp_path):
    assert shell(f"MPLBACKEND=inline {{}} draw {MODEL} -m free -o {tmp_path}/m.svg").returncode == 0
