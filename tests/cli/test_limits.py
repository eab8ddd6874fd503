"""The limits in docs/install.md. Input past them is refused under a cap on memory and processor time."""

import lzma
import resource
import sys
import zlib

import pytest
from faults import change_log
from program import cli

MIB = 2**20
DEEP = 1_000_000

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def refusal(*args):
    result = cli(*args, preexec_fn=cap)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), result.stderr
    return result.stderr


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


@pytest.mark.parametrize(
    ("command", "name", "words"),
    [
        (["lift"], "a.rs", "limit of 8,388,608 bytes"),
        (["proof"], "a.smt2", "limit of 268,435,456 bytes"),
        (["dataset", "stats"], "a.jsonl", "line 1: longer than 64 MiB"),
    ],
)
def test_a_huge_file(tmp_path, no_verus, command, name, words):
    assert words in refusal(*command, sparse(tmp_path / name, 4096 * MIB))


def test_a_deep_rust_expression(tmp_path, verus):
    (path := tmp_path / "a.rs").write_text(f"fn f() -> u8 {{ {'(' * DEEP}1{')' * DEEP} }}")
    assert "nest more than 100 deep" in refusal("check", path, path)


def test_a_deep_script(tmp_path, no_verus):
    (path := tmp_path / "a.smt2").write_text(f"(assert {'(not ' * DEEP}true{')' * DEEP})")
    assert "nest more than 100,000 deep" in refusal("proof", path)


def test_a_deep_row(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"format": ' + "[" * DEEP + "]" * DEEP + "}")
    assert "line 1: this line is not one JSON object" in refusal("dataset", "stats", path)


@pytest.mark.parametrize(("depth", "words"), [(DEEP, "nest more than 100,000"), (5000, "nests too deeply")])
def test_deep_branches_in_a_capture(captured, depth, words):
    query = f"(assert (not (=> p {'(and ' * depth}p{' p)' * depth}))) (check-sat)"
    change_log(captured, "root.smt2", lambda log: log.replace("(check-sat)", query, 1))
    assert words in refusal("lift", captured)


def test_a_capture_that_unpacks_past_the_limit(captured):
    with lzma.open(captured.with_suffix(".rs.vcot"), "wb", preset=0) as bomb:
        for _ in range(257):
            bomb.write(bytes(MIB))
    assert "unpacks to more than 256 MiB" in refusal("lift", captured)


def test_a_capture_whose_header_asks_for_gigabytes(captured):
    stored = captured.with_suffix(".rs.vcot")
    data = bytearray(stored.read_bytes())
    data[16] = 40  # the first block's dictionary size: 4 GiB
    data[20:24] = zlib.crc32(data[12:20]).to_bytes(4, "little")
    stored.write_bytes(data)
    assert "is damaged" in refusal("lift", captured)
