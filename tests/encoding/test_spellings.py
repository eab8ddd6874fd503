"""Only `vcot_lift.encoding` may know how Verus spells things."""

import ast
import re
from pathlib import Path

import pytest

import vcot_lift
from vcot_lift.encoding.checks import MESSAGES

PACKAGE = Path(vcot_lift.__file__).parent
SMT_WORDS, SST_WORDS = (
    set(part.partition("\n")[2].split())
    for part in (PACKAGE / "encoding/words.txt").read_text().split("\n\n")
)
# Rust, SMT-LIB and English have these too.
COMMON = {"$", "F", "R", "zero", "height", "sized", "Type", ":pattern", ":qid", ":skolemid", ":named"}
WORDS = (SMT_WORDS | {word for word in SST_WORDS if word[0] == ":"}) - COMMON
FORMS = re.compile(
    "|".join(
        [
            r"\b(?:tmp|req|ens|rec|fuel|proj|tuple|fun|Poly|TYPE|FNDEF|tr_bound)%|impl&%|%%\w",
            r"\b(?:vstd|core|alloc)!\w|\w\.\?|\binternal_|\buser_|\bVERUS_(?!Z3_PATH|ARGS)",
            r"Function-[A-Z]|Spec-Termination|FunctionSst|VarIdent|-sst\.vir|not satisfied",
            *map(re.escape, MESSAGES.values()),
        ]
    )
)


def spellings(code):
    tree = ast.parse(code)
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    texts = (
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
    )
    return [text for text in texts if text in WORDS or FORMS.search(text)]


def test_no_other_package_spells_a_word_of_verus_s():
    files = (path for path in sorted(PACKAGE.rglob("*.py")) if path.parent.name != "encoding")
    found = {str(path.relative_to(PACKAGE)): spellings(path.read_text(encoding="utf-8")) for path in files}
    assert {file: texts for file, texts in found.items() if texts} == {}


@pytest.mark.parametrize(
    "code",
    [
        'op == "has_type"',
        'op.startswith("ens%")',
        'f"{n}.len.?"',
        'm == "assertion failed"',
        'check[":reqs"]',
    ],
)
def test_a_spelling_would_be_found(code):
    assert len(spellings(f"x = {code}")) == 1
