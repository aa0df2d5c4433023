"""The cache of compiled kernels, tried on a small package that uses the real compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mptalg.numeric.kernels import compiler

ENTRY = """
from kernels.compiler import kernel
from kernels.shared import constant

@kernel
def answer():
    return constant()

print(answer(), sum(answer.stats.cache_hits.values()))
"""
SHARED = "from kernels.compiler import routine\n\n@routine\ndef constant():\n    return {}\n"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "kernels").mkdir()
    shutil.copy(compiler.__file__, folder)
    (folder / "entry.py").write_text(ENTRY)
    (folder / "shared.py").write_text(SHARED.format(1))
    return folder


def run(package):
    """The kernel's result, and whether it came from the cache."""
    source = str(Path(compiler.__file__).parents[3])
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package / "cache"), "PYTHONPATH": source}
    command = [sys.executable, "-B", "-c", "import kernels.entry"]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return tuple(map(int, done.stdout.split()))


def test_a_change_to_a_shared_routine_is_compiled(package):
    assert run(package) == (1, 0)
    (package / "shared.py").write_text(SHARED.format(2))
    assert run(package) == (2, 0)
    assert len(list(package.rglob("*.nb?"))) == 2


def test_a_damaged_cache_is_mended_and_an_unwritable_one_is_left(package):
    run(package)
    (index,), (code,) = package.rglob("*.nbi"), package.rglob("*.nbc")
    index.write_bytes(b"")
    assert run(package) == (1, 0)
    code.write_bytes(code.read_bytes()[:100])
    assert [run(package), run(package)] == [(1, 0), (1, 1)]
    # Unlike permissions, a folder in the file's place also stops the superuser.
    index.unlink()
    index.mkdir()
    assert run(package) == (1, 0)
