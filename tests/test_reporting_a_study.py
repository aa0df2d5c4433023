"""From a table of participants, with its flaws, to the tables of a paper."""

from pathlib import Path

import openpyxl
import pytest

import mptalg

PROGRAM = """model m = {
  tree old = Do ? hit : g ? hit : miss
  tree new = Dn ? cr : g ? fa : cr
} where Dn = Do, g = 1/2
"""
MODEL = mptalg.parse(PROGRAM)
HEADER = "id,hit,miss,cr,fa\n"
ROWS = "1,30,10,28,12\n2,25,15,31,9\n3,33,7,30,10\n4,28,12,22,18\n5,35,5,29,11\n"


@pytest.fixture
def files(write):
    return write("m.mpt", PROGRAM), write("d.csv", HEADER + ROWS)


@pytest.mark.parametrize("options", [(), ("--long",), ("--json",)])
def test_a_paper_gets_the_summed_fit(cli, files, tmp_path, options):
    fits = mptalg.fit(MODEL, files[1])
    assert cli("fit", *files, "-o", tmp_path / "cli.md", *options).status == 0
    mptalg.report(tmp_path / "api.md", fits, long="--long" in options)
    text = (tmp_path / "cli.md").read_text(encoding="utf-8")
    assert f"Summed over 5 data sets: G² = {sum(fits.g2):.3f}, df = 5, p = " in text
    assert f"{fits.estimates['Do'].mean():.3f}" in text
    assert text == (tmp_path / "api.md").read_text(encoding="utf-8")


def test_tables_of_values_have_only_the_fits(cli, files, tmp_path):
    for suffix in "csv", "xlsx":
        assert cli("fit", *files, "-o", tmp_path / f"out.{suffix}").status == 0
    assert len((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()) == 6
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["Table 1", "Table 2", "Values"]
    assert book["Values"].max_row == 6


def test_counts_can_always_come_as_an_option(cli, files):
    model, data = files
    for name in "fit", "counts":
        assert cli(name, model, "--data", data).out == cli(name, model, data).out != ""
        assert "missing" in cli(name, model).err
        assert "twice" in cli(name, model, data, "--data", data).err


def test_a_row_of_units_is_named_and_can_be_skipped(write):
    data = write("d.csv", HEADER + ",n,n,n,n\n" + ROWS)
    with pytest.raises(mptalg.MptError, match=r'(?s)units.*--select "hit != n"'):
        mptalg.fit(MODEL, data)
    assert len(mptalg.fit(MODEL, data, select="hit != n")) == 5


def test_missing_responses_of_any_spelling_are_skipped_at_once(write):
    responses = ["hit", "miss", "NA", "cr", "", "fa", "NaN", "hit", "cr", "hit"]
    data = write("d.csv", "id,response\n" + "".join(f"1,{x}\n" for x in responses))
    with pytest.raises(mptalg.MptError, match='--select "response != NA"'):
        mptalg.fit(MODEL, data)
    assert mptalg.fit(MODEL, data, select="response != NA").counts.tolist() == [[3, 1, 2, 1]]


def test_the_manual_has_no_markers_of_a_merge():
    pages = list(Path(__file__).parents[1].glob("docs/*.md"))
    assert pages
    assert [x.name for x in pages if "\n<<<<<<< " in x.read_text(encoding="utf-8")] == []


def test_a_difference_of_differences_points_to_derive():
    pair = "tree {0} = {0} ? Yes : No\n"
    model = mptalg.parse("model m = {\n" + "".join(map(pair.format, "abcd")) + "}")
    with pytest.raises(mptalg.MptError, match="--derive") as caught:
        model.where("a - b = c - d")
    assert "comes to" not in str(caught.value)


def test_latent_traits_for_a_paper(files, tmp_path):
    pytest.importorskip("nutpie")
    result = mptalg.traits(MODEL, files[1], derive="odds = Do / (1 - Do)")
    mptalg.report(tmp_path / "x.md", result)
    text, row = (tmp_path / "x.md").read_text(encoding="utf-8"), next(result.rows())
    low, high = row["interval"]
    assert f"[{low:.3f}, {high:.3f}]" in text
    assert f" {round(row['ess'])} |" in text
    assert text.count(f"T1 p = {row['p_t1']:.3f}") == 1


@pytest.mark.parametrize(
    "options", [{"pool": True}, {"conditions": "group"}, {"pool": True, "id": "group,id"}]
)
def test_rows_without_an_id_are_not_one_person(write, options):
    ids = ["S1", "NA", "S3", "NA", "NA", "S6", "S7", "S8"]
    rows = (f"{x},{'ab'[k % 2]},{20 + 2 * k},{20 - 2 * k},30,10\n" for k, x in enumerate(ids))
    data = write("d.csv", "id,group,hit,miss,cr,fa\n" + "".join(rows))
    with pytest.raises(mptalg.MptError, match="may be a person or a missing value"):
        list(mptalg.fit(MODEL, data, **options).rows())
    assert next(mptalg.fit(MODEL, data, select="id != NA", **options).rows())["persons"] == 5
    assert len(list(mptalg.fit(MODEL, data).printed_rows())) == len(ids) + 1


def test_repeated_measures_in_columns_say_which_model_reads_them(write):
    names = [f"{x}_{time}" for time in ("pre", "post") for x in ("hit", "miss", "cr", "fa")]
    data = write("d.csv", ",".join(["id", *names]) + "\n1,30,10,28,12,25,15,31,9\n")
    with pytest.raises(mptalg.MptError, match=r"conditions\(M, \[pre, post\]\)"):
        mptalg.fit(MODEL, data)
    within = write("w.mpt", PROGRAM + "model repeated = conditions(m, [pre, post])\n")
    assert mptalg.fit(mptalg.load_all(within)["repeated"], data).counts.sum() == 160
