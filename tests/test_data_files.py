import openpyxl
import pandas as pd
import pytest

import mptalg
from mptalg import MptError, parse, read_data

MODEL = parse("{ tree old = d ? hit : g ? hit : miss  tree new = g ? fa : NA }")
SHARED = parse("{ tree old = d ? Yes : No  tree new = g ? Yes : No }")
COUNTS = [[7, 3, 2, 8], [5, 5, 0, 10]]
WIDE = "id,group,NA,fa,hit,miss\n1,a,8,2,7,3\n2,b,10,0,5,5\n"
LONG = "id,category,count\n" + "".join(
    f"{k + 1},{x},{n}\n" for k, row in enumerate(COUNTS) for x, n in zip(MODEL.labels, row)
)
TRIALS = "subject,trial,response\n" + "".join(
    f"s{k},{t},{x}\n"
    for k, row in enumerate(COUNTS)
    for x, n in zip(MODEL.labels, row)
    for t in range(n)
)


@pytest.mark.parametrize(
    "table", [WIDE, LONG, TRIALS, "7,3,2,8\n5,5,0,10\n"], ids=["wide", "long", "trials", "bare"]
)
@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda t: t.replace(",", ";"),
        lambda t: t.replace(",", "\t"),
        lambda t: t.replace(",", "   "),
        lambda t: t.replace(",", " , "),
        lambda t: t.replace("\n", ",,\r\n"),
        lambda t: t.replace("\n", "\n,,\n\n"),
        lambda t: t.encode("utf-16"),
        lambda t: t.encode("utf-8-sig"),
        lambda t: "My study\n\n" + t,
        lambda t: "".join('"' + line.replace(",", '","') + '"\n' for line in t.splitlines()),
        lambda t: "sep=;\n" + t.replace(",", ";").replace(";3\n", ";3,0\n"),
    ],
)
def test_tables_as_people_save_them(write, table, saved):
    assert read_data(write("d.csv", saved(table)), MODEL).counts.tolist() == COUNTS


def test_further_columns_are_kept_and_can_group(write):
    path = write("d.csv", WIDE + "3,a,1,1,1,1\n")
    assert read_data(path, MODEL).columns == {"id": [1, 2, 3], "group": ["a", "b", "a"]}
    grouped = read_data(path, MODEL, by="group")
    assert (grouped.names, grouped.counts.tolist()) == (["a", "b"], [[8, 4, 3, 9], COUNTS[1]])


@pytest.mark.parametrize(
    "text",
    [
        "new.No,new_Yes,Old Yes,old.no\n8,2,7,3",
        "tree,response,n\nnew,No,8\nnew,Yes,2\nold,Yes,7\nold,No,3",
        "old.Yes 7\nold.No 3\nnew.Yes 2\nnew.No 8",
    ],
)
def test_labels_that_several_trees_have(write, text):
    assert read_data(write("d.csv", text), SHARED).counts.tolist() == COUNTS[:1]


@pytest.mark.parametrize(
    "text",
    [
        "id,tree,Yes,No\n1,new,2,8\n1,old,7,3",
        "id,old,,new\n,Yes,No,Yes,No\n1,7,3,2,8",
        "category,p1,Total,%\nold.Yes,7,7,35\nold.No,3,3,15\nnew.Yes,2,2,10\nnew.No,8,8,40",
    ],
    ids=["crossed", "two header rows", "transposed"],
)
def test_further_layouts(write, text):
    assert read_data(write("d.csv", text), SHARED).counts.tolist() == COUNTS[:1]


def test_position_is_used_only_without_names_and_is_shown(write):
    easy = mptalg.load(write("m.model", "d\n1-d\n\ng\n1-g"))
    data = read_data(write("d.csv", "id,a,b,c,e\n1,7,3,2,8"), easy)
    assert data.counts.tolist() == COUNTS[:1] and list(data.pairing.values()) == [
        "a",
        "b",
        "c",
        "e",
    ]
    assert read_data(write("d.csv", "7,3,2,8"), MODEL).pairing["new.fa"] == "column 3"
    with pytest.raises(MptError, match="no column for `hit`"):
        read_data(write("d.csv", "a,b,c,e\n7,3,2,8"), MODEL)


def test_numbered_categories_take_the_column_of_their_number(write):
    model = parse("a ? `1` : b ? `3` : `2`")
    for text in "10,20,30", "3,1,2\n30,10,20", "X1,X2,X3\n10,20,30":
        assert read_data(write("d.csv", text), model).counts.tolist() == [[10, 30, 20]]


def test_comments_of_the_model_that_contradict_the_header(write):
    easy = mptalg.load(write("m.model", "d # hit\n1-d # miss"))
    with pytest.raises(MptError, match="whose comment in the model says `hit`"):
        read_data(write("d.csv", "miss,hit\n3,7"), easy)


