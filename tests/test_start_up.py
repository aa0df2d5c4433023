"""What a command loads and keeps between runs."""

import os
import subprocess
import sys

SCRIPT = """
import sys
from mptalg.cli.main import main
try:
    main(["check", sys.argv[1]])
finally:
    unneeded = "numba", "scipy", "mptalg.inference", "mptalg.formats.tables.counts"
    print([name for name in unneeded if name in sys.modules])
"""


def test_check_loads_little_and_survives_damaged_parser_tables(tmp_path):
    (file := tmp_path / "m.mpt").write_text("model m = a ? X : b ? Y : Z")
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(tmp_path), "PYTHONDONTWRITEBYTECODE": ""}

    def check():
        command = [sys.executable, "-c", SCRIPT, file]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    first = check()
    assert first.endswith("\n[]\n")
    (tables,) = tmp_path.rglob("*.lark")
    assert check() == first
    tables.write_bytes(tables.read_bytes()[:1000])
    assert check() == first
    assert tables.stat().st_size > 1000
