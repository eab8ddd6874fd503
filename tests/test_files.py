import errno
import os

import pytest

from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.files import read_text, write_atomic


def test_text_survives_a_round_trip_byte_for_byte(tmp_path):
    data = "\ufeff// é\r\n\tfn f() {}\r// no final newline".encode()
    (tmp_path / "in.rs").write_bytes(data)
    write_atomic(tmp_path / "new/out.rs", read_text(tmp_path / "in.rs"))
    assert (tmp_path / "new/out.rs").read_bytes() == data


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n", "is empty"),
        (b"\x7fELF\0", "not UTF-8"),
        (b"a\n\xe9", "line 2"),
        (b"x" * 11, "limit of 10 bytes"),
    ],
)
def test_unusable_content_is_refused(tmp_path, data, words):
    (tmp_path / "in.rs").write_bytes(data)
    with pytest.raises(BadInput, match=words):
        read_text(tmp_path / "in.rs", limit=10)


@pytest.mark.parametrize(("name", "words"), [("missing.rs", "No such file"), (".", "Is a directory")])
def test_what_is_not_a_file_is_refused(tmp_path, name, words):
    with pytest.raises(BadInput, match=words):
        read_text(tmp_path / name)


def test_a_write_keeps_the_link_and_the_mode(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.write_text("old")
    file.chmod(0o640)
    link.symlink_to("file")
    write_atomic(link, b"new")
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_write_to_a_pipe_goes_through_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_atomic(tmp_path / "pipe", "text")
        assert reader.read() == "text"


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_failed_write_loses_nothing_and_leaves_nothing(tmp_path, monkeypatch, number):
    def fail(_):
        raise OSError(number, os.strerror(number))

    file = tmp_path / "file"
    file.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(ToolFailure, match=os.strerror(number)):
        write_atomic(file, "new")
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


def test_a_folder_is_not_overwritten(tmp_path):
    with pytest.raises(BadInput, match="Is a directory"):
        write_atomic(tmp_path, "text")
