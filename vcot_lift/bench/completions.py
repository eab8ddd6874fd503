"""Reading completions, and finding the program in a model's reply."""

from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from markdown_it import MarkdownIt
from pydantic import BaseModel

from vcot_lift.bench.holes import TaskText
from vcot_lift.bench.tasks import ORIGINALS, Task
from vcot_lift.dataset.inputs import find_programs
from vcot_lift.dataset.journal import read_rows
from vcot_lift.errors import BadInput
from vcot_lift.files import read_text
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.syntax.lexer import SyntaxFault, tokenize

_MARKDOWN = MarkdownIt("zero").enable(["fence", "list", "blockquote"])


class _GivenCompletion(BaseModel):
    id: str
    completion: str | None


def read_completions(path: Path, tasks: Collection[str]) -> dict[str, str]:
    """The reply to each task that has one, from JSONL or from a folder of `ID.rs`."""
    rows: Iterable[_GivenCompletion] = read_rows(path, _GivenCompletion)
    if path.is_dir():
        files = ((n, file) for n, file in find_programs(path).items() if not n.startswith(f"{ORIGINALS}/"))
        rows = (
            _GivenCompletion(id=n[:-3], completion=read_text(f) if f.read_bytes().strip() else "")
            for n, f in files
        )
    replies: dict[str, str] = {}
    for row in rows:
        if row.id not in tasks or row.id in replies:
            fault = "two completions of" if row.id in replies else "a completion of the unknown task"
            raise BadInput(f"{path} has {fault} {row.id}")
        replies[row.id] = row.completion or ""
    if not replies:
        raise BadInput(f"{path} has no completion")
    return replies


def program_in(reply: str, task: Task) -> str:
    """The last complete program in a reply. A quotation of the task is the answer only if nothing else is."""
    blocks = [block.content for block in _MARKDOWN.parse(reply) if block.type == "fence"][::-1]
    blocks.sort(key=lambda block: block.split() == task.text.split())
    complete = (b for b in blocks if b.split() != task.text.split() and has_functions(b, task))
    if not blocks or (not (found := next(complete, "")) and _is_program(reply, task)):
        return reply
    return found or next((block for block in blocks if "verus!" in block), reply)


def has_functions(program: str, task: Task) -> bool:
    """Whether it has all the task's functions but its helper lemmas, and no new `cfg` to hide them."""
    holed = TaskText(task.text, task.reference)
    try:
        return _outline(Source(holed.empty()), holed.helpers) <= _outline(
            Source(program), holed.helpers
        ) and (_conditions(program) <= _conditions(task.reference))
    except SyntaxFault:
        return False


def _is_program(reply: str, task: Task) -> bool:
    """Whether any code blocks are only in its comments and strings."""
    return has_functions(reply, task) and not any(
        "`" in t.text for t in tokenize(reply) if t.kind != "string"
    )


def _outline(source: Source, helpers: set[str]) -> Counter[object]:
    functions = (function for function in source.functions if function.name not in helpers)
    return Counter((f.name, f.in_verus_macro, *(p.name for p in f.parameters)) for f in functions)


def _conditions(program: str) -> int:
    return sum(token.text in ("cfg", "cfg_attr") for token in tokenize(program))
