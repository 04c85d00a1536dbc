"""No password, token or key is in anything that a command prints or stores."""

import socket

import pytest

from tests.app.sales import MODEL

KEY = "0123456789abcdef"


def everything(outcome, folder):
    files = [file.read_bytes() for file in folder.rglob("*") if file.is_file()]
    return b"\n".join([outcome.out.encode(), outcome.err.encode(), *files]).decode("latin-1")


@pytest.mark.parametrize("verbose", ["--verbose", "--no-verbose"])
@pytest.mark.parametrize(
    "uri",
    [
        "nosuch://sesame@{}/in.csv",
        "nosuch://{}/in.csv?auth=sesame",
        "nosuch://me:open/sesame@{}/in.csv",
        "ftp://me:open sesame@{}/in.csv",
    ],
)
def test_credentials_in_a_uri(spark, command, tmp_path, uri, verbose):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = uri.format("{}:{}".format(*closed.getsockname()))
        flags = ("--input", uri, *MODEL, "--output", tmp_path, verbose)
        outcome = command("train", *flags, check=False)
    assert outcome.code and "***" in outcome.record["settings"]["input"]
    assert "sesame" not in everything(outcome, tmp_path)


@pytest.mark.parametrize(
    "flags",
    [
        ("--filter", f"nosuch(store, '{KEY}')"),
        ("--filter", f"store = '{KEY}' AND AND"),
        ("--filter", f"price = '{KEY}'"),
        ("--derive", f"aes_decrypt(store, '{KEY}')"),
        ("--derive", f"log(-length(aes_encrypt(store, '{KEY}'))) AS z", "--features", "z"),
    ],
)
def test_a_key_in_sql_that_fails(train, tmp_path, flags):
    outcome = train(*flags, "--verbose", check=False)
    assert outcome.code and "Traceback" in outcome.err
    assert not any(text in everything(outcome, tmp_path) for text in (KEY[:8], KEY.encode().hex()))


@pytest.mark.slow
def test_a_key_in_a_run_that_succeeds(train, tmp_path_factory, tmp_path):
    config = tmp_path_factory.mktemp("config") / "job.toml"
    config.write_text(f'''filter = "store IN ('Oslo', '{KEY}') OR price > 0"''')
    days = ("--date-column", "day", "--start", "2024-03-01", "--end", "2024-03-03")
    outcome = train(
        "--config", config, "--derive", f"hash(price, '{KEY}') % 7 AS z", "--report", *days,
        "--features", "z", "--categorical", "store", "--moments", tmp_path / "days",
    )  # fmt: skip
    assert KEY not in everything(outcome, tmp_path)
    assert outcome.record["settings"]["filter"] == "store IN ('***', '***') OR price > 0"
    assert "store[Oslo]" in outcome.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (("--derive", "int(upper('hunter2Zq9x')) AS z", "--filter", "z > 0"), 3),
        (("--filter", "store = ‘hunter2Zq9x’"), 2),
        (("--filter", "store RLIKE '(hunter2Zq9x'"), 2),
    ],
)
def test_a_key_in_another_case_in_pasted_quotes_or_in_a_bad_pattern(train, flags, code):
    outcome = train(*flags, check=False)
    assert outcome.code == code, outcome.err
    assert "hunter2" not in f"{outcome.err}{outcome.record}".lower()


def test_a_literal_does_not_spoil_the_name_of_a_flag(train):
    outcome = train("--filter", "store != 'rows'", "--min-rows", 999, check=False)
    outcome.failed(6, "--min-rows is 999")
