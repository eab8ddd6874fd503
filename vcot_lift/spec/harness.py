"""Compiling a function and its mutants into one program, and running that within limits."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from enum import StrEnum
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

from vcot_lift import processes
from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.evaluate.values import Values
from vcot_lift.spec.mutants import Implementation, ghost_edits, read_body
from vcot_lift.spec.runner import Additions, Runner
from vcot_lift.spec.subset import excluded_items, objection, unused_functions
from vcot_lift.spec.target import SpecTarget
from vcot_lift.spec.types import Adt, Unsupported
from vcot_lift.spec.values import from_numbers, to_numbers
from vcot_lift.verus.syntax import Block, Item, Source, walk
from vcot_lift.verus.syntax.items import all_items
from vcot_lift.verus.syntax.lexer import SyntaxFault, leaves, token_tree

_BATCH_SECONDS = 10
_MEMORY_KIB = 512 * 1024
_OUTPUT_BLOCKS = 128 * 1024
_LIMITED = f'ulimit -c 0; ulimit -f {_OUTPUT_BLOCKS}; ulimit -v {_MEMORY_KIB}; exec /usr/bin/env -i "$0"'
_COMPILE = ("--no-verify", "--compile", "--crate-type=bin", "--codegen=overflow-checks=on")
_CRATE_ATTRIBUTES = "#![no_main] #![verifier::exec_allows_no_decreases_clause] "
_STEP = " crate::vcot_step(); "
# Verus can call only what is declared inside `verus!`. This passes the call on to the driver.
_STEP_FUNCTION = """
::vstd::prelude::verus! { #[verifier::external_body] fn vcot_step() {
    unsafe extern "Rust" { safe fn vcot_count_step(); }
    vcot_count_step()
} }
"""


class Failure(StrEnum):
    """How a call ends without a result."""

    PANIC = "panic"
    ENDLESS = "endless"
    OVERLONG = "overlong"
    CRASH = "crash"


Outcome = Values | Failure


class Harness(ExitStack):
    """The target and other bodies for it, compiled. Leaving the block deletes the program."""

    def __init__(self, runner: Runner, target: SpecTarget, others: Sequence[Implementation]) -> None:
        super().__init__()
        self._runner = runner
        self._target = target
        self._decode = cache(self._read_outcome)
        if any(arg.startswith(("--extern", "--import")) for arg in runner.crate.args):
            raise Unsupported("it is not run, because it may call other crates")
        self.real = Implementation("the function itself", target.body)
        self._numbers = {program: n for n, program in enumerate([self.real, *filter(is_allowed, others)])}
        additions = {
            str(number): copy_of(target, program, number) for program, number in self._numbers.items()
        }
        with ExitStack() as cleanup:
            self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="vcot-lift-")))
            args = [*_COMPILE, f"--out-dir={self._folder}"]
            refused = runner.attempt(additions, partial(assembled, target), args).refused
            if "0" in refused:
                raise Unsupported(f"it does not compile: {refused['0']}")
            self._executable = next(path for path in self._folder.iterdir() if not path.suffix)
            self.push(cleanup.pop_all())
        self.others = [program for program, n in self._numbers.items() if n and str(n) not in refused]
        """Those that are allowed and compile."""

    def run(self, programs: Sequence[Implementation], inputs: Sequence[Values]) -> list[list[Outcome]]:
        """For each program, its outcome on each input."""
        arguments = [self._encode(values) for values in inputs]
        requests = [f"{self._numbers[program]} {words}\n" for program in programs for words in arguments]
        answers: list[str] = []
        while len(answers) < len(requests):
            answers += self._serve(requests[len(answers) :])
        outcomes = map(self._decode, answers)
        return [[next(outcomes) for _ in inputs] for _ in programs]

    def _serve(self, requests: Sequence[str]) -> list[str]:
        """The answers up to and including the first request that brings the process down."""
        seconds = min(_BATCH_SECONDS, self._runner.seconds_left)
        with tempfile.TemporaryFile("w+") as stdin:
            stdin.writelines(requests)
            stdin.seek(0)
            command = ["/bin/sh", "-c", _LIMITED, str(self._executable)]
            finished = processes.run(command, timeout=seconds, stdin=stdin, cwd=self._folder, env={})
        answers = finished.stdout.split("\n")[:-1]
        # The limits on time and output are for a whole batch, so only a first request can be to blame.
        if answers and (finished.timed_out or len(finished.stdout) >= _OUTPUT_BLOCKS * 512):
            return answers
        return [*answers, Failure.ENDLESS if finished.timed_out else Failure.CRASH][: len(requests)]

    def _encode(self, values: Values) -> str:
        pairs = zip(self._target.inputs, values, strict=True)
        return " ".join(
            str(number) for variable, value in pairs for number in to_numbers(variable.type, value)
        )

    def _read_outcome(self, answer: str) -> Outcome:
        if not answer.startswith("="):
            return Failure(answer)
        numbers = map(int, answer.split()[1:])
        try:
            return tuple([from_numbers(variable.type, numbers) for variable in self._target.outputs])
        except RecursionError:
            return Failure.OVERLONG


def copy_of(target: SpecTarget, program: Implementation, number: int) -> str:
    """A function with the target's signature and this body."""
    function, body = target.function, read_body(program.body)
    name = function.nodes[[node.text for node in function.nodes].index("fn") + 1]
    end = function.clauses[0].start if function.clauses else function.nodes[-1].start
    signature = target.source.text[name.end : end]
    return f"fn vcot_program_{number}{signature} {Patch(program.body, _counted(body)).text}"


