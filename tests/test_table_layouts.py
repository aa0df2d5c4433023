"""Tables with two readings are refused, and each option settles what it says."""

import collections
import dataclasses
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mptalg
from mptalg import MptError, parse, read_data
from mptalg.formats.tables.counts import saturated_counts

MODEL = parse("{ tree signal = s ? hit : u ? hit : miss  tree noise = s ? cr : u ? fa : cr }")
MODEL = mptalg.Model(MODEL.trees, ("hit", "miss", "fa", "cr"))
SHARED = parse("{ tree signal = s ? yes : u ? yes : no  tree noise = s ? no : u ? yes : no }")
COUNTS = [[32, 8, 6, 34], [35, 5, 0, 40], [25, 15, 12, 28]]
HEADER = "id,group,hit,miss,fa,cr\n"
PERSONS = "1,old,32,8,6,34\n2,old,35,5,0,40\n3,young,25,15,12,28\n"
LONG = "id,stimulus,answer,count\n" + "".join(
    f"{k + 1},{tree},{label},{n}\n"
    for k, row in enumerate(COUNTS)
    for (tree, label), n in zip(SHARED.cells, row)
)
TRIALS = "id,strength,confidence,rt,response\n" + "".join(
    f"{k + 1},{'weak' if t < 3 else 'strong'},{t % 4},{400 + t}.5,{label}\n"
    for k, row in enumerate(COUNTS)
    for label, n in zip(MODEL.labels, row)
    for t in range(n)
)


@pytest.fixture
def read(write):
    return lambda text, model=MODEL, **options: read_data(write("d.csv", text), model, **options)


@pytest.mark.parametrize("name", ["total", "sum", "Summe", "k", "n_obs", "trials", "block"])
def test_counts_under_another_name_are_never_read_as_trials(read, name):
    for table in LONG, LONG.replace("2,noise,yes,0\n", ""), LONG[: LONG.index("2,signal")]:
        if name in ("k", "n_obs") and table.count("\n") == 5:
            assert read(table.replace("count", name), SHARED).counts.tolist() == COUNTS[:1]
            continue
        with pytest.raises(MptError, match=f"--count {name} or --count none"):
            read(table.replace("count", name), SHARED)
    assert read(LONG.replace("count", name), SHARED, count=name).counts.tolist() == COUNTS
    assert read(LONG.replace("count", name), SHARED, count="none").counts.tolist() == [[1] * 4] * 3


def test_trials_say_what_they_are_summed_over(read):
    data = read(TRIALS)
    assert data.counts.tolist() == COUNTS and data.person == "id"
    assert any("summed over `strength` (`weak` and `strong`)" in note for note in data.notes)
    weak = read(TRIALS, select="strength = weak")
    assert weak.counts.tolist() == np.minimum(COUNTS, 3).tolist()
    assert read(TRIALS, select="rt < 403").counts.tolist() == weak.counts.tolist()
    assert read(TRIALS, by="strength").counts[0].tolist() == weak.counts.sum(axis=0).tolist()


def test_summed_data_sets_are_named_and_one_can_be_picked(write):
    blocks = (
        f"Experiment {k}\n" + "".join(f"{x} {n}\n" for x, n in zip(MODEL.labels, row))
        for k, row in enumerate(COUNTS, 1)
    )
    path = write("d.mdt", "===\n".join(blocks))
    with pytest.warns(mptalg.MptWarning, match="3 data sets are summed .`Experiment 1`"):
        mptalg.power(MODEL.where("u = 0.1"), MODEL, counts=path)
    for condition in "dataset = 2", "title = Experiment 2":
        data = read_data(path, MODEL, select=condition)
        assert (data.counts.tolist(), data.names) == (COUNTS[1:2], [2])


@pytest.mark.parametrize(
    ("select", "rows"),
    [
        ("group = old", [1, 2]),
        ("id != 2", [1, 3]),
        ("id == 1, 3", [1, 3]),
        (["group='old'", "dataset > 1"], [2]),
        ("hit >= 32", [1, 2]),
    ],
)
def test_selection(read, select, rows):
    data = read(HEADER + PERSONS, select=select)
    assert data.names == rows and data.counts.tolist() == [COUNTS[k - 1] for k in rows]