@pytest.mark.parametrize("label", ["Total", "All", ""])
def test_a_row_of_totals_is_not_a_person(write, label):
    assert (
        read_data(write("d.csv", WIDE + label + ",,18,2,12,8\n"), MODEL).counts.tolist() == COUNTS
    )


def test_mdt(write):
    text = "first\nhit 7\nmiss 3\nfa 2\nNA 8\r=====\r\nNA 10\r\nfa\t0\r\nmiss 5\r\nhit 5\r\n===\r\n"
    assert read_data(write("d.MDT", text), MODEL).counts.tolist() == COUNTS


def test_mdt_numbers_the_lines_of_a_model_without_labels(write):
    easy = mptalg.load(write("m.model", "d\n1-d\n\ng\n1-g"))
    text = "dataset 1\n1 7\n2 3\n3 2\n4 8\n===\n"
    assert read_data(write("d.mdt", text), easy).counts.tolist() == COUNTS[:1]


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet("counts")
    for row in ["Title"], [], list(MODEL.labels), *COUNTS:
        sheet.append(row)
    book.save(path := tmp_path / "d.xlsx")
    assert read_data(path, MODEL).counts.tolist() == COUNTS
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(MptError, match="pick one"):
        read_data(path, MODEL)
    assert read_data(path, MODEL, sheet="counts").counts.tolist() == COUNTS


def test_a_labelled_series_is_never_read_by_position():
    assert MODEL.probabilities(pd.Series({"g": 0.0, "d": 1.0})).tolist() == [1, 0, 0, 1]
    assert mptalg.fia(MODEL, pd.Series({"new": 10, "old": 90})).n == (90, 10)


def test_python_objects():
    columns = {"NA": [8, 10], "fa": [2, 0], "miss": [3, 5], "hit": [7, 5]}
    frame = pd.DataFrame(columns)
    for counts in (
        columns,
        frame,
        frame.to_dict("records"),
        pd.DataFrame(COUNTS),
        frame.melt(ignore_index=False).rename_axis("id"),
    ):
        assert read_data(counts, MODEL).counts.tolist() == COUNTS
    for counts in frame.iloc[0], {"new": {"NA": 8, "fa": 2}, "old": {"hit": 7, "miss": 3}}:
        assert read_data(counts, MODEL).counts.tolist() == COUNTS[:1]
    with pytest.raises(MptError, match="row 2, column `hit`"):
        read_data(columns | {"hit": [7, None]}, MODEL)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("d.csv", WIDE.replace(",0,", ",,"), "row 3, column `fa`: the cell is empty"),
        ("d.csv", WIDE.replace(",0,", ",-1,"), "row 3, column `fa`: `-1` is negative"),
        ("d.csv", WIDE.replace(",0,", ",NA,"), "`NA` is not a count"),
        ("d.csv", WIDE.replace(",0,", ",0,5,"), "row 3, column 7: this row has 7 cells"),
        ("d.csv", WIDE.replace("miss", "mis"), "is `mis` meant to be `miss`"),
        ("d.csv", WIDE.replace("group", "hit"), "`hit` has a column already"),
        ("d.csv", WIDE.replace(",", ";").replace(";7;", ";1.234;"), "thousands separator"),
        ("d.csv", "7,3,2,B\n5,5,0,10", "row 1, column 4"),
        ("d.csv", "1,7,3,2,8", "5 columns of counts"),
        ("d.csv", LONG.replace("2,fa,0\n", ""), "row 6: .* no count for `fa`"),
        (
            "d.csv",
            LONG.replace("1,hit", "1,hti"),
            "row 2, column 2: the model has no category `hti`",
        ),
        ("d.csv", TRIALS.replace("s0,0,hit", "s0,0,hti"), "row 2, column 3"),
        ("d.csv", WIDE + "Sum a,,18,2,12,8\n3,c,1,1,1,1", "subtotal"),
        ("d.csv", WIDE.replace("group", "hit.1"), "`hit` has a column already"),
        ("d.csv", LONG.replace("count", "k").replace("2,fa,0\n", ""), "may hold counts"),
        ("d.csv", "id,response\n1,hit\n1,late\n1,none", "no category `late`"),
        ("d.csv", "hit,miss,fa,NA", "no rows of counts"),
        ("d.csv", "id,tree,category,count", "no rows of counts"),
        ("d.mdt", "t\nhit 7\nhit 3\nfa 2\nNA 8", "row 3, column 1: `hit` is listed twice"),
        ("d.xlsx", "not a workbook", "not a readable xlsx"),
    ],
)
def test_bad_tables(write, name, text, message):
    with pytest.raises(MptError, match=message):
        read_data(write(name, text), MODEL)
