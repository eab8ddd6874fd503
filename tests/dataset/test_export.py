import json

import pytest
from dataset.samples import LEMMAS, RELEASED, ZEROS
from program import cli

import vcot_lift
from vcot_lift.dataset.export import group_of
from vcot_lift.dataset.journal import write_rows
from vcot_lift.dataset.records import Record
from vcot_lift.dataset.stats import Growth, measure
from vcot_lift.errors import BadInput
from vcot_lift.lifting.report import StepRecord
from vcot_lift.solve.rules import Category

STEP = "assert(v.len() <= n) by {\n        assert(i == n);\n    }"


def record(name, source=ZEROS, status="verified"):
    lift = source.replace("    v\n}", f"    {STEP}\n    assert(i >= 0);\n    v\n}}")
    steps = [
        StepRecord("assert", text, name, line, 0, 0, [], [], Category.LEMMA)
        for line, text in [
            (22, "assert(v.len() <= n) by {"),
            (23, "assert(i == n);"),
            (25, "assert(i >= 0);"),
        ]
    ]
    common = {"source_sha256": "", "versions": {}, "detail": "steps", "verus_args": []}
    return Record(id=name, status=status, source=source, lift=lift, steps=steps, **common)


def exported(tmp_path, records, *args, **options):
    write_rows(tmp_path / "records.jsonl", records)
    vcot_lift.export_dataset(tmp_path, tmp_path / "out", *args, **options)
    return {p.stem: list(map(json.loads, p.read_text().splitlines())) for p in tmp_path.glob("out/*.jsonl")}


@pytest.mark.parametrize(
    ("form", "rows", "column"), [("pairs", 1, "prompt"), ("chat", 1, "messages"), ("next-step", 2, "prompt")]
)
def test_hugging_face_loads_each_form(tmp_path, monkeypatch, form, rows, column):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    from datasets import load_dataset

    exported(tmp_path, [record("a.rs"), record("b.rs", status="solver-checked")], form, validation=0, test=0)
    loaded = load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert list(loaded["train"]["id"]) == ["a.rs"] * rows
    assert column in loaded["train"].column_names


def test_a_next_step_is_whole_and_its_prompt_stops_before_it(tmp_path):
    first, second = exported(tmp_path, [record("a.rs")], "next-step", validation=0, test=0)["train"]
    assert [first["completion"], second["completion"]] == [STEP, "assert(i >= 0);"]
    assert STEP not in first["prompt"]
    assert second["prompt"].endswith(f"{STEP}\n```")


def test_a_program_cannot_close_its_code_block(tmp_path):
    (pair,) = exported(tmp_path, [record("a.rs", ZEROS + "/*\n```\n*/")], validation=0, test=0)["train"]
    assert pair["completion"].startswith("````rust\n")


def test_copies_never_straddle_the_splits_and_the_seed_decides_them(tmp_path):
    def copies(n):
        text = ZEROS.replace("push(0)", f"push({n})")
        return [text, text.replace("zeros", "fill").replace("before", "v0"), text + "// a copy"]

    records = [record(f"{n}/{k}.rs", text) for n in range(30) for k, text in enumerate(copies(n))]

    def homes(seed):
        splits = exported(tmp_path, records, validation=0.3, test=0.3, seed=seed)
        return {(row["id"].split("/")[0], split) for split, rows in splits.items() for row in rows}

    assert len(homes(0)) == 30
    assert {split for _, split in homes(0)} == {"train", "validation", "test"}
    assert homes(0) == homes(0) != homes(1)
    assert exported(tmp_path, records, validation=0, test=1).keys() == {"test"}


def test_a_renaming_in_one_function_keeps_the_group():
    renamed = LEMMAS.replace("theorem(n: nat)", "theorem(k: nat)").replace("helper(n);", "helper(k);")
    assert group_of(renamed) == group_of(LEMMAS) != group_of(LEMMAS.replace("+ 1 >", "+ 2 >"))


def test_a_repair_has_the_diagnostics_of_its_broken_program(verus, tmp_path):
    rows = exported(tmp_path, [record("a.rs")], "repair", validation=0, test=0)["train"]
    assert len(rows) == 2  # one for each invariant; Verus misses neither assertion
    for row in rows:
        assert row["broken"].count("\n") == row["fixed"].count("\n") - 1
        assert row["diagnostics"].startswith("error: assertion failed\n  --> a.rs:2")


@pytest.mark.parametrize(
    ("status", "test", "message"),
    [("failed", 0.1, "no record that Verus verified"), ("verified", 2, "from 0 to 1")],
)
def test_an_export_of_nothing_or_too_much_is_refused(tmp_path, status, test, message):
    with pytest.raises(BadInput, match=message):
        exported(tmp_path, [record("a.rs", status=status)], test=test)


def test_proof_is_counted_by_its_tokens():
    assert measure(ZEROS) == {"proof_lines": 8, "assertions": 2, "lemmas": 0}
    assert measure(LEMMAS) == {"proof_lines": 11, "assertions": 0, "lemmas": 2}


def test_stats_prints_the_ratios(tmp_path):
    write_rows(tmp_path / "records.jsonl", [record("a.rs")])
    rows = [line.split() for line in cli("dataset", "stats", tmp_path).stdout.splitlines()]
    assert ["proof", "lines", "8", "12", "1.50x", "1.50x"] in rows
    assert ["assertions", "2", "5", "2.50x", "2.50x"] in rows
    assert ["lemmas", "0", "0", "-", "-"] in rows


def test_a_program_stays_in_the_group_that_stored_datasets_have_for_it():
    assert group_of("fn f() {}") == "4bd2426ac6068f3f"


def test_the_stats_of_a_released_dataset():
    stats = vcot_lift.dataset_stats(RELEASED / "dataset")
    assert (stats.programs, stats.growth["assertions"]) == (2, Growth(1, 5, 5, 1))
