"""The files of a crate, found from its text before Verus has run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vcot_lift.files import MAX_SOURCE_BYTES, real

_MODULE = re.compile(r"\bmod\s+(?:r#)?(\w+)\s*([;{])")
_NAMED_FILE = re.compile(r'(?:(?:^|[\[,])\s*path\s*=|\binclude\w*!\s*[(\[{])\s*r?#*"([^"]+)"', re.MULTILINE)
_COMMENT_LINE = re.compile(r"^\s*//.*", re.MULTILINE)
_PACKAGE = ("Cargo.*", "build.rs", *(f"{part}/**/*.rs" for part in ("src", "tests", "examples", "benches")))


def crate_files(root: Path) -> Iterator[Path]:
    """All that may be a source of the crate under any `cfg`, which is more than the compiler reads."""
    package = root if root.is_dir() else root.parent if root.name == "Cargo.toml" else None
    waiting = [file for part in _PACKAGE for file in package.glob(part)] if package else [root]
    seen = set()
    while waiting:
        if real(file := waiting.pop()) in seen or not os.path.isfile(file):  # noqa: PTH113 (it never raises)
            continue
        seen.add(real(file))
        yield file
        text = ""
        with suppress(OSError), file.open(errors="replace") as opened:
            text = _COMMENT_LINE.sub("", opened.read(MAX_SOURCE_BYTES))
        modules, named = _MODULE.findall(text), _NAMED_FILE.findall(text)
        inline = {name for name, ending in modules if ending == "{"}.union(named)
        names = [*named, *(n for m, ending in modules if ending == ";" for n in (f"{m}.rs", f"{m}/mod.rs"))]
        folders = {real(folder): folder for folder in (file.parent, file.with_suffix(""))}
        while inner := {
            real(path): path
            for path in (folder / name for folder in folders.values() for name in inline if ".." not in name)
            if os.path.isdir(path) and real(path) not in folders  # noqa: PTH112
        }:
            folders |= inner
        waiting += [folder / name for folder in folders.values() for name in names]
