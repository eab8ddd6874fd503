"""Find what we do not understand in the logs, so that a change in Verus never changes a lift in silence.

The readers beside this one pick out what they know and pass the rest by. So every word of a log must be in
a closed vocabulary or have a known form, and the SMT and SST logs must agree about the names in them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.resources import files

from vcot_lift.encoding.checks import is_known
from vcot_lift.encoding.log import Backend, Log, Query, Section
from vcot_lift.encoding.positions import position
from vcot_lift.encoding.relevance import background
from vcot_lift.encoding.sites import Outline
from vcot_lift.encoding.sst import Sst
from vcot_lift.encoding.symbols import base_name, is_spec_function, member, rust_path

_PREFIX = (
    r"is-|(?:%?Poly|fuel|fuel_nat|req|ens|openinv%\d+|no_unwind_when|static|tr_bound|proj%?|to_dyn|[A-Z]+)%"
)
_ROOT = r"\w+!|(?:tuple|fun|anonymous_closure|slice|strslice|array|ptr_mut|allocator_global)%"
_FORMS = re.compile(
    "|".join(
        [
            rf"(?:{_PREFIX})?(?:{_ROOT})\S*\.(?:\?|/[^/]+(?:/[^/]+)?)?",  # an item, a variant or a field
            r"[\w%~$#]+(?:!(?:[$@]\d+)?|@\d*|\$(?:tempplace|bitvectmp)?\d*|&\.?|~\d+)",  # a variable
            r"(?:tmp%%?|T%|decrease%init[\d%]*|closure%|%closure_return|%%(?:\w+_label|lambda|choose|apply|array|hole)"
            r"%%(?:break_label%)?)\d+(?:@\d+)?",
            r"(?:skolem_+)?(?:prelude_\S+|internal_\S+_definition|user_\S+_\d+|_*AIR_ARRAY_QID__)",
            r"\d+(?:\.\d+)?|#[xb]\w+|[-+*/<=>!]+",
        ]
    )
)
_PLAIN = re.compile(r"[\w.-]+")  # one of SMT-LIB's own words, which Z3 checks, or a bound variable
_SST_NAMES = re.compile(r'"[^"]*"|->\s+\S+')
_SST_FORMS = re.compile(r"-?\d+|\w+::\S*|char<.*|Float\d+_\d+")
_SST_SPANS = re.compile(r'\(@@?\s+"([^"]*)"')
_BRACKETS = str.maketrans("()", "  ")
# The axioms of a `global layout`, and of a default method that an `impl` inherits, never mention their owner.
_UNMENTIONED = re.compile("::VERUS_layout_of_|%default%")
_OWNED = (Section.DECLARATION, Section.CONTRACT, Section.DEFINITION, Section.BROADCAST)


class Audit:
    """Of one SMT log and its SST log. Each finding is a phrase that names a construct."""

    def __init__(self, log: Log, sst: Sst) -> None:
        self._log, self._sst = log, sst

    def findings(self, query: Query, outline: Outline | None) -> Iterator[str]:
        """Those that bear on one query."""
        if self._log.backend is Backend.BIT_VECTOR:
            return  # we never open it
        yield from (f"the solver option `{option}`" for option in self._log.ignored_options)
        if self._strange:
            used = _words(
                " ".join([*query.preamble, *(c.text for c in background(query) if _is_axiom(c.text))])
            )
            yield from (finding for word, finding in self._strange.items() if word in used)
        text = self._sst.body(query.function, query.span)
        yield from _in_sst(text)
        for message in query.messages.values():
            if not is_known(message) and query.section is Section.BODY and f'"{message}"' not in text:
                yield f"the check `{message}`"
        declared = {local.symbol for local in outline.locals} if outline else None
        for constant in query.constants:
            if not _FORMS.fullmatch(constant) and constant not in _vocabulary():
                yield f"the symbol `{constant}`"
            elif declared is not None and base_name(constant) not in declared and re.search("[!@]", constant):
                yield f"the variable `{constant}` without a type"
        for word in _words(" ".join(query.preamble)) - query.constants.keys():
            yield from self._in_smt(word)

    @cached_property
    def _strange(self) -> dict[str, str]:
        """A finding for each word of the background that has one."""
        log, owned = self._log, dict[str, list[str]]()
        words = _words(
            " ".join(text for text, section, _ in log.commands if not text.startswith("(set-option"))
        )
        found = {word: finding for word in sorted(words) for finding in self._in_smt(word)}
        found |= {symbol: finding for symbol in log.declarations for finding in self._in_declaration(symbol)}
        found |= {symbol: finding for symbol in log.constructors for finding in self._in_datatype(symbol)}
        for text, section, owner in log.commands:
            if section in _OWNED and not _UNMENTIONED.search(owner):
                owned.setdefault(owner, []).append(text)
        for owner, texts in owned.items():
            if not owner or owner.rpartition("::")[2] + "." not in (whole := " ".join(texts)):
                found |= dict.fromkeys(
                    _words(whole if owner else texts[0]) - _vocabulary(), f"the item `{owner}`"
                )
        return found

    def _in_smt(self, word: str) -> Iterator[str]:
        ours = word in self._log.declarations or word in self._log.sorts
        if not (word in _vocabulary() or _FORMS.fullmatch(word) or (_PLAIN.fullmatch(word) and not ours)):
            yield f"the symbol `{word}`"

    def _in_declaration(self, symbol: str) -> Iterator[str]:
        path = rust_path(symbol.removeprefix("TYPE%").replace("rec%", ""))
        if is_spec_function(symbol):
            header = self._sst.header(path)
            yield from _in_sst(header) if header else [f"the function `{path}` without a signature"]
        elif (
            symbol.startswith("TYPE%") and "!" in symbol and "%" not in path and not self._sst.datatype(path)
        ):
            yield f"the type `{path}` without a definition"

    def _in_datatype(self, constructor: str) -> Iterator[str]:
        if (found := member(constructor)) and "%" not in found.datatype and found.datatype != "tuple":
            datatype = self._sst.datatype(found.datatype)
            fields = [accessor.rpartition("?")[2] for accessor in self._log.constructors[constructor][1]]
            if (
                datatype is None
                or found.variant not in datatype.variants
                or fields != [*datatype.variants[found.variant]]
            ):
                yield f"the variant `{found.datatype}::{found.variant}`"
            yield from _in_sst(self._sst.definition(found.datatype))


def _in_sst(text: str) -> Iterator[str]:
    for word in sorted(_words(_SST_NAMES.sub("", text)) - _vocabulary()):
        if not _SST_FORMS.fullmatch(word):
            yield f"the construct `{word}`"
    for span in dict.fromkeys(_SST_SPANS.findall(text)):
        if span != "no location" and not position(span):
            yield f"the place `{span}`"


def _is_axiom(command: str) -> bool:
    return command.startswith("(assert")


def _words(text: str) -> set[str]:
    return set(text.translate(_BRACKETS).split())


@cache
def _vocabulary() -> set[str]:
    return set(
        re.sub("#.*", "", files(__package__).joinpath("words.txt").read_text(encoding="utf-8")).split()
    )
