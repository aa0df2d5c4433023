"""R's data files, multiTree's projects and mptpy's strings."""

import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import mptalg
from mptalg import MptError, read_data

MODEL = mptalg.parse("{ tree old = s ? hit : u ? hit : miss  tree new = s ? cr : u ? fa : cr }")
SHARED = Path(__file__).parents[2] / "shared/files"
COUNTS = [[32, 8, 34, 6], [35, 5, 40, 0]]
R_FILES = """
y <- cbind(hit = c(32, 35), miss = c(8, 5), fa = c(6, 0), cr = c(34, 40))
d <- data.frame(id = c("a", "Zo\\u00eb"), group = factor(c("y", NA), c("x", "y")), y)
nested <- d[1:2]; nested$y <- y
twice <- nested; twice$z <- y + 1
gap <- d; gap$hit[2] <- NA
f <- function(x) x; line <- lm(hit ~ miss, d); other <- data.frame(a = 1:3)
saveRDS(d, "frame.rds"); saveRDS(y, "matrix.rds", compress = "xz"); saveRDS(t(y), "turned.rds")
saveRDS(nested, "nested.rds", version = 2); saveRDS(list(n = 1, d = d), "list.rds", ascii = TRUE)
save(f, line, other, d, file = "mixed.RData", compress = "bzip2"); save(d, gap, file = "two.rda")
saveRDS(twice, "twice.rds"); saveRDS(f, "code.rds"); saveRDS(unname(y), "unnamed.rds")
"""


@pytest.fixture(scope="module")
def r_files(tmp_path_factory):
    if not shutil.which("Rscript"):
        pytest.skip("R writes these files")
    folder = tmp_path_factory.mktemp("r")
    subprocess.run(["Rscript", "-"], input=R_FILES, text=True, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    "name", ["frame.rds", "matrix.rds", "turned.rds", "nested.rds", "list.rds", "mixed.RData"]
)
def test_tables_of_r(r_files, name):
    data = read_data(r_files / name, MODEL)
    assert data.counts.tolist() == COUNTS
    if name not in ("matrix.rds", "turned.rds"):
        assert data.columns == {"id": ["a", "Zoë"], "group": ["y", None]}


def test_r_files_that_need_an_option_or_hold_no_counts(r_files, write):
    for name, options, message in [
        ("two.rda", {}, "`d` and `gap`"),
        ("two.rda", {"sheet": "gap"}, "object `gap`, row 2, column `hit`"),
        ("twice.rds", {}, "--columns y.hit,y.miss,y.cr,y.fa"),
        ("code.rds", {}, "no data frame or matrix"),
    ]:
        with pytest.raises(MptError, match=message):
            read_data(r_files / name, MODEL, **options)
    for name, options in [
        ("two.rda", {"sheet": "d"}),
        ("twice.rds", {"columns": "y.hit,y.miss,y.cr,y.fa"}),
        ("unnamed.rds", {"columns": "1,2,4,3"}),
    ]:
        assert read_data(r_files / name, MODEL, **options).counts.tolist() == COUNTS
    with pytest.raises(MptError, match="not a readable R data file"):
        read_data(write("cut.rds", (r_files / "frame.rds").read_bytes()[:90]), MODEL)


