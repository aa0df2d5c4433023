import json
from pathlib import Path

import pytest

import mptalg
from mptalg.cli.main import main
from proofs.conftest import pytest_configure  # noqa: F401  (the same seeded profile)

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def sources():
    return mptalg.load_all(ROOT / "examples/source_monitoring.mpt")


@pytest.fixture(scope="session")
def thresholds():
    return mptalg.load_all(ROOT / "examples/two_high_threshold.mpt")


@pytest.fixture(scope="session")
def pairs():
    return mptalg.load_all(ROOT / "examples/pair_clustering.mpt")


@pytest.fixture(scope="session")
def strategies():
    return mptalg.load_all(ROOT / "examples/strategies.mpt")


@pytest.fixture(scope="session")
def ageing():
    """The model, and the counts of Bayen (1990)."""
    model = mptalg.load(ROOT / "examples/ageing.mpt", "free")
    return model, mptalg.read_data(ROOT / "examples/ageing.csv", model).counts[0]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return path

    return write


class Run:
    def __init__(self, status, captured):
        self.status, self.out, self.err = status, captured.out, captured.err

    @property
    def rows(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Run(stop.value.code or 0, capsys.readouterr())

    return run


@pytest.fixture
def few_extremes(monkeypatch):
    """For a property that holds, whose second stage would take seconds."""
    monkeypatch.setattr("mptalg.checking.conjectures._FIRST_KIND_BUDGET", 0.02)
    monkeypatch.setattr("mptalg.checking.conjectures._KIND_BUDGET", 0.005)
