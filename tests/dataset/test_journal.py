import pytest

from vcot_lift.dataset.journal import JournalRow, as_line, open_journal, read_rows
from vcot_lift.errors import BadInput
from vcot_lift.outputs import Folder

A, B = as_line(JournalRow(id="a")), as_line(JournalRow(id="b\u2028é"))


def opened(path, keep=lambda _: True):
    return open_journal(Folder(path.parent, 0o777), path.name, JournalRow, keep)


def ids(path):
    return [row.id for row in read_rows(path, JournalRow)]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + A + B,
        (A + B).replace(b"\n", b"\r\n"),
        A + B.rstrip(),
        b"\xef\xbb\xbf\r\n" + A + b" \n\n" + B + b"\n",
        A + '{"id": "b\u2028é"}\n'.encode(),
    ],
)
def test_a_file_is_read_and_resumed_however_it_was_saved(tmp_path, content):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(content)
    assert ids(path) == ["a", "b\u2028é"]
    with opened(path) as journal:
        journal.add(JournalRow(id="c"))
    assert ids(path) == ["a", "b\u2028é", "c"]


def test_a_row_cut_at_any_byte_is_dropped_and_no_other(tmp_path):
    path = tmp_path / "rows.jsonl"
    for length in range(len(B) - 1):
        path.write_bytes(A + B[:length])
        with opened(path) as journal:
            journal.add(JournalRow(id="c"))
        assert ids(path) == ["a", "c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (A + b"my notes", "line 2: this line is not one JSON object"),
        (B[:20] + b"\n" + A, "line 1: this line is not one JSON object"),
        (b'{"key": ""}\n', "line 1: id: Field required"),
        (b'{"format": 2, "id": "a"}\n', "does not read that version"),
        (A.decode().encode("utf-16"), "not UTF-8 text: see line 1"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(tmp_path, content, message):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(content)
    with pytest.raises(BadInput, match=message), opened(path):
        pass
    assert path.read_bytes() == content


def test_two_runs_cannot_share_a_journal(tmp_path):
    path = tmp_path / "rows.jsonl"
    with opened(path), pytest.raises(BadInput, match="another run"), opened(path):
        pass


def test_a_row_that_the_user_changed_is_never_dropped(tmp_path):
    with opened(path := tmp_path / "rows.jsonl") as journal:
        journal.add(JournalRow(id="a", key="1"))
        journal.add(JournalRow(id="b", key="1"))
    path.write_text(path.read_text().replace('"b"', '"mine"'))
    with opened(path, lambda row: row.id != "a"):
        assert ids(path) == ["mine"]
    with pytest.raises(BadInput, match=r"line 1 of .*rows\.jsonl"), opened(path, lambda _: False):
        pass
    assert ids(path) == ["mine"]
