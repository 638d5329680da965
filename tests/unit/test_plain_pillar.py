"""The engine skips compiling the master's pillar only when it cannot have changed."""

import pytest

from saltext.reconcile.pillar.plain_pillar import stamp


@pytest.fixture
def opts(tmp_path):
    (tmp_path / "top.sls").write_text("base: {'*': [site]}")
    return {"renderer": "jinja|yaml", "pillar_roots": {"base": [str(tmp_path)]}}


def test_a_new_or_edited_file_changes_the_stamp(opts, tmp_path):
    stamps = [stamp(opts)]
    assert stamp(opts) == stamps[0]
    (tmp_path / "site").mkdir()
    for text in ("a: 1", "a: 22"):
        (tmp_path / "site/init.sls").write_text(text)
        stamps.append(stamp(opts))
    assert len(set(stamps) - {None}) == 3


@pytest.mark.parametrize("text", ["a: {{ salt['sdb.get']('x') }}", "{% include 'x' %}", "#!py"])
def test_a_template_may_give_another_answer_each_time(opts, tmp_path, text):
    (tmp_path / "site.sls").write_text(text)
    assert stamp(opts) is None


@pytest.mark.parametrize("config", [{"ext_pillar": [{"vault": "x"}]}, {"renderer": "mako|yaml"}])
def test_so_may_an_ext_pillar_or_another_renderer(opts, config):
    assert stamp({**opts, **config}) is None
