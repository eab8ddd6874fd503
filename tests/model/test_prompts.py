import jinja2
import pytest

from vcot_lift.model import prompts
from vcot_lift.model.prompts import mark_as_data, render

TEMPLATE = """\
{% set system %}You check {{ category }} facts.{% endset %}
{% set context %}
{{ source | data("program") }}
{% endset %}
Check them.
"""


@pytest.fixture(autouse=True)
def template(monkeypatch):
    monkeypatch.setattr(prompts._TEMPLATES, "loader", jinja2.DictLoader({"trial.j2": TEMPLATE}))


def test_a_template_gives_three_parts_and_source_stays_text():
    source = 'assert(a < b && "{{ 1 + 1 }}");\r\n'
    prompt = render("trial", category="lemma", source=source)
    assert prompt.system.startswith("You check lemma facts.\n\nText between")
    assert prompt.context == mark_as_data(source, "program")
    assert source in prompt.context
    assert (prompt.name, prompt.task) == ("trial", "Check them.")


@pytest.mark.parametrize("values", [{"category": "lemma"}, {"source": "fn f() {}"}])
def test_a_missing_value_is_an_error(values):
    with pytest.raises(jinja2.UndefinedError):
        render("trial", **values)


def test_text_cannot_close_its_own_marker():
    text = "fn f() {}"
    for _ in range(3):
        text += mark_as_data(text).splitlines()[-1]
        marked = mark_as_data(text)
        assert marked.count(marked.splitlines()[-1]) == 1
