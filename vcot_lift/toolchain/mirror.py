"""A private view of the file system in which a few files have other text.

The folders on the way to those files are real, and all else in them is a link to the user's own. So
`mod x;`, `#[path = "../x.rs"]` and `include_str!` resolve as usual, and nothing is copied.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from vcot_lift.errors import BadInput


def mirrored(path: Path, mirror: Path) -> Path:
    """Where an absolute path appears in `mirror`."""
    return mirror / path.relative_to(path.anchor)


def build_mirror(mirror: Path, texts: Mapping[Path, str], through: Iterable[Path]) -> None:
    """Fill `mirror` so that the paths `through`, however they wind, stay inside it and reach `texts`."""
    files = {path.resolve(): text for path, text in texts.items()}
    routes = [*files, *(path.absolute() for path in (*texts, *through))]
    passed = {folder.resolve() for route in routes for folder in route.parents}
    folders = passed.union(*(folder.parents for folder in passed))
    for folder in folders:
        mirrored(folder, mirror).mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        mirrored(path, mirror).write_bytes(text.encode())
    own = {str(path) for path in (*folders, *files)}
    for folder in folders:
        # A folder that may be entered but not listed has nothing that we could link.
        with suppress(PermissionError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.path not in own:
                    target = os.path.realpath(entry) if entry.is_symlink() else entry.path
                    Path(f"{mirror}{entry.path}").symlink_to(f"{mirror}{target}" if target in own else target)


def missed_routes(mirror: Path, texts: Mapping[Path, str], read: Iterable[Path]) -> dict[Path, str]:
    """The paths in `read` that reached the user's own copy of a replaced file, with the text they missed.

    A `..` after a linked folder leads out of the mirror. One built with these paths too keeps it inside.
    """
    files = {path.resolve(): text for path, text in texts.items()}
    missed = {}
    for path in read:
        if (file := path.resolve()) in files:
            route = Path(str(path).removeprefix(str(mirror)))
            if route == path or route in texts:
                raise BadInput(f"cannot try out edits to {file}: the crate names it by an absolute path")
            missed[route] = files[file]
    return missed
