"""The code blocks of the manual run, in order, in a folder that has only the examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mptalg

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(mpt|sh|python) ?(\S*)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(mptalg.__file__).parent.parent))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for language, name, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), {"__name__": "manual"})
        elif language == "mpt":
            Path(name or "block.mpt").write_text(code, "utf-8")
            assert name or (
                mptalg.verify("block.mpt", scope=3, examples=30)
                if "assert" in code
                else mptalg.load_all("block.mpt")
            )
        elif "venv" not in code and "benchmarks" not in code:
            result = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert result.returncode == 0 and "error" not in result.stderr, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
