"""Storage that fails is told from bad input, since only the first is worth a retry."""

import json
import resource
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import gdspark
from gdspark.data.failures import translated
from tests.app.sales import MODEL


class Stalling(BaseHTTPRequestHandler):
    """WebHDFS that lists a file, and never sends it."""

    def do_GET(self):
        if "op=OPEN" in self.path:
            self.connection.recv(1)
            return
        status = dict.fromkeys(["accessTime", "modificationTime", "replication"], 1)
        status |= {"length": 99, "blockSize": 99, "type": "FILE", "permission": "644"}
        status |= dict.fromkeys(["owner", "group", "pathSuffix"], "")
        blocks = {"isUnderConstruction": False, "isLastBlockComplete": True}
        answer = {
            "FileStatus": status,
            "FileStatuses": {"FileStatus": [status]},
            "BlockLocations": {"BlockLocation": []},
            "LocatedBlocks": blocks | {"fileLength": 99, "locatedBlocks": []},
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def stalling():
    with ThreadingHTTPServer(("127.0.0.1", 0), Stalling) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"webhdfs://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_time_out_in_a_task(spark, stalling, format):
    reader = spark.read.schema("x double, y double").format(format)
    df = reader.option("dfs.webhdfs.socket.read-timeout", "300ms").load(f"{stalling}/in")
    with pytest.raises(gdspark.StorageError, match=r"did not answer .*timed out"):
        gdspark.fit(df, "y", "x")


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_a_server_that_is_down(spark, command, tmp_path, name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"hdfs://127.0.0.1:{closed.getsockname()[1]}/{name}"
        outcome = command("train", "--input", uri, *MODEL, "--output", tmp_path, check=False)
    outcome.failed(7, "Connection refused")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_no_room_for_a_write(spark, tmp_path, format):
    """A limit on the size of the JVM's files stands in for a full disk."""
    jvm, rows = spark._jvm.java.lang.ProcessHandle.current().pid(), spark.range(0, 1_000_000, 1, 1)
    before = resource.prlimit(jvm, resource.RLIMIT_FSIZE)
    resource.prlimit(jvm, resource.RLIMIT_FSIZE, (2**21, before[1]))
    try:
        with pytest.raises(gdspark.StorageError, match="Make room"), translated():
            rows.selectExpr("rand() AS x").write.format(format).save(str(tmp_path / "out"))
    finally:
        resource.prlimit(jvm, resource.RLIMIT_FSIZE, before)


def test_a_write_that_fails_is_blamed_on_its_cause(spark, tmp_path):
    (tmp_path / "file").write_text("not Parquet")
    with pytest.raises(gdspark.StorageError, match="cannot write"), translated():
        spark.range(1).write.parquet(str(tmp_path / "file" / "out"))
    damaged = spark.read.schema("x double").parquet(str(tmp_path / "file"))
    with pytest.raises(gdspark.InputError, match="Cannot read"), translated():
        damaged.write.parquet(str(tmp_path / "out"))