def assembled(target: SpecTarget, copies: Additions) -> Patch:
    """The source of the program that runs `copies`."""
    text, beside, outside = target.source.text, target.function.end, target.enclosing.end
    driver = f"\n#[verifier::external] mod vcot_driver {{\n{_driver(target, list(copies))}\n}}\n"
    additions = [
        Splice(0, int(text.startswith("\ufeff")), _CRATE_ATTRIBUTES),
        *(Splice(beside, beside, f"\n{copy}\n", name) for name, copy in copies.items()),
        Splice(outside, outside, driver),
        Splice(len(text), len(text), _STEP_FUNCTION),
    ]
    return Patch(text, [*additions, *_file_edits(target)])


def is_allowed(program: Implementation) -> bool:
    """Whether it is one block, within the subset that we execute."""
    try:
        return bool(read_body(program.body)) and objection(token_tree(program.body)) is None
    except SyntaxFault:
        return False


def _file_edits(target: SpecTarget) -> list[Splice]:
    """Remove what may not run, and make the rest count its steps."""
    excluded = excluded_items(target.source)
    for item in all_items(target.source.items):
        if item in excluded and item.start <= target.function.start < item.end:
            raise Unsupported(f"it is not run, because it uses {excluded[item]}")
    # An unused function might need an import that has gone.
    unused = unused_functions(target.source, target.function, excluded)
    stand_ins = _stand_ins(target.source, excluded)
    edits = [Splice(item.start, item.end, stand_ins.get(item, "")) for item in unused.union(excluded)]
    edits += target.exposure
    for function in target.source.functions:
        if function.mode == "exec" and function.body and all(node.text != "const" for node in function.nodes):
            edits += _counted(function.body)
    return edits


def _stand_ins(source: Source, removed: Iterable[Item]) -> dict[Item, str]:
    """What keeps the imports of removed functions valid. Verus refuses any call to these."""
    imported = {token.text for item in source.imports for token in leaves(item.nodes)}
    functions = {
        (item.module, item.name): item for item in removed if item.keyword == "fn" and not item.container
    }
    return {
        item: f"#[verifier::external] pub fn {name}() {{}}"
        for (_, name), item in functions.items()
        if name in imported
    }


def _counted(body: Block) -> Iterator[Splice]:
    """Edits that drop the proof, and count each call and each turn of a loop."""
    yield from ghost_edits(body)
    for block in [body, *(block for statement in walk(body) for block in statement.blocks)]:
        if block.kind in ("function", "loop"):
            start = block.attributes[-1].end if block.attributes else block.start + 1
            yield Splice(start, start, _STEP)


def _driver(target: SpecTarget, numbers: Sequence[str]) -> str:
    """`driver.rs`, with what it needs to know about this function."""
    reads, arguments, writes = [], [], ["write(&result, line);"]
    for position, variable in enumerate(target.inputs):
        name, rust = f"argument_{position}", variable.type.rust
        reads.append(f"let mut {name}: {f'Box<{rust}>' if variable.mutable else rust} = read(words);")
        arguments.append(f"&mut *{name}" if variable.mutable else name)
        writes += [f"write(&{name}, line);"] * variable.mutable
    owner = f"<{target.owner.rust}>" if target.owner else "super"
    arms = "".join(
        f"{number} => {owner}::vcot_program_{number}({', '.join(arguments)}),\n" for number in numbers
    )
    call = f"""fn call(words: &mut Words, line: &mut String) {{
        let program: usize = read(words);
        {" ".join(reads)}
        let result = match program {{ {arms} _ => unreachable!() }};
        {" ".join(writes)}
    }}"""
    common = (files(__package__) / "driver.rs").read_text(encoding="utf-8")
    return "\n".join([common, call, *map(_codec, target.datatypes)])


def _codec(datatype: Adt) -> str:
    reads, writes = [], []
    for position, (variant, fields) in enumerate(datatype.variants.items()):
        path = f"Self::{variant}" if datatype.is_enum else "Self"
        reads.append(f"{position} => {path} {{ {''.join(f'{name}: read(words), ' for name in fields)} }},")
        pattern = "".join(f"{name}: field_{n}, " for n, name in enumerate(fields))
        members = [str(position)] * datatype.is_enum + [f"field_{n}" for n in range(len(fields))]
        writes.append(f"{path} {{ {pattern} }} => {{ {''.join(f'write(&{m}, line); ' for m in members)} }}")
    variant = "read::<usize>(words)" if datatype.is_enum else "0"
    return f"""impl Read for {datatype.rust} {{
        fn read(words: &mut Words) -> Self {{ match {variant} {{ {" ".join(reads)} _ => unreachable!() }} }}
    }}
    impl Write for {datatype.rust} {{
        fn write(&self, line: &mut String) {{ match self {{ {" ".join(writes)} }} }}
    }}"""
