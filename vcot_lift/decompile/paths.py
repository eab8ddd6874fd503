"""Write items and types so that they resolve inside one function."""

import re
from collections.abc import Sequence

from vcot_lift.verus.items import all_items
from vcot_lift.verus.sst import UNKNOWN, Type
from vcot_lift.verus.syntax import Function, Source

# What `std::prelude` and `vstd::prelude` bring in, and so what stands alone in any Verus file.
_PRELUDE = {
    "core::option::Option", "core::result::Result", "alloc::vec::Vec", "alloc::string::String",
    "vstd::seq::Seq", "vstd::set::Set", "vstd::map::Map", "vstd::iset::ISet", "vstd::imap::IMap",
    "vstd::view::View", "vstd::view::DeepView", "vstd::pervasive::arbitrary",
}  # fmt: skip
_ALLOCATOR = "alloc::alloc::Global"


class Unwritable(Exception):
    """A term has no Verus spelling that we know of."""


class Paths:
    def __init__(self, crate: str, module: str, source: Source, function: Function) -> None:
        self._crate, self._module = crate, module
        # In a file with several modules, only this function shows what is in scope here.
        modular = any(item.keyword == "mod" and item.members for item in all_items(source.items))
        self._evidence = source.text[function.start : function.end] if modular else source.text

    def item(self, path: str) -> str:
        module, _, name = path.rpartition("::")
        if not module or path in _PRELUDE or module == self._module or self._stands_alone(name):
            return name
        crate, _, rest = path.partition("::")
        return f"crate::{rest}" if crate == self._crate else path

    def _stands_alone(self, name: str) -> bool:
        return (
            re.search(rf"(?<![\w.])(?<!::){name}\b|\buse\b[^;]*\b{name}\s*[,;}}]", self._evidence) is not None
        )

    def type(self, type_: Type) -> str:
        if type_ == UNKNOWN:
            raise Unwritable
        args = [self.type(arg) for arg in type_.args if arg.name != _ALLOCATOR]
        match type_.name:
            case "&" | "&mut":
                return f"{type_.name}{' ' * (type_.name == '&mut')}{args[0]}"
            case "tuple":
                return f"({', '.join(args)}{',' * (len(args) == 1)})"
            case "slice" | "array":
                return f"[{'; '.join(args)}]"
            case "spec_fn":
                return f"spec_fn({', '.join(args[:-1])}) -> {args[-1]}"
            case projection if "/" in projection:
                trait, _, name = projection.partition("/")
                return f"<{args[0]} as {self.type(Type(trait, type_.args[1:]))}>::{name}"
        return self.item(type_.name) + (f"<{', '.join(args)}>" if args else "")

    def turbofish(self, types: Sequence[Type]) -> str:
        args = [self.type(type_) for type_ in types if type_.name != _ALLOCATOR]
        return f"::<{', '.join(args)}>" if args else ""
