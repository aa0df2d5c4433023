"""Tables for people: on the terminal and in papers, where users' text stays text."""

import csv
import re
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import mptalg
from mptalg.errors import display_width

PROGRAM = """model m = {
  tree old = D1 ? hit : g ? hit : miss
  tree new = D2 ? cr : g ? fa : cr
} where D2 = D1
"""
MODEL = mptalg.parse(PROGRAM)
TEXTS = [
    "=1+1", "a|b", "<b>x</b>", r"\input{/etc/x} & 5% #1 $_^~", "[1] *x* `y` --", "@Zoë Łęcka",
    '"老人" Ж ≤ α', "[x](http://y) ![z] &amp;",
]  # fmt: skip


@pytest.fixture
def files(write):
    def make(persons, names=()):
        counts = mptalg.simulate(MODEL, {"D1": 0.7, "g": 0.4}, 12, persons, seed=1).astype(int)
        frame = pd.DataFrame(counts, columns=MODEL.categories)
        frame.insert(0, "id", [*names, *(f"participant {k}" for k in range(len(names), persons))])
        return write("m.mpt", PROGRAM), write("d.csv", frame.to_csv(index=False))

    return make


@pytest.mark.parametrize("width", [40, 60, 80])
def test_tables_fit_the_terminal_and_lose_nothing(cli, files, monkeypatch, width):
    model, data = files(8, ["老人" * 20, "x" * 70])
    for command in (
        ["fit", model, data],
        ["fit", model, data, "--pool", "--derive", "twice_the_detection = 2 * D1"],
        ["fit", model, data, "--long"],
        ["test", model, "--data", data, "--null", "g = 0.5", "--pool"],
        ["compare", model, "--data", data, "--try", "g = 0.5", "--criterion", "aic"],
    ):
        monkeypatch.delenv("COLUMNS", raising=False)
        whole = cli(*command).out
        monkeypatch.setenv("COLUMNS", str(width))
        narrow = cli(*command).out
        assert (
            max(map(display_width, narrow.splitlines()))
            <= width
            < len(max(whole.splitlines(), key=len))
        )
        assert set(re.findall(r"\d\.\d{4}", whole)) == set(re.findall(r"\d\.\d{4}", narrow))


def test_tied_fixed_and_defined_parameters_are_named_so(cli, files):
    model, data = files(8)
    lines = cli("fit", model, data, "--pool", "--where", "g = 0.5").out.splitlines()
    assert "D2 = D1" in lines and "g = 0.5" in lines
    defined = cli("fit", model, data, "--pool", "--where", "g = 1 - D1").out
    assert re.search(r"^g = \(?1 ?- ?D1\)? +0\.\d{4} ", defined, re.M)
    overview = cli("fit", model, data).out
    assert "D2" not in overview.splitlines()[0] and "With D2 = D1." in overview


def test_notes_are_footnotes(cli, write, files):
    data = write("e.csv", "hit,miss,cr,fa\n" + "60,40,60,40\n" * 3 + "50,0,50,0\n")
    lines = cli("fit", files(1)[0], data).out.splitlines()
    assert "notes" not in lines[0] and lines[4].endswith("[a]") and "[" not in lines[3]
    assert any(line.startswith("[a] not determined") for line in lines)


def test_a_row_for_each_parameter(cli, files, tmp_path):
    model, data = files(5)
    cli("fit", model, data, "--long", "-o", tmp_path / "long.csv")
    table, fits = pd.read_csv(tmp_path / "long.csv"), mptalg.fit(MODEL, data)
    assert len(table) == 15 and set(table[table.parameter == "D2"].constraint) == {"D2 = D1"}
    own = table[table.parameter == "g"]
    np.testing.assert_allclose(own.estimate, fits.estimates["g"])
    np.testing.assert_allclose(own[["low", "high"]], fits.intervals["g"])
    np.testing.assert_allclose(fits.to_pandas(long=True).estimate, table.estimate)
    assert "--long is for" in cli("fia", model, "--n", "9", "--long").err


def test_markdown(cli, files, tmp_path):
    model, data = files(len(TEXTS), TEXTS)
    cli("counts", model, data, "-o", tmp_path / "t.md")
    tokens = MarkdownIt().enable("table").parse((tmp_path / "t.md").read_text("utf-8"))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert ["".join(part.content for part in cell) for cell in cells[7::6]] == TEXTS


def test_a_workbook_has_numbers_and_no_formulas(cli, files, tmp_path):
    model, data = files(len(TEXTS), TEXTS)
    cli("fit", model, data, "-o", tmp_path / "t.xlsx")
    book, fits = openpyxl.load_workbook(tmp_path / "t.xlsx"), mptalg.fit(MODEL, data)
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    for sheet, header in (book["Table 1"], 1), (book["Values"], 0):
        columns = {x[header]: x[header + 1 :][: len(TEXTS)] for x in zip(*sheet.values)}
        assert list(columns["id"]) == TEXTS
        assert columns["D1"] == pytest.approx(fits.estimates["D1"], abs=1e-14)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_alone_and_in_a_paper(cli, files, write, tmp_path):
    model, data = files(90, TEXTS)
    cli("fit", model, data, "-o", tmp_path / "persons.tex")
    cli("fit", model, data, "--pool", "-o", tmp_path / "sum.tex")
    mptalg.report(tmp_path / "named.tex", mptalg.fit(MODEL.named(" ".join(TEXTS)), data, pool=True))
    body = r"\input{persons}\input{sum}\input{named}THE END"
    write("paper.tex", rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    for name in "sum.tex", "paper.tex":
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", name]
        run = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
        )
        assert run.returncode == 0 and "Overfull" not in run.stdout, run.stdout
        assert "too large" not in run.stdout
    text = (tmp_path / "sum.tex").read_text("utf-8")
    assert f"D1 & {mptalg.fit(MODEL, data, pool=True).estimates['D1'][0]:.3f} &" in text
    assert "D2 = D1 &  &" in text


def test_a_curve_as_numbers(cli, tmp_path, pairs):
    path = tmp_path / "curve.csv"
    cli("plot", "size", "examples/pair_clustering.mpt", "--n", "200,100", "-o", path)
    last = list(csv.DictReader(path.read_text().splitlines()))[-1]
    assert float(last["x"]) == 300
    expected = mptalg.fia(pairs[last["model"]], [200, 100]).value
    assert float(last["value"]) == pytest.approx(expected, abs=0.01)


def test_estimates_of_conditions_stand_side_by_side(ageing):
    fits = mptalg.fit(*ageing)
    figure = mptalg.plot_estimates(fits)
    (axes,) = figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["c", "r", "u"]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["young", "old"]
    dots = [line.get_xydata()[0] for line in axes.lines if len(line.get_xydata()) == 1]
    beside_r = [x for x, y in dots if round(y) == 1]
    assert beside_r == [fits.estimates["r_young"][0], fits.estimates["r_old"][0]]


def test_estimates_of_500_persons(files):
    fits = mptalg.fit(MODEL, files(500)[1])
    figure = mptalg.plot_estimates(fits)
    strip = figure.axes[0].lines[0].get_xdata()
    assert sorted(strip) == sorted(fits.estimates["D1"]) and figure.get_size_inches()[1] < 5
