"""A log that we do not fully understand is an error or a warning, and never just another lift."""

import json
import lzma
import random
import re
import shutil

import pytest
from captured import FIXTURES

import vcot_lift
from vcot_lift.errors import VcotError

TOKEN = re.compile(r'[^\s()"]+')
RENAMINGS = 40


@pytest.fixture
def lift_with(tmp_path, no_verus, monkeypatch):
    """Lift a fixture, as a user would, from a capture that is changed first."""
    monkeypatch.delenv("VCOT_LIFT_STRICT")

    def lift(name, change=lambda log: log, **fields):
        capture = stored(name) | fields
        capture["logs"] = {file: change(log) for file, log in capture["logs"].items()}
        (tmp_path / f"{name}.vcot").write_bytes(lzma.compress(json.dumps(capture).encode(), preset=0))
        return vcot_lift.lift(shutil.copy(FIXTURES / name, tmp_path))

    return lift


def stored(name):
    return json.loads(lzma.decompress((FIXTURES / f"{name}.vcot").read_bytes()))


def renaming(token):
    return lambda log: re.sub(rf'(?<![^\s()"]){re.escape(token)}(?![^\s()"])', lambda _: f"{token}x", log)


def tokens_that_matter(name):
    """Those of the program's own items and queries. The rest are mostly about unused parts of vstd."""
    paragraphs = (part for log in stored(name)["logs"].values() for part in log.split("\n\n"))
    return sorted({token for part in paragraphs if name in part for token in TOKEN.findall(part)})


@pytest.mark.parametrize("name", ["clamp.rs", "stack.rs"])
def test_no_renaming_changes_the_lift_in_silence(name, lift_with):
    right, silent, noticed = lift_with(name), [], 0
    assert right.files and not right.report.warnings
    for token in random.Random(0).sample(tokens_that_matter(name), RENAMINGS):
        try:
            lifted = lift_with(name, renaming(token))
        except VcotError:
            lifted = None
        if lifted is None or lifted.report.warnings:
            noticed += 1
        elif (lifted.text, lifted.summary) != (right.text, right.summary):
            silent.append(token)
    assert (silent, noticed > 0) == ([], True)


def test_an_unknown_section_is_an_error_that_names_it(lift_with):
    with pytest.raises(vcot_lift.BadInput, match="unknown section `Function-Defx clamp::"):
        lift_with("clamp.rs", renaming("Function-Def"))


def test_an_unknown_field_is_a_warning_that_names_it_and_the_functions(lift_with):
    lifted = lift_with("search.rs", lambda log: log.replace(":is_for_loop", ":post_stms () :is_for_loop"))
    assert lifted.report.warnings == [
        "Verus 0.2026.07.12.0b42f4c logs the construct `:post_stms`, which we do not understand;"
        " this affects `search::has`"
    ]


def test_the_queries_read_are_checked_against_those_that_verus_verified(lift_with):
    assert lift_with("clamp.rs", queries=2).files
    with pytest.raises(vcot_lift.BadInput, match="verified 3 queries, and we can read only 2"):
        lift_with("clamp.rs", queries=3)


def test_a_release_that_is_too_old_is_refused_by_name(lift_with):
    with pytest.raises(vcot_lift.BadInput, match=r"0\.2026\.04\.19\.6f7d4de is too old.* 0\.2026\.04\.24"):
        lift_with("clamp.rs", verus_version="0.2026.04.19.6f7d4de")
