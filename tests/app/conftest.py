import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from gdspark.app.cli import main
from tests.app.sales import MODEL, sales, window, write_days

ASIDES = ("Iteration ", "Note: ")


@dataclass
class Outcome:
    code: int
    out: str
    err: str
    output: Path | None

    @property
    def record(self):
        (file,) = self.output.glob("*run.json")
        return json.loads(file.read_text())

    @property
    def version(self):
        return Path(self.record["version"])

    def failed(self, code, *phrases):
        """One message, with no stack trace, that has each phrase."""
        said = [line for line in self.err.splitlines() if not line.startswith(ASIDES)]
        assert (self.code, len(said)) == (code, 1), self.err
        assert all(phrase in said[0] for phrase in phrases), said[0]
        assert not any(mark in said[0] for mark in ("Exception", "org.apache", "Traceback"))
        return self


@pytest.fixture
def command(capsys):
    """Run the command in this process. It must succeed, unless `check` is off."""

    def run(*arguments, check=True):
        words = list(map(str, arguments))
        capsys.readouterr()
        code = main(words)
        outputs = [Path(words[i + 1]) for i, word in enumerate(words) if word == "--output"]
        outcome = Outcome(code, *capsys.readouterr(), outputs[-1] if outputs else None)
        assert code == 0 or not check, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def table():
    return sales()


@pytest.fixture(scope="session")
def parquet(table, tmp_path_factory):
    file = tmp_path_factory.mktemp("sales") / "sales.parquet"
    table.to_parquet(file)
    return file


@pytest.fixture
def train(spark, command, parquet, tmp_path):
    """`train` on the sales, into one root. Flags that are given again outrank these."""

    def run(*flags, columns=MODEL, check=True):
        usual = ("--input", parquet, "--output", tmp_path / "model", "--no-report", *columns)
        return command("train", *usual, *flags, check=check)

    return run


@pytest.fixture
def nightly(train, table, tmp_path):
    """`train` on these days of March, into one store. The input has a folder for each day."""
    write_days(table, tmp_path / "sales")

    def run(first, after, *flags, check=True):
        store = ("--input", tmp_path / "sales", "--moments", tmp_path / "moments")
        return train(*store, *window(first, after), *flags, check=check)

    return run


@pytest.fixture
def predict(command, model, parquet, tmp_path):
    def run(*flags, check=True):
        usual = ("--model", model, "--input", parquet, "--output", tmp_path / "scores")
        return command("predict", *usual, *flags, check=check)

    return run


@pytest.fixture(scope="session")
def model(spark, table, parquet, tmp_path_factory):
    """The folder of a published model of units by price, discount and store."""
    root = tmp_path_factory.mktemp("model")
    flags = (*MODEL, "store", "--categorical", "store", "--no-report", "--as-of", "2024-03-04")
    assert main(["train", "--input", str(parquet), "--output", str(root), *flags]) == 0
    return root
