from dataclasses import replace
from pathlib import Path

import pytest
from faults import all_end, hanging_program, script

from vcot_lift.errors import BadInput, Refused, ToolFailure
from vcot_lift.files import cache_folder
from vcot_lift.toolchain.capture import LOGS
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.run import Crate, _merged, run_verus, start_verus

MOVES_TWICE = "fn g(v: Vec<u8>) -> (Vec<u8>, Vec<u8>) { (v, v) }"


def program(claim="1 + 1 == 2", name="f", before=""):
    return f"{before}use vstd::prelude::*;\nverus! {{\nproof fn {name}() {{ assert({claim}); }}\n}}\n"


def write(folder, files):
    """Write the files and give the path of the first."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def run(verus, root, *args, **options):
    return run_verus(verus, Crate(root, args), timeout=600, **options)


def places(result):
    return sorted((span.file, span.line) for error in result.errors for span in error.spans if span.primary)


@pytest.mark.parametrize(
    ("name", "crate"),
    [
        ("a-b.rs", "a_b"),
        ("a b=c/my file.v2.rs", "my_file_v2"),
        ("上限.rs", "program"),
        ("trustchain/rustc.rs", "rustc"),
    ],
)
def test_a_run_is_the_same_wherever_the_text_comes_from(verus, tmp_path, name, crate):
    root = write(tmp_path, {name: program()})
    plain = run(verus, root, logs=["smt", "vir-sst"])
    with start_verus(
        verus, Crate(root), texts={root: program()}, logs=["smt", "vir-sst"], timeout=600
    ) as collect:
        staged = collect()
    assert plain.verified
    assert plain.functions == {f"{crate}::f"}
    assert plain.verus_version == verus.version()
    assert plain.logs == staged.logs
    assert f";; {root.name}:3:" in plain.logs["root.smt2"]
    assert f'"{root.name}:3:' in plain.logs["root-sst.vir"]


def test_the_logs_are_whole_when_verus_reports_success(verus, tmp_path, monkeypatch):
    root = write(tmp_path, {"a.rs": program()})
    early = run(verus, root, logs=LOGS)
    monkeypatch.setattr("vcot_lift.toolchain.run._reports_success", lambda _: False)
    assert replace(early, seconds=0) == replace(run(verus, root, logs=LOGS), seconds=0)


def test_a_failed_proof_is_refused_in_verus_words(verus, tmp_path):
    result = run(verus, write(tmp_path, {"bad.rs": program("/* é */ 1 > 2")}))
    ((span,),) = (error.spans for error in result.errors)
    assert (span.file, span.line, span.column, span.end_column, span.primary) == ("bad.rs", 3, 31, 36, True)
    with pytest.raises(Refused, match=r"(?s)assertion failed.*bad\.rs:3:31"):
        result.require_verified("bad.rs")


@pytest.mark.parametrize(
    "text", [program("nope"), program("1 +"), "fn f( {", "mod missing;", program() + MOVES_TWICE]
)
def test_a_program_that_does_not_compile_is_an_answer_not_a_crash(verus, tmp_path, text):
    result = run(verus, write(tmp_path, {"bad.rs": text}))
    assert not result.verified
    assert places(result)[0][0] == "bad.rs"


def test_an_error_in_a_library_macro_points_at_the_call(verus, tmp_path):
    text = "use vstd::prelude::*;\nverus! {\nfn f() {\n    unreachable!();\n}\n}\n"
    assert places(run(verus, write(tmp_path, {"bad.rs": text}))) == [("bad.rs", 4)]


def test_a_panic_in_verus_is_a_tool_failure(verus, tmp_path):
    with pytest.raises(ToolFailure, match=r"(?s)Verus crashed.*invalid atom"):
        run(verus, write(tmp_path, {"a.rs": program(name="größer")}), logs=["vir-sst"])


def test_no_verify_is_never_verified(verus, tmp_path):
    assert not run(verus, write(tmp_path, {"a.rs": program()}), "--no-verify").verified


def test_our_options_replace_those_that_verus_takes_only_once(verus, tmp_path):
    root = write(tmp_path, {"a.rs": program()})
    ours = ["--rlimit=1", "--verify-root"]
    result = run(verus, root, "--rlimit", "7", "--verify-root", extra_args=ours, logs=["smt"])
    assert result.verified
    assert ":rlimit 3000000)" in result.logs["root.smt2"]


RIVALS = [
    ("--triggers", "--triggers-mode=silent"),
    ("--triggers-mode verbose --multiple-errors 5", "--triggers-mode=silent --multiple-errors=0"),
    ("--verify-module m", "--verify-root --verify-function=f"),
    ("--verify-root --verify-function f", "--verify-only-module=m"),
    ("--no-erasure-check --no-cheating --crate-type bin", "--compile --crate-type=lib"),
    ("--out-dir there -o here -V capture-profiles --remap-path-prefix /=/x/", "--no-lifetime"),
]


@pytest.mark.parametrize(("users", "ours"), RIVALS)
def test_our_options_replace_their_rivals_and_nothing_else(users, ours):
    kept = ["--cfg", "fast", "-V", "spinoff-all", "--rlimit=3"]
    assert [*_merged([*users.split(), *kept], ours.split())] == [*kept, *ours.split()]


@pytest.mark.parametrize(("users", "ours"), RIVALS[:4])
def test_verus_accepts_the_merged_options(verus, tmp_path, users, ours):
    root = write(tmp_path, {"a.rs": program() + "verus! { mod m { proof fn g() {} } }"})
    assert run(verus, root, *users.split(), extra_args=ours.split()).verified


def test_replaced_files_are_reached_by_every_route(verus, tmp_path, monkeypatch):
    modules = 'mod sub; mod linked; #[path = "../x.rs"] mod x; const S: &str = include_str!("data/s.txt"); '
    files = {
        "src/lib.rs": program(before=modules),
        "src/data/s.txt": "text",
        "src/sub/mod.rs": 'mod m; #[path = "../../y.rs"] mod y;',
        **dict.fromkeys(["src/sub/m.rs", "x.rs", "y.rs", "elsewhere/mod.rs"], program()),
    }
    write(tmp_path, files)
    (tmp_path / "src/linked").symlink_to("../elsewhere")
    before = contents(tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in ["sub/m.rs", "../x.rs", "linked/mod.rs", "sub/../../y.rs"]:
        result = run(verus, Path("src/lib.rs"), texts={Path("src", name): program("false")})
        assert places(result) == [(name, 3)]
    assert places(run(verus, Path("src/lib.rs"), texts={Path("y.rs"): program("false")})) == [(name, 3)]
    assert contents(tmp_path) == before


def test_a_file_that_cannot_be_replaced_is_never_taken_for_verified(verus, tmp_path):
    other = write(tmp_path, {"x y.rs": program()})
    root = write(tmp_path, {"a.rs": program(before=f'#[path = "{other}"] mod x; ')})
    with pytest.raises(BadInput, match="absolute path"):
        run(verus, root, texts={other: program("false")})


def test_the_users_arguments_apply_but_write_nothing(verus, tmp_path, monkeypatch):
    text = program("false", before='#[cfg(feature = "on")] mod m { ') + "}"
    root = write(tmp_path, {"src/a.rs": text, "flags": '--cfg\nfeature="on"\n', "logs/keep": "mine"})
    before = contents(tmp_path)
    monkeypatch.chdir(tmp_path)
    args = "@flags", "--log-all", "--log-dir", "logs", "--time", "--compile", "--crate-type", "rlib"
    assert places(run(verus, root, *args, texts={root: text})) == [("a.rs", 3)]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("args", [["--rlimit", "many"], ["--no-such-option"]])
def test_a_bad_argument_is_bad_input(verus, tmp_path, args):
    with pytest.raises(BadInput, match=args[0].strip("-")):
        run(verus, write(tmp_path, {"a.rs": program()}), *args)


def test_noise_around_a_real_run_is_ignored(verus, tmp_path):
    noise = r"""for fd in 1 2; do printf '{\n\377\n{"spans": 1}\n[]\n' >&$fd; done"""
    noisy = script(tmp_path / "noisy", f'{noise}\n"{verus.path}" "$@"\n{noise}')
    assert run(Verus(noisy), write(tmp_path, {"a.rs": program()})).verified


def test_a_solver_that_crashes_is_a_tool_failure(verus, tmp_path, monkeypatch):
    monkeypatch.setenv("VERUS_Z3_PATH", str(script(tmp_path / "z3", "echo nonsense")))
    with pytest.raises(ToolFailure, match="gave no verdict"):
        run(verus, write(tmp_path, {"a.rs": program()}))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("kill -SEGV $$", "killed by signal 11"),
        ("echo thread main panicked >&2; exit 101", "status 101 and gave no verdict:\nthread main panicked"),
        ("exit 0", "gave no verdict"),
        ("yes noise | head -n 100000 >&2; echo '{'", "gave no verdict"),
    ],
)
def test_a_broken_verus_is_one_short_message(tmp_path, body, words):
    with pytest.raises(ToolFailure, match=words) as raised:
        run(Verus(script(tmp_path / "verus", body)), write(tmp_path, {"a.rs": program()}))
    assert len(str(raised.value)) < 200


def test_a_verus_that_hangs_is_stopped(tmp_path):
    hanging, pids = hanging_program(tmp_path / "verus")
    with pytest.raises(ToolFailure, match="did not finish"):
        run_verus(Verus(hanging), Crate(write(tmp_path, {"a.rs": program()})), timeout=1)
    assert all_end(pids)


def test_a_package_in_a_workspace(cargo_verus, prebuilt_vstd, tmp_path):
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["app", "base"]\nresolver = "2"',
        "app/Cargo.toml": """
            package = { name = "app", edition = "2021", metadata.verus.verify = true }
            dependencies.base.path = "../base"
        """,
        "app/src/lib.rs": "mod m; pub use base::Thing;",
        "app/src/m.rs": program(),
        "app/src/main.rs": "fn main() {}",
        "base/Cargo.toml": 'package = { name = "base", edition = "2021" }',
        "base/src/lib.rs": "pub struct Thing;",
    }
    write(tmp_path, files)
    before = contents(tmp_path)
    args = prebuilt_vstd

    def dependency_builds():
        return [path.stat().st_mtime_ns for path in cache_folder().glob("*/*/target/**/libbase-*.rmeta")]

    first = run(cargo_verus, tmp_path / "app", *args, logs=["smt"])
    (built,) = dependency_builds()
    assert (first.verified, first.functions) == (True, {"app::m::f"})
    assert ";; src/m.rs:3:" in first.logs["m.smt2"]
    edited = run(cargo_verus, tmp_path / "app", *args, texts={tmp_path / "app/src/m.rs": program("false")})
    assert (edited.verified, places(edited)) == (False, [("src/m.rs", 3)])
    for _ in range(2):
        assert run(cargo_verus, tmp_path / "app/Cargo.toml", *args, logs=["smt"]).logs == first.logs
    assert dependency_builds() == [built]
    assert contents(tmp_path) == before


def test_a_binary_package_with_its_root_replaced(cargo_verus, prebuilt_vstd, tmp_path):
    manifest = 'package = { name = "my-tool", edition = "2021", metadata.verus.verify = true }'
    root = write(tmp_path, {"src/main.rs": program() + "fn main() {}", "Cargo.toml": manifest})
    texts = {root: program(name="g") + "fn main() {}"}
    result = run(cargo_verus, tmp_path, *prebuilt_vstd, texts=texts)
    assert (result.verified, result.functions) == (True, {"my_tool::g"})


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.rs": ""}, "without a Cargo.toml"),
        ({"Cargo.toml": "[package"}, "Cargo cannot read"),
        ({"Cargo.toml": "[workspace]"}, "is a workspace"),
        ({"Cargo.toml": '[package]\nname = "a"', "src/lib.rs": ""}, "verify = true"),
    ],
)
def test_a_folder_that_is_no_verus_package_is_bad_input(cargo_verus, tmp_path, files, words):
    write(tmp_path, files)
    with pytest.raises(BadInput, match=words):
        run(cargo_verus, tmp_path)