def test_rows_that_are_not_selected_may_be_wrong(read):
    assert len(read(HEADER + PERSONS + "7,old,NA,,1,1", select="id != 7")) == 3
    late = TRIALS + "1,weak,0,NA,timeout\n"
    assert read(late, select="response != timeout").counts.tolist() == COUNTS
    assert read_data(COUNTS, MODEL, select="dataset != 1").names == [2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "group != odl"}, "did you mean `old`"),
        ({"select": "grup = old"}, "did you mean `group`"),
        ({"select": "group < 3"}, "needs numbers"),
        ({"select": "id > 9"}, "no row meets"),
        ({"select": "old"}, "no condition"),
        ({"columns": "hit,miss,fa"}, "names 3 columns"),
        ({"columns": "hit,hit,fa,cr"}, "twice"),
        ({"columns": "hit,mis,fa,cr"}, "did you mean `miss`"),
        ({"id": "person"}, "no column `person`"),
        ({"sheet": "a"}, "no sheet"),
        ({"order": "mine"}, "order"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(MptError, match=message):
        read(HEADER + PERSONS, **options)


def test_sums_remember_their_persons(read):
    data = read(HEADER + PERSONS, by="group")
    rows, sums = data.summands
    assert (rows.columns[rows.person], sums.tolist()) == ([1, 2, 3], [0, 0, 1])
    assert data.pooled().summands.rows.counts.tolist() == COUNTS
    assert read_data(data, MODEL, select="group = young").summands.rows.names == [3]
    turned = mptalg.Model(MODEL.trees, MODEL.labels[::-1])
    assert read_data(data, turned).summands.rows.counts[0].tolist() == [8, 32, 34, 6]


TOTAL, MEAN = "Total,,92,28,18,102\n", "Mean,,30.67,9.33,6,34\n"


@pytest.mark.parametrize(
    "rows",
    [
        PERSONS + MEAN + TOTAL,
        PERSONS + TOTAL + MEAN + "SD,,5,5,6,6\nMax,,35,15,12,40\n",
        TOTAL + PERSONS,
        PERSONS + "Mittelwert,,31,9,6,34\n",
        PERSONS + ",Σ,92,28,18,102\n",
        PERSONS + "M,,30.667,9.333,6,34\n",
    ],
)
def test_summary_rows_are_left_out(read, rows):
    data = read(HEADER + rows)
    assert data.counts.tolist() == COUNTS and data.columns["id"] == [1, 2, 3] and data.notes
    assert read(HEADER + rows, select="dataset = 3").counts.tolist() == COUNTS[2:]


def test_totals_in_a_long_table(read):
    totals = "".join(f"all,{t},{x},{n}\n" for (t, x), n in zip(SHARED.cells, [92, 28, 18, 102]))
    assert read(LONG + totals, SHARED).counts.tolist() == COUNTS


@pytest.mark.parametrize(
    "last", ["Total,,90,28,18,102", "Totaal,,92,28,18,102", "Median,,32,8,6,34"]
)
def test_doubtful_summaries_are_refused(read, last):
    with pytest.raises(MptError, match='--select "dataset != 4"'):
        read(HEADER + PERSONS + last)
    assert read(HEADER + PERSONS + last, select="dataset != 4").counts.tolist() == COUNTS


def test_persons_and_groups_may_be_called_like_summaries(read):
    rows = "Max,low,32,8,6,34\nSD,average,35,5,0,40\nM,all,25,15,12,28\n"
    assert read(HEADER + rows).counts.tolist() == COUNTS


@pytest.mark.parametrize("first", [[1, 2, 3, 4], [0, 1, 2, 3]])
def test_a_first_row_that_may_number_the_columns(read, first):
    text = ",".join(map(str, first)) + "\n32,8,6,34\n"
    with pytest.raises(MptError, match="--header or --no-header"):
        read(text)
    assert read(text, header=True).counts.tolist() == COUNTS[:1]
    assert read(text, header=False).counts.tolist() == [first, COUNTS[0]]


def test_options_that_name_columns(read, write):
    easy = mptalg.load(write("m.model", "s+(1-s)*u\n(1-s)*(1-u)\n\n(1-s)*u\ns+(1-s)*(1-u)"))
    for text, model, columns in [
        ("id,score,yy,yn,ny,nn\n1,17,32,8,6,34", easy, "yy,yn,ny,nn"),
        ('"",score,k.r,k.h,k.m,k.f\n1,17,34,32,8,6', MODEL, "k.h,k.m,k.f,k.r"),
        ("hit,miss,f_a,c_r\n32,8,6,34", MODEL, ["hit", "miss", "f_a", "c_r"]),
        ("101,32,8,6,34", MODEL, "2,3,4,5"),
    ]:
        with pytest.raises(MptError, match="--columns"):
            read(text, model)
        assert read(text, model, columns=columns).counts.tolist() == COUNTS[:1]

    two = parse("{ tree deep_left = a ? yes : no  tree deep_right = b ? yes : no }")
    text = "task,side,resp,n\ndeep,left,yes,9\ndeep,left,no,3\ndeep,right,yes,7\ndeep,right,no,5"
    assert read(text, two).counts.tolist() == [[9, 3, 7, 5]]
    assert read(text, two, tree="task,side").counts.tolist() == [[9, 3, 7, 5]]

    both = "who,response,coded\na,old,hit\na,old,fa\nb,new,cr\nb,new,cr\n"
    with pytest.raises(MptError, match="--category"):
        read(both)
    assert read(both, category="coded", id="who").counts.tolist() == [[1, 0, 1, 0], [0, 0, 0, 2]]


def test_trees_under_codes_of_the_table_and_patterns_as_labels(read):
    text = "delay,treeid,resp,freq\n" + "".join(
        f"{delay},{2 * k + j // 2 + 1},{label},{COUNTS[k][j]}\n"
        for k, delay in enumerate(["short", "long"])
        for j, label in enumerate(MODEL.labels)
    )
    assert read(text).counts.tolist() == read(text, tree="treeid").counts.tolist() == COUNTS[:2]
    patterns = parse("a ? (b ? `11` : `10`) : b ? `01` : `00`")
    text = "group,category,count\nA,00,10\nA,01,6\nA,10,21\nA,11,13\n"
    assert read(text, patterns).counts.tolist() == [[13, 21, 6, 10]]
    named = read(text.replace("category", "pattern"), patterns, category="pattern")
    assert named.counts.tolist() == [[13, 21, 6, 10]]


def test_columns_of_persons_are_data_sets(read):
    text = "category,subject_1,subject_2\nhit,32,35\nmiss,8,5\nfa,6,0\ncr,34,40\n"
    assert read(text).counts.tolist() == COUNTS[:2]
    assert read(text.partition("\n")[2]).counts.tolist() == COUNTS[:2]


@pytest.mark.parametrize(
    "names", ["All,Some,Few,None", "Part,Agent,Action,Place", "Code,Case,Block,Rate"]
)
def test_without_a_model_no_category_is_dropped_for_its_name(write, names):
    rows = "".join(f"{k},{','.join(map(str, x))},80\n" for k, x in enumerate(COUNTS, 101))
    model, data = saturated_counts(write("d.csv", f"id,{names},Total\n{rows}"))
    assert ",".join(model.labels) == names and data.counts.tolist() == COUNTS


def test_without_a_model_doubtful_columns_are_refused(write):
    path = write("d.csv", "Subject,Verb,Object\n30,12,9\n")
    with pytest.raises(MptError, match="--columns"):
        saturated_counts(path)
    assert saturated_counts(path, columns="Subject,Verb,Object")[1].counts.tolist() == [[30, 12, 9]]
    model, data = saturated_counts(write("d.csv", TRIALS), pool=True)
    assert model.labels == MODEL.labels and data.counts.tolist() == [[92, 28, 18, 102]]


def workbook(path, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_merged_cells(tmp_path):
    rows = [["Title"], ["group", *MODEL.labels], *([x, *n] for x, n in zip("aab", COUNTS))]
    path = workbook(tmp_path / "d.xlsx", rows, "A1:E1", "A3:A4")
    assert read_data(path, MODEL).columns == {"group": ["a", "a", "b"]}
    with pytest.raises(MptError, match="row 4, column `hit`: this count is merged"):
        read_data(workbook(path, rows, "B3:B4"), MODEL)


def test_a_group_without_a_name_is_refused(read):
    with pytest.raises(MptError, match="data set 2 has no value in the column `group`"):
        read(HEADER + PERSONS.replace("2,old", "2,"), by="group")


@pytest.mark.parametrize("row", [0, 1, 2])
def test_formulas_need_their_values(tmp_path, row):
    rows = [list(MODEL.labels), *COUNTS[:2]]
    rows.insert(row + 1, ["=1+1"] * 4)
    path = workbook(tmp_path / "d.xlsx", rows)
    with pytest.raises(MptError, match=f"row {row + 2}, column `hit`: .* stores no value"):
        read_data(path, MODEL)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "e.xlsx", "w") as new:
        for name in old.namelist():
            xml = old.read(name).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
            new.writestr(name, xml.replace(b"<v/>", b"<v>2</v>"))
    assert read_data(tmp_path / "e.xlsx", MODEL).counts[row].tolist() == [2] * 4


FRAME = pd.DataFrame(COUNTS, columns=MODEL.labels)[["cr", "fa", "miss", "hit"]]


@pytest.mark.parametrize(
    "records",
    [
        lambda: [row for _, row in FRAME.iterrows()],
        lambda: FRAME.itertuples(),
        lambda: list(FRAME.itertuples(index=False)),
        lambda: FRAME.to_records(index=False),
        lambda: [collections.OrderedDict(row) for row in FRAME.to_dict("records")],
        lambda: [dataclasses.make_dataclass("Row", FRAME.columns)(*x) for x in FRAME.to_numpy()],
        lambda: pytest.importorskip("polars").DataFrame(FRAME.to_dict("list")),
    ],
)
def test_whatever_has_names_is_matched_by_name(records):
    assert read_data(records(), MODEL).counts.tolist() == COUNTS


def test_further_columns_keep_their_types(tmp_path):
    frame = FRAME.assign(id=[11, 12, 13], age=[20.5, 31.0, None], code=["007", "1", "2"])
    frame.to_csv(path := tmp_path / "d.csv", index=False)
    for counts in frame, frame.set_index("id"), frame.set_index("id", drop=False), path:
        fitted = mptalg.fit(MODEL, counts).to_pandas()
        assert len(fitted.merge(frame, on=["id", "age", "code"])) == 3


def test_a_quote_that_is_not_closed_loses_no_rows(read):
    with pytest.raises(MptError, match="quote"):
        read('hit,miss,fa,cr,comment\n32,8,6,34,"tired\n35,5,0,40,fine\n')


def test_rows_of_extremes_are_left_out_but_a_person_called_max_is_not(read):
    extremes = "Max,,35,15,12,40\nMin,,25,5,0,28\n"
    assert read(HEADER + PERSONS + extremes).counts.tolist() == COUNTS
    assert len(read(HEADER + PERSONS + "Max,old,30,10,9,31\n").counts) == 4


@pytest.mark.parametrize(
    "rows",
    [
        PERSONS + "Moyenne,,31,9,6,34\n",
        PERSONS + "Somme,,92,28,18,102\nMoyenne,,31,9,6,34\n",
        "ann,old,32,8,6,34\nbo,old,35,5,0,40\ncy,young,25,15,12,28\nMedia,,30.7,9.3,6,34\n",
        "1,old,32,8,6,34\n2,old,35,5,0,40\nSubtotal,old,67,13,6,74\n"
        "3,young,25,15,12,28\nSubtotal,young,25,15,12,28\n",
        "1,old,32,8,6,34\n2,old,35,5,0,40\n,old Total,67,13,6,74\n"
        "3,young,25,15,12,28\n,Grand Total,92,28,18,102\n",
    ],
)
def test_the_remedy_for_doubtful_summaries_leaves_out_all_of_them(read, rows):
    with pytest.raises(MptError, match="--select") as error:
        read(HEADER + rows)
    remedy = str(error.value).split('"')[1]
    assert read(HEADER + rows, select=remedy).counts.tolist() == COUNTS


def test_the_size_of_a_tree_is_not_taken_for_the_count(read):
    table = "response,n,k\nhit,40,32\nmiss,40,8\nfa,40,6\ncr,40,34\n"
    with pytest.raises(MptError, match="`n` and `k` could each hold the count"):
        read(table)
    assert read(table, count="k").counts.tolist() == COUNTS[:1]


def test_a_total_is_no_category_of_a_model_without_labels(read, write):
    model = mptalg.load(write("m.model", "a\n1-a\n\nb\n1-b\n"))
    assert read("a,b,c,d,total\n32,8,6,34,80\n", model).counts.tolist() == COUNTS[:1]
    with pytest.raises(MptError, match="3 columns of counts"):
        read("a,b,c,total\n32,8,6,46\n", model)
