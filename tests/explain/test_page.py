import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from browser import browser

from vcot_lift.explain.page import render_page
from vcot_lift.explain.records import ChainLine, Citation, Explanation, HintEntry, ObligationEntry

HOSTILE = '</script><img src="x" onerror="document.title=1"> {{ 7 * 7 }} &amp; é'
LINES = 3000


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs Chromium on PATH")
    with browser(chromium, tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture
def show(tab, tmp_path):
    def open_page(explanation, title="long.rs", **options):
        page = tmp_path / "page.html"
        page.write_text(render_page(explanation, title), encoding="utf-8")
        tab.open(page, **options)
        return page

    yield open_page
    assert tab.seen("Runtime.exceptionThrown", "Log.entryAdded") == []


def long_explanation():
    """Every line is an assertion that rests on the line before it, and the first on the last."""

    def where(line):
        return "long.rs", line, 1, line, 11, f"assert({line}) {HOSTILE}"

    def obligation(line):
        cited = Citation(*where(line - 1 or LINES), "assertion", proved_by=[line - 1 or LINES])
        chain = [ChainLine(f"step({line}) // {HOSTILE}", cited)]
        return ObligationEntry(
            *where(line), line, HOSTILE, "assertion", line, "proved", 1, 9, "", chain, [cited]
        )

    lines = range(1, LINES + 1)
    hints = [
        HintEntry(*where(n), "f", "assertion", "used" if n % 2 else "removable", False, []) for n in lines
    ]
    text = "\ufeff" + "".join(f"assert(p);\t// {HOSTILE}\r\n" for _ in lines)
    return Explanation(True, [], [], [], hints, list(map(obligation, lines)), Path(), {"long.rs": text})


def marked_line(tab, mark):
    """The number of the marked line, which must be in view."""
    top = tab.value(f"document.querySelector('.{mark}').getBoundingClientRect().top / innerHeight")
    assert 0 < top < 1
    return int(*tab.texts(f".{mark} .number"))


def test_a_long_file_works_by_mouse_and_by_keyboard(tab, show):
    show(long_explanation())
    tab.click("button.step")
    assert (marked_line(tab, "shown"), tab.texts("#status")) == (LINES, [f"long.rs:{LINES}"])
    tab.click("main button.number", "2990")
    assert "step(2990)" in tab.texts(".chain")[0]
    assert tab.texts(".node small") == ["goal · line 2990", "assertion · line 2989", "assertion · line 2988"]
    tab.click("[role=option]", "line 1500")
    for key in ("ArrowDown", "j", "j", "k"):
        tab.press(key)
    assert marked_line(tab, "selected") == 1502
    tab.press("Tab")
    tab.press("Enter")
    assert marked_line(tab, "shown") == 1501


def test_source_text_stays_text_and_nothing_is_fetched(tab, show):
    page = show(replace(long_explanation(), errors=[HOSTILE]), title=HOSTILE)
    assert tab.texts(".line:first-child code") == [f"assert(p);\t// {HOSTILE}"]
    assert tab.texts("h1") == tab.texts("summary") == [HOSTILE]
    assert HOSTILE in tab.texts(".chain")[0]
    assert tab.texts("img") == []
    assert [sent["request"]["url"] for sent in tab.seen("Network.requestWillBeSent")] == [page.as_uri()]


def test_a_real_proof_is_coloured_by_verdict_in_light_and_dark(tab, show, explained):
    colours = set()
    for scheme in ("light", "dark"):
        show(explained("hints.rs"), scheme=scheme)
        for selector in ("body", "code .used", "code .removable", "code .trigger-only"):
            colours.add(tab.value(f"getComputedStyle(document.querySelector('{selector}')).backgroundColor"))
    assert len(colours) == 8
    assert "".join(tab.texts("code .trigger-only")) == "assert(marked(7));"
    tab.click(".node", "_seq_subrange_len")
    assert re.search(r"in a library: vstd::seq::\w+_seq_subrange_len$", tab.texts("#status")[0])
