"""The command as a process of its own, with a session of its own."""

import json
import os
import pty
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gdspark
from tests.app.sales import MODEL, least_squares

pytestmark = pytest.mark.slow
ENDLESS = ("--learning-rate", "1e-4", "--tolerance", "0")


@contextmanager
def started(*words, cwd, env=(), **streams):
    inherited = {k: v for k, v in os.environ.items() if k != "PYSPARK_PYTHON"}
    process = subprocess.Popen(
        [sys.executable, "-m", "gdspark", *map(str, words)],
        cwd=cwd, env=inherited | dict(env), text=True, start_new_session=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
    )  # fmt: skip
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def finished(*words, cwd, env=()):
    with started(*words, cwd=cwd, env=env) as process:
        out, err = process.communicate(timeout=180)
    return process.returncode, out, err


def test_two_runs_at_once_both_publish_and_leave_no_litter(table, parquet, tmp_path):
    words = ("train", "--input", parquet, *MODEL, "--output", "model")
    with started(*words, cwd=tmp_path) as one, started(*words, cwd=tmp_path) as other:
        for process in (one, other):
            _, err = process.communicate(timeout=180)
            assert process.returncode == 0, err
            assert all(line.startswith("Iteration") for line in err.splitlines()), err
    assert [file.name for file in tmp_path.iterdir()] == ["model"]
    versions = list((tmp_path / "model" / "versions").iterdir())
    assert len(versions) == 2
    for version in versions:
        assert_allclose(gdspark.load(version).theta, least_squares(table), rtol=1e-10)


def test_output_that_nobody_reads_does_not_stop_the_job(parquet, tmp_path):
    words = ("train", "--input", parquet, *MODEL, "--output", "model", "--no-report")
    with started(*words, cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"}) as process:
        process.stdout.close()
        assert process.wait(180) == 0, process.stderr.read()
    assert gdspark.load(tmp_path / "model").rows_used == 240


def test_a_failure_inside_spark_is_one_line(tmp_path):
    (tmp_path / "in.csv").write_text("x,y\n1,2\n-1,3\n3,4\n")
    flags = ("--label", "y", "--features", "z", "--derive", "log(x) AS z", "--output", "model")
    code, out, err = finished("train", "--input", "in.csv", *flags, cwd=tmp_path)
    assert (code, out, err.count("\n")) == (3, "", 1), err
    assert "has no value where x = -1" in err


def test_spark_that_cannot_start_is_one_line(parquet, tmp_path):
    words = ("train", "--input", parquet, *MODEL, "--output", "model")
    no_java = {"JAVA_HOME": str(tmp_path), "SPARK_CONF_DIR": str(tmp_path)}
    code, _, err = finished(*words, cwd=tmp_path, env=no_java)
    assert (code, err.count("\n")) == (8, 1), err
    assert "Java 17" in err
    assert json.loads((tmp_path / "model" / "run.json").read_text())["status"] == "spark_failed"


def test_a_terminal_gets_a_bar_and_sigterm_is_recorded(parquet, tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    words = ("train", "--input", parquet, *MODEL, *ENDLESS, "--output", "model")
    record = tmp_path / "model" / "run.json"
    with started(*words, cwd=tmp_path, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"J = " not in shown:
            shown += os.read(screen, 4096)
        assert b"/10000" in shown and b"\n" not in shown
        assert json.loads(record.read_text())["status"] == "running"
        process.terminate()
        assert process.wait(60) == 130
        shown = os.read(screen, 2**16)
        assert b"Interrupted" in shown and b"Traceback" not in shown
    os.close(screen)
    assert json.loads(record.read_text())["status"] == "interrupted"


@pytest.mark.parametrize("more", [(), ("store", "--categorical", "store", "--cache", "--verbose")])
def test_sigterm_to_the_whole_group_is_an_interruption(parquet, tmp_path, more):
    words = ("train", "--input", parquet, *MODEL, *more, *ENDLESS, "--output", "model")
    with started(*words, cwd=tmp_path) as process:
        assert any(line.startswith("Iteration 4:") for line in process.stderr)
        os.killpg(process.pid, signal.SIGTERM)
        said = process.stderr.read()
        assert process.wait(60) == 130, said
    assert "Interrupted" in said and ("--verbose" in more or "Traceback" not in said), said
    assert json.loads((tmp_path / "model" / "run.json").read_text())["status"] == "interrupted"


def test_sparks_own_log_holds_no_secret(parquet, tmp_path):
    failing = "raise_error(concat('opensesame', store)) IS NULL OR store = 'correct horse'"
    words = ("train", "--input", parquet, *MODEL, "--filter", failing, "--output", "model")
    code, out, err = finished(*words, "--verbose", cwd=tmp_path)
    assert code == 8 and "ERROR Executor" in err and "Traceback" in err, err
    assert "opensesame" not in out + err and "horse" not in out + err


def test_a_killed_write_does_not_block_the_retry(command, model, table, parquet, tmp_path):
    scores = tmp_path / "scores"
    flags = ("--model", model, "--input", parquet, "--output", scores)
    command("predict", *flags)
    slowly = "reflect('java.lang.Thread', 'sleep', CAST(price * 1000 AS LONG)) IS DISTINCT FROM 'x'"
    with started("predict", *flags, "--filter", slowly, cwd=tmp_path) as process:
        while not any(scores.glob("_staging/*/_temporary")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
    assert len(pd.read_parquet(scores)) == len(table)
    command("predict", *flags, "--filter", "store = 'Oslo'", "--replace")
    assert len(pd.read_parquet(scores)) == (table.store == "Oslo").sum()


def test_a_session_of_our_own_is_private_and_a_callers_context_is_left_running(tmp_path):
    script = """
from gdspark.app.session import Session
from pyspark import SparkContext

ours = Session("test")
spark = ours.get()
context = spark.sparkContext
assert (context.master, context.uiWebUrl) == ("local[1]", None)
assert spark.conf.get("spark.driver.bindAddress") == "127.0.0.1"
ours.close()
assert SparkContext._active_spark_context is None

theirs, guest = SparkContext(), Session("test")
guest.get()
guest.close()
assert SparkContext._active_spark_context is theirs
"""
    env = os.environ | {"PYSPARK_SUBMIT_ARGS": "--master local[1] pyspark-shell"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
