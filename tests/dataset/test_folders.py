"""A second run on a folder, ours or the last release's, loses nothing of the user's."""

import json
import shutil

import pytest
from dataset.samples import RELEASED, folder
from faults import script

import vcot_lift
from vcot_lift.dataset.inputs import find_programs
from vcot_lift.errors import BadInput

CLAMP = RELEASED.parent / "clamp.rs"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "old")


@pytest.fixture
def crashing(tmp_path):
    """Options for a Verus that says its version and otherwise crashes."""
    verus = script(tmp_path / "verus", '[ "$1" = --version ] && echo "Version: 0" || exit 101')
    return {"verus": verus, "jobs": 1}


def visible(path):
    return {file: file.read_bytes() for file in path.rglob("[!.]*") if file.is_file()}


def refused(path, words, command, *args, **options):
    before = visible(path)
    with pytest.raises(BadInput, match=words):
        command(*args, **options)
    assert visible(path) == before


def edit(path):
    path.write_text(path.read_text() + "// mine\n")


def ids(dataset):
    return [json.loads(line)["id"] for line in (dataset / "records.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", ["train.jsonl", "test.jsonl"])
def test_an_export_keeps_the_users_own_split(old, name):
    output = folder(old / "mine", {name: '{"text": "mine"}\n'})
    refused(old, name, vcot_lift.export_dataset, old / "dataset", output, validation=0, test=1)


def test_a_released_export_is_replaced_until_it_is_edited(old):
    vcot_lift.export_dataset(old / "dataset", old / "export", "chat", validation=0, test=1)
    assert list(visible(old / "export")) == [old / "export/test.jsonl"]
    edit(old / "export/test.jsonl")
    refused(old, r"test\.jsonl", vcot_lift.export_dataset, old / "dataset", old / "export")


def test_a_released_export_that_was_edited_is_kept(old):
    (path := old / "export/train.jsonl").write_text(path.read_text().replace("old_v", "before"))
    refused(old, r"train\.jsonl", vcot_lift.export_dataset, old / "dataset", old / "export")


@pytest.mark.parametrize(
    ("command", "output", "name"),
    [
        (vcot_lift.build_dataset, "dataset", "lifted/zero.rs"),
        (vcot_lift.build_bench, "bench", "ratio/100/zero_v1.rs"),
        (vcot_lift.build_bench, "bench", "org/easy.rs"),
        (vcot_lift.build_bench, "bench", "tasks.jsonl"),
    ],
)
def test_a_build_keeps_an_edited_file(old, crashing, command, output, name):
    edit(old / output / name)
    refused(old, name, command, old / "programs", old / output, **crashing)


def test_a_build_keeps_the_users_own_lifted_folder(old, crashing):
    output = folder(old / "mine", {"lifted/zero.rs": "// mine"})
    refused(old, r"lifted/zero\.rs", vcot_lift.build_dataset, old / "programs", output, **crashing)


def test_released_folders_are_brought_up_to_date(old, crashing):
    (old / "programs/easy.rs").unlink()
    assert vcot_lift.build_dataset(old / "programs", old / "dataset", **crashing).dropped == ["easy.rs"]
    assert not (old / "dataset/lifted/easy.rs").exists()
    vcot_lift.build_bench(old / "programs", old / "bench", **crashing)
    assert not list((old / "bench").rglob("easy*.rs"))


def test_released_scores_are_replaced_and_the_users_own_are_not(old, crashing):
    command = vcot_lift.score_bench, old / "bench", old / "completions.jsonl"
    command[0](*command[1:], old / "scores", sample=1, **crashing)
    assert json.loads((old / "scores/scores.json").read_text())["strata"][-1]["tasks"] == 1
    assert (old / "scores/marks.jsonl").read_text().count("\n") == 4
    refused(old, r"scores\.json", *command, folder(old / "mine", {"scores.json": "{}"}), **crashing)


@pytest.mark.parametrize("remembered", [True, False])
def test_a_subfolder_does_not_replace_the_whole(tmp_path, crashing, remembered):
    source = folder(tmp_path / "in", dict.fromkeys(["a.rs", "b.rs", "sub/a.rs"], ""))
    vcot_lift.build_dataset(source, output := tmp_path / "out", **crashing)
    for hidden in () if remembered else output.glob(".*"):
        hidden.unlink()
    refused(output, "would lose 2 programs", vcot_lift.build_dataset, source / "sub", output, **crashing)
    (source / "b.rs").unlink()
    vcot_lift.build_dataset(source, output, **crashing)
    assert ids(output) == ["a.rs", "sub/a.rs"]


def test_linked_folders_are_read_once(tmp_path):
    source = folder(tmp_path, {"in/z/a.rs": "", "other/b.rs": ""}) / "in"
    for name, target in {"again": "z", "link": "../other", "loop": ".", "link/back": "../in"}.items():
        (source / name).symlink_to(target)
    assert list(find_programs(source)) == ["link/b.rs", "z/a.rs"]


def test_a_dataset_of_private_programs_is_private(no_verus, tmp_path):
    source = folder(tmp_path / "in", {p.name: p.read_bytes() for p in CLAMP.parent.glob("clamp.rs*")})
    (source / "clamp.rs").chmod(0o600)
    assert vcot_lift.build_dataset(source, tmp_path / "out", jobs=1).statuses == {"solver-checked": 1}
    written = visible(tmp_path / "out")
    assert (len(written), {path.stat().st_mode & 0o077 for path in written}) == (2, {0})


def test_an_export_of_a_private_dataset_is_private(old):
    (old / "dataset/records.jsonl").chmod(0o600)
    vcot_lift.export_dataset(old / "dataset", old / "export", validation=0, test=0)
    assert (old / "export/train.jsonl").stat().st_mode & 0o077 == 0
