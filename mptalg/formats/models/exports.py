"""Models as files for mptalg, MPTinR, multiTree, TreeBUGS and LaTeX."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mptalg.algebra.recover import recovered
from mptalg.core.constraints import number_text, solve
from mptalg.core.model import MAIN, Model, natural_labels
from mptalg.core.polynomial import Polynomial, Rational
from mptalg.core.tree import Tree, equations_of, relabel, substitute
from mptalg.errors import MptError, listing, printable
from mptalg.formats.files import Location, accessing, write_files
from mptalg.language.prefix import prefix_text
from mptalg.language.printer import constraint_texts, polynomial_text, program_text

_R_WORDS = {"if", "else", "for", "in", "while", "repeat", "function", "next", "break"} | {
    "NA",
    "NULL",
    "NaN",
    "Inf",
    "TRUE",
    "FALSE",
}
_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    **{char: "\\" + char for char in "#$%&_{}"},
}  # fmt: skip
_GREEK = {
    char: (str.title if char.isupper() else str.lower)(unicodedata.name(char).split()[-1]).replace(
        "amda", "ambda"
    )
    for char in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}


class Export(NamedTuple):
    files: dict[Path, str]
    notes: list[str]

    def write(self, overwrite: bool) -> None:
        """A file with other contents is replaced only on request."""
        for path, text in self.files.items():
            with accessing(path, "write"):
                if (
                    not overwrite
                    and path.is_file()
                    and path.read_bytes() not in (text.encode(), b"")
                ):
                    raise MptError(
                        f"`{path}` exists, with other contents",
                        help="choose another name, or replace it with "
                        "--force (in Python, overwrite=True)",
                    )
        write_files({path: [text] for path, text in self.files.items()})


def latex_text(text: str) -> str:
    return "".join(
        rf"\ensuremath{{\{_GREEK[c]}}}" if c in _GREEK else _LATEX.get(c, c)
        for c in printable(text)
    )


def latex_name(name: str) -> str:
    """A parameter in math mode: `D1` and `D_old` get subscripts."""
    match = re.fullmatch(r"([^\W\d_]+)[._]?([0-9]+)|([^\W_]+)_(.+)", name)
    base, index = filter(None, match.groups()) if match else (name, "")
    return rf"\textit{{{latex_text(base)}}}" + (
        rf"_{{\textrm{{{latex_text(index)}}}}}" if index else ""
    )


def _latex_number(value: Rational) -> str:
    return re.sub(r"(\d+)/(\d+)", r"\\tfrac{\1}{\2}", number_text(value))


def _latex(model: Model) -> Iterator[str]:
    def term(c: Rational, factors: Iterable[tuple[str, int, int]]) -> str:
        parts = [
            f"{{{base}}}^{{{power}}}" if power > 1 else base
            for x, yes, no in factors
            for base, power in ((latex_name(x), yes), (f"(1-{latex_name(x)})", no))
            if power
        ]
        return r"\,".join([_latex_number(c)] * (c != 1 or not parts) + parts)

    lines = []
    for tree, label, terms in _rows(model):
        given = rf" \mid \text{{{latex_text(tree)}}}" if len(model.trees) > 1 else ""
        texts = [term(*t) for t in terms] or ["0"]
        right = " \\\\\n    &\\quad + ".join(
            " + ".join(texts[k : k + 2]) for k in range(0, len(texts), 2)
        )
        lines.append(rf"  P(\text{{{latex_text(label)}}}{given}) &= {right}")
    for left, sign, right_side, _ in model.constraints.relations():
        first, second = (
            latex_name(x) if isinstance(x, str) else _latex_number(x) for x in (left, right_side)
        )
        lines.append(f"  {first} &{'=' if sign == '=' else chr(92) + 'le'} {second}")
    yield "% Needs \\usepackage{amsmath}."
    yield "{\\allowdisplaybreaks\n\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}}"


def _rows(model: Model) -> Iterator[tuple[str, str, Polynomial]]:
    """MPTinR rebuilds the tree from the order of the factors, and goes wrong in any other."""
    for tree in model.trees:
        equations = equations_of(tree.nodes, as_paths=True)
        for label in model.layout[tree.name]:
            yield tree.name, label, equations[label]


def _eqn(model: Model) -> Iterator[str]:
    lines = [
        f"{tree} {label} {polynomial_text([term], powers=False)}"
        for tree, label, terms in _rows(model)
        for term in terms or [(0, ())]
    ]
    yield from (str(len(lines)), *lines)


def _easy(model: Model) -> Iterator[str]:
    previous = None
    for tree, label, terms in _rows(model):
        if tree != previous:
            yield from [""] * bool(previous) + [f"# {tree}"]
        previous = tree
        yield f"{polynomial_text(terms, powers=False)}  # {label}"


def _prefix(model: Model) -> Iterator[str]:
    trees = [recovered(tree) for tree in model.trees]
    ordered = model.labels != natural_labels(trees)
    if ordered:
        yield "order of categories: " + " ".join(model.labels)
    for tree in trees:
        named = ordered or len(trees) > 1 or tree.name != MAIN
        yield f"{tree.name}: " * named + prefix_text(tree.nodes)


def _word(name: str) -> str:
    return re.sub(r"[^\w.]", "_", name)


def _r_name(name: str) -> str:
    word = re.sub(r"\.(?!\w)", "_", _word(name))
    return word if word[0].isalpha() and word not in _R_WORDS else f"p_{word}"


def _lower_case(name: str) -> str:
    return _r_name(name) if _r_name(name)[0].islower() else f"p_{_r_name(name)}"


def _upper_case(label: str) -> str:
    word = _word(label).replace(".", "_")
    return word if word[0].isupper() or word[0].isdigit() else f"C_{word}"


def _field(label: str) -> str:
    return re.sub(r"""[\s#;,:"']""", "_", label)


def _portable(
    model: Model, parameter: Callable[[str], str], label: Callable[[str], str], unique: bool
) -> tuple[Model, list[str]]:
    """The model under names that the format can hold, and a note for each kind of change."""

    def fresh(names: Sequence[str], rule: Callable[[str], str]) -> list[str]:
        kept, new = {name for name in names if rule(name) == name}, list[str]()
        given: set[str] = set()
        for name in names:
            candidate = rule(name)
            while candidate in given or (candidate != name and candidate in kept):
                candidate += "_"
            given.add(candidate)
            new.append(candidate)
        return new

    parameters = dict(zip(model.written_parameters, fresh(model.written_parameters, parameter)))
    names = dict(zip(model.layout, fresh(list(model.layout), _field)))
    if unique:
        cells = dict(zip(model.cells, fresh(model.unique_labels, label)))
        order = tuple(cells.values())
    else:
        labels = dict(zip(model.labels, order := tuple(fresh(model.labels, label))))
        cells = {cell: labels[cell[1]] for cell in model.cells}

    def renamed(tree: Tree) -> Tree:
        nodes = relabel(tree.nodes, lambda x: cells[tree.name, x])
        return Tree(names[tree.name], substitute(nodes, parameters.__getitem__))

    constraints = solve(model.constraints.renamed(parameters.__getitem__))
    changes = {
        "parameters": parameters.items(),
        "trees": names.items(),
        "categories": [(x, new) for (_, x), new in cells.items()],
    }
    notes = [
        f"{kind} renamed for this format: {listing(dict.fromkeys(changed), 6)}"
        for kind, pairs in changes.items()
        if (changed := [f"{old} -> {new}" for old, new in pairs if old != new])
    ]
    return Model(tuple(map(renamed, model.trees)), order, constraints), notes


def export(models: Sequence[Model], location: Location) -> Export:
    """The files for these models, by the suffix. Only `.mpt` holds more than one."""
    path = Path(location)
    suffix = path.suffix.lower()
    if suffix == ".mpt":
        return Export({path: program_text(models) + "\n"}, [])
    if suffix not in (".eqn", ".model", ".txt", ".bmpt", ".tex"):
        raise MptError(
            f"`{path.name}` names no format that mptalg writes",
            help="end it in .mpt, .eqn, .model or .txt (MPTinR's easy format), "
            ".bmpt (prefix strings) or .tex",
        )
    if len(models) > 1:
        raise MptError(
            f"a {suffix} file holds one model",
            help=f"pick one of {listing(m.name for m in models)}",
        )
    if suffix == ".tex":
        return Export({path: _text(_latex(models[0]))}, [])
    if suffix == ".bmpt":
        model, notes = _portable(models[0], _lower_case, _upper_case, unique=False)
    else:
        # multiTree, TreeBUGS and MPTinR take equal labels in two trees for one category.
        model, notes = _portable(models[0], _r_name, _field, unique=suffix == ".eqn")
    files = {path: _text({".eqn": _eqn, ".bmpt": _prefix}.get(suffix, _easy)(model))}
    if model.constraints:
        beside = path.with_suffix(".restr")
        # MPTinR wants orders before equalities.
        files[beside] = _text(sorted(constraint_texts(model, str), key=lambda text: " = " in text))
        notes.append(f"the constraints are in `{beside}`; apply them as a restrictions file")
    return Export(files, notes)


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
