import csv
import json
import os
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest

SOURCES, AGEING, COUNTS = (
    "examples/source_monitoring.mpt",
    "examples/ageing.mpt",
    "examples/ageing.csv",
)


@pytest.mark.parametrize(
    ("command", "keys"),
    [
        (f"check {SOURCES} --model m4", "model trees parameters rank identified"),
        (f"fia {SOURCES} --n 250,250,500", "model n value error method"),
        (f"nml {SOURCES} -m m4 --n fromA=2,fromB=2,new=3", "model n value error method"),
        (
            f"fit {AGEING} {COUNTS} --pool",
            "model dataset log_likelihood g2 df p estimates intervals",
        ),
        (f"fit {AGEING} {COUNTS} -m free --bootstrap 20", "p estimates intervals samples"),
        (f"compare {AGEING} --data {COUNTS}", "model dataset g2 aic bic fia nml minimum_n best"),
        (
            f"test {AGEING} -m free -m same_retrieval --data {COUNTS}",
            "model against delta_g2 df p method",
        ),
        (
            f"power {AGEING} -m free --null r_young=r_old --data {COUNTS} --power 0.8",
            "power n total",
        ),
        ("recovery examples/strategies.mpt --n 10 --samples 20", "criterion source chose"),
        (
            "simulate examples/strategies.mpt -m ttb --at e1=0.2 --n 9 --rows 2",
            "dataset type1.Error",
        ),
        ("verify examples/strategies.mpt", "line claim verdict counterexample"),
        ("enumerate --leaves 4 --distinct", "tree"),
        (
            "survey --leaves 3 --n 5 --fia --nml",
            "tree parameters depth mean_log_likelihood error fia nml",
        ),
    ],
)
def test_each_command_as_table_json_and_csv(cli, tmp_path, command, keys):
    words, path = command.split(), tmp_path / "rows.csv"
    table, as_json, to_file = cli(*words), cli(*words, "--json"), cli(*words, "-o", path)
    assert (table.status, as_json.status, to_file.status) == (0, 0, 0)
    assert table.out and set(keys.split()) <= as_json.rows[0].keys()
    assert len(list(csv.DictReader(path.read_text().splitlines()))) == len(as_json.rows)


def test_sizes_and_constraints_come_from_options_and_files(cli, write):
    command = "fia", SOURCES, "-m", "m7", "--json"
    row = cli(
        *command,
        "--n",
        "250,250,500",
        "--where",
        "a = g",
        "--restrictions",
        write("r", "d1 = d2\nD1 > D2"),
    ).rows[0]
    assert row["value"] == pytest.approx(12.62069, abs=4 * row["error"])
    assert cli("fia", AGEING, "--data", COUNTS, "--json").rows[0]["n"] == [400] * 4


def test_exit_statuses(cli, write):
    assert cli("verify", write("m.mpt", "assert dim(a ? X : Y) == 2")).status == 1
    unavailable = cli("nml", SOURCES, "-m", "m4", "--n", "999", "--method", "exact", "--json")
    assert (
        unavailable.status == 1
        and unavailable.rows[0]["value"] is None
        and "data sets" in unavailable.rows[0]["reason"]
    )
    bad = cli("fia", SOURCES, "--n", "9", "--where", "gg = 0")
    assert (
        bad.status == 2
        and not bad.out
        and "--where:1:1" in bad.err
        and "^" in bad.err
        and "`g`?" in bad.err
    )
    for options in (
        ["--n", "1,x,3"],
        ["--n", "1,2"],
        [],
        ["--n", "1,000,000"],
        ["--n", "9", "-o", "x.doc"],
        ["--n", "9", "-m", "m9"],
    ):
        assert cli("fia", SOURCES, *options).status == 2


def test_an_input_is_never_overwritten(cli, write):
    model, data = write("m.mpt", "a ? X : Y"), write("d.csv", "X,Y\n1,2\n")
    assert (
        cli("fit", model, data, "-o", data).status
        == cli("convert", model, model, "--force").status
        == 2
    )
    assert (model.read_text(), data.read_text()) == ("a ? X : Y", "X,Y\n1,2\n")


def test_simulated_counts_can_be_fitted(cli, tmp_path):
    model = "examples/strategies.mpt", "-m", "ttb"
    cli(
        "simulate",
        *model,
        "--at",
        "e1=1/5",
        "--n",
        "10000",
        "--rows",
        "3",
        "-o",
        path := tmp_path / "d.csv",
    )
    assert cli("fit", *model, path, "--pool", "--json").rows[0]["estimates"]["e1"] == pytest.approx(
        0.2, abs=0.01
    )


def test_search_writes_a_program(cli, write, tmp_path):
    assert (
        cli(
            "search", write("d.csv", "A,B,C\n25,25,50\n"), "-o", path := tmp_path / "best.mpt"
        ).status
        == 0
    )
    assert cli("check", path, "--json").rows[0]["rank"] == 1


def test_fmt_rewrites_only_on_request(cli, write):
    path = write("m.mpt", "a?X:Y # why")
    assert (cli("fmt", path).out, cli("fmt", "--check", path).status) == ("a ? X : Y  # why\n", 1)
    assert (cli("fmt", "--write", path).status, cli("fmt", "--check", path).status) == (0, 0)


def test_users_text_stays_text(cli, write, tmp_path):
    model = write("m.mpt", "model `=1+1` = a ? `<b>$x^$` : `[red]\x1b[0m`")
    data = write("d.csv", "id,<b>$x^$,[red]\x1b[0m\n@evil,1,2\n")
    cli("fit", model, data, "-o", table := tmp_path / "fit.csv")
    row = next(csv.DictReader(table.read_text().splitlines()))
    assert (row["model"], row["id"]) == ("'=1+1", "'@evil") and float(row["log_likelihood"]) < 0
    assert "[red]\\x1b[0m" in cli("draw", model).out
    cli("draw", model, "-o", picture := tmp_path / "m.svg")
    assert "<b>$x^$" in [node.text for node in ET.parse(picture).iter()]


def test_an_infinite_value_is_valid_json(cli, write):
    out = cli("fit", write("m.mpt", "1 ? X : Y"), write("d.csv", "X,Y\n1,1"), "--json").out
    assert json.loads(out, parse_constant=pytest.fail)[0]["g2"] == float("inf")


def test_check_loads_nothing_heavy():
    code = (
        "import sys\nfrom mptalg.cli.main import main\n"
        f"try: main(['check', '{SOURCES}', '-m', 'm4'])\n"
        "finally: print([x for x in ('numba', 'scipy', "
        "'matplotlib', 'hypothesis') if x in sys.modules])"
    )
    assert subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.endswith("[]\n")


def test_the_run_that_compiles_gives_the_same_bits_as_later_runs(tmp_path):
    code = (
        "import mptalg\n"
        f"model = mptalg.load('{AGEING}', 'free')\n"
        "print(mptalg.fia(model, 100, method='direct').value)\n"
        f"print(list(mptalg.bootstrap(model, '{COUNTS}').rows()))\n"
        f"print(mptalg.nml(mptalg.load('{SOURCES}', 'm4'), 250).value)"
    )
    options = {"env": {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}, "text": True}
    first = subprocess.check_output([sys.executable, "-c", code], **options)
    assert list(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output([sys.executable, "-c", code], **options) == first
