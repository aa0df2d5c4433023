import itertools

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import mptalg


def assert_legible(figure):
    """No text overlaps another or leaves the page."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    drawn, draw = [], Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text():
            drawn.append(text)
        draw(text, renderer)

    figure.draw(renderer)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw(renderer)
    boxes = [
        (text.get_text(), text.get_window_extent(renderer).padded(-0.5))
        for text in dict.fromkeys(drawn)
    ]
    assert boxes
    for name, box in boxes:
        assert figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1), name
    for (first, one), (second, other) in itertools.combinations(boxes, 2):
        assert not one.overlaps(other), (first, second)


@pytest.fixture(scope="module")
def large(sources):
    return (
        sources["m6c"]
        .where("D2 < D1")
        .conditions([f"a_long_condition_{k}" for k in range(8)], share=["g"])
    )


def test_trees(sources, large):
    for model in (
        sources["m4"],
        large,
        mptalg.parse("p ? equations { X = 2*a*(1-a), Y = a^2 + (1-a)^2 } : Z"),
        mptalg.parse("X"),
    ):
        assert_legible(mptalg.draw(model))


def test_trees_as_text():
    assert mptalg.draw_text(mptalg.parse("D ? Hit : 1/3 ? Hit : Miss")).splitlines() == [
        "┬─ D ─────────── Hit",
        "└─ 1−D ─┬─ 1/3 ─ Hit",
        "        └─ 2/3 ─ Miss",
    ]


def test_fits(ageing, large):
    counts = mptalg.simulate(large, dict.fromkeys(large.parameters, 0.5), 50)
    for fits in mptalg.fit(*ageing), mptalg.fit(large, counts):
        assert_legible(mptalg.plot_fit(fits))
        assert_legible(mptalg.plot_estimates(fits))


def test_curves_show_the_computed_values(pairs):
    figure = mptalg.plot_size(pairs, [20, 10], measures=["fia", "nml"], points=2)
    assert_legible(figure)
    assert figure.axes[0].lines[1].get_xydata().ravel() == pytest.approx(
        [15, 4.254381, 30, 5.143283]
    )


@pytest.mark.parametrize("kind", ["patterns", "sorted", "histogram", "tradeoff"])
def test_surveys(kind, cli, tmp_path):
    rows = mptalg.survey(5, 6, measures=["nml"], output=tmp_path / "survey.csv")
    assert_legible(mptalg.plot_survey(rows, kind))
    assert cli("plot", kind, tmp_path / "survey.csv", "-o", tmp_path / "figure.svg").status == 0


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF"), ("tex", b"% Needs")],
)
def test_files(sources, tmp_path, suffix, start):
    mptalg.draw(sources["m4"], path := tmp_path / f"tree.{suffix}")
    assert path.read_bytes().startswith(start)


def test_notebook_display_escapes_text():
    model = mptalg.parse("a ? `<i>` : Y").named("<script>")
    assert "&lt;i&gt;" in model._repr_svg_()
    assert "<script>" not in mptalg.fit(model, [1, 2])._repr_html_()