def test_without_the_extra_the_message_says_how_to_get_it(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(MptError, match=r"mptalg\[r\]"):
        read_data(write("d.rda", "x"), MODEL)


def test_a_matrix_that_r_wrote_as_text(write):
    text = '"","score","k.hit","k.miss","k.fa","k.cr"\n"1",17,32,8,6,34\n"2",23,35,5,0,40\n'
    assert read_data(write("d.csv", text), MODEL).counts.tolist() == COUNTS
    with pytest.raises(MptError, match="--columns"):
        read_data(write("d.csv", text.replace("k.", "rt.")), MODEL)


@pytest.mark.skipif(not SHARED.is_dir(), reason="these files are other people's")
def test_published_r_files():
    model = mptalg.load(SHARED / "cran-mpt/proCNI_labelled.eqn")
    data = read_data(SHARED / "cran-mpt/moraldilemma.rda", model, pool=True)
    assert data.counts.tolist() == [[416, 335, 400, 351, 74, 677, 166, 585]]
    model = mptalg.load(SHARED / "arnold-2htsm/2htsm.eqn")
    data = read_data(SHARED / "arnold-2htsm/arnold2013.RData", model, conditions="group")
    half = read_data(SHARED / "arnold-2htsm/data_retrieval.csv", model, pool=True)
    assert data.counts[0, 9:].tolist() == half.counts[0].tolist()


def project(codes, data, kind="multitree.utils.SaveData"):
    """A pair-clustering project in Java's serialisation, with the fields that matter."""

    def utf(text):
        return struct.pack(">H", len(text.encode())) + text.encode()

    def description(name, *fields):
        return (
            b"r"
            + utf(name)
            + bytes(8)
            + struct.pack(">BH", 2, len(fields))
            + b"".join(fields)
            + b"xp"
        )

    def field(name):
        return b"L" + utf(name) + b"t" + utf("Ljava/lang/Object;")

    def array(name, items):
        return b"u" + description(name) + struct.pack(">i", len(items)) + b"".join(items)

    def vector(items):
        parts = [vector(x) if isinstance(x, list) else b"t" + utf(x) for x in items]
        kind = description("java.util.Vector", b"I" + utf("elementCount"), field("elementData"))
        spare = array("[Ljava.lang.Object;", [*parts, b"p"])
        return b"s" + kind + struct.pack(">i", len(items)) + spare

    equations = ["P\tE1\tc*r", "P\tE4\tc*(1-r)", "P\tE2\t(1-c)*u*u", "P\tE3\t2*(1-c)*u*(1-u)"]
    equations += ["P\tE4\t(1-c)*(1-u)*(1-u)", "S\tF1\ta", "S\tF2\t(1-a)"]
    fields = {
        "data": vector(data),
        "equations": vector(equations),
        "paramConstraints": array("[I", [struct.pack(">i", code) for code in codes]),
        "paramLabels": vector(["a", "c", "r", "u"]),
        "paramValues": array("[D", [struct.pack(">d", x) for x in (0.1, 0.2, 0.3, 0.4)]),
    }
    return b"\xac\xed\0\5s" + description(kind, *map(field, fields)) + b"".join(fields.values())


YOUNG = ["young", "E1  90", "E2  14", "E3  84", "E4  212", "F1  102", "F2  298"]
OLD = ["old", "E1  42", "E2  5", "E3  63", "E4  290", "F1  64", "F2  336"]


def test_a_multitree_project_has_equations_constraints_and_data(write):
    free = mptalg.load(write("p.mpt", project([0, 0, 0, 0], [])))
    # The menu of each parameter lists the others, from place 3 on.
    for codes, meant in ([5, 0, 0, 0], "a = u"), ([0, 0, 1, 3], "r = 0.3, u = a"):
        assert mptalg.load(write("p.mpt", project(codes, []))) == free.where(meant)
    path = write("p.mpt", project([5, 0, 0, 0], [YOUNG, OLD]))
    fits = mptalg.fit(mptalg.load(path), path)
    assert fits.estimates["a"] == pytest.approx([0.25431, 0.15793], abs=1e-5)
    both = mptalg.fit(mptalg.load(path), path, conditions="title")
    assert both.g2[0] == pytest.approx(0.15539, abs=1e-5)


def test_projects_that_cannot_be_read(write):
    for content, message in [
        (project([2, 0, 0, 0], []), "constrains `a` in a way"),
        (project([0] * 4, [], "other.Thing"), "holds a other.Thing"),
        (project([0] * 4, [YOUNG])[:300], "not a readable multiTree project"),
    ]:
        with pytest.raises(MptError, match=message):
            mptalg.load(write("p.mpt", content))
    with pytest.raises(MptError, match="holds no data"):
        read_data(write("p.mpt", project([0] * 4, [])), MODEL)


def test_leaves_of_a_prefix_string_number_the_columns(write):
    model = mptalg.load(write("m.model", "# by mptpy\nDo 2 b 0 1\n"))
    for text in "10,30,60", "low,mid,high\n10,30,60", "category,n\n2,60\n0,10\n1,30":
        estimates = mptalg.fit(model, write("d.csv", text)).estimates[0]
        assert estimates == pytest.approx({"Do": 0.6, "b": 0.25})
    two = mptalg.load(write("m.txt", "a 11 10\n\na b 0 1 2"))
    assert two.categories == ("t1.0", "t1.1", "t1.2", "t2.10", "t2.11")
    assert mptalg.load(write("m.model", "abABC")) == mptalg.bmpt("abABC")
    with pytest.raises(MptError, match="lacks 1 category"):
        mptalg.load(write("m.model", "a b 0 1"))


@pytest.mark.skipif(not SHARED.is_dir(), reason="these files are other people's")
def test_a_published_mdt_file_with_64_categories():
    model = mptalg.load(SHARED / "wason-negation/WST_IGrelaxnegtest_negationpar.eqn")
    fits = mptalg.fit(model.where("n_1 = 0"), SHARED / "wason-negation/exp1_p1.mdt")
    assert fits.g2[0] == pytest.approx(6.4236, abs=1e-4)
