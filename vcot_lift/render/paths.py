"""Write items and types so that they resolve inside one function."""

import re
from collections.abc import Sequence

from vcot_lift.encoding.types import UNKNOWN, Type
from vcot_lift.render.expression import Unwritable
from vcot_lift.verus.syntax import Function, Source

_STANDARD_PRELUDE = {
    "core::option::Option",
    "core::result::Result",
    "alloc::vec::Vec",
    "alloc::string::String",
}
_VSTD_PRELUDE = {
    "vstd::seq::Seq", "vstd::set::Set", "vstd::map::Map", "vstd::iset::ISet", "vstd::imap::IMap",
    "vstd::view::View", "vstd::view::DeepView", "vstd::pervasive::arbitrary",
}  # fmt: skip
_ALLOCATOR = "alloc::alloc::Global"


class Paths:
    """A name stands alone if the module imports it or the function uses it so. Else it gets its path."""

    def __init__(self, crate: str, module: str, source: Source, function: Function) -> None:
        self._crate, self._module = crate, module
        imports = (item for item in source.imports if item.module == function.module)
        self._imports = " ".join(source.text[item.start : item.end] for item in imports)
        self._function = source.text[function.start : function.end]
        self._file = source.text
        spelled = re.findall(r"\b0(?:x[\da-fA-F]+(?:_[\da-fA-F]+)*|b[01]+(?:_[01]+)*)", self._function)
        self._literals: dict[int, str] = {
            value: text for text in reversed(spelled) if (value := int(text, 0)) > 9
        }

    def uses(self, method: str) -> bool:
        """Whether the author writes this method anywhere in the file."""
        return f".{method}(" in self._file

    def literal(self, number: str) -> str:
        """A constant as the function spells it, such as in hex."""
        return self._literals.get(int(number), number)

    def item(self, path: str) -> str:
        module, _, name = path.rpartition("::")
        if not module or module == self._module or self._is_imported(path, name) or self._is_globbed(module):
            return name
        crate, _, rest = path.partition("::")
        return f"crate::{rest}" if crate == self._crate else path

    def _is_imported(self, path: str, name: str) -> bool:
        in_prelude = path in _STANDARD_PRELUDE or (
            path in _VSTD_PRELUDE and re.search(r"prelude::\*", self._imports)
        )
        by_name = re.search(rf"\b{name}\s*[,;}}]", self._imports)
        as_item = r"\b" if name[0].isupper() else r"(\(|<|::)"  # a variable may be its namesake
        return bool(in_prelude or by_name or re.search(rf"(?<![\w.])(?<!::){name}{as_item}", self._function))

    def _is_globbed(self, module: str) -> bool:
        written = re.sub(rf"^{self._crate}\b", "crate", module)
        return re.search(rf"\buse\s+{written}::\*", self._imports) is not None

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
