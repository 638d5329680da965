"""Judges a state run that returned no states, which Salt calls a failure."""

from dataclasses import replace

from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.model.returns import Arguments
from saltext.reconcile.policy.result import Result
from saltext.reconcile.text import as_text, brief

_RENDERERS = frozenset({"jinja", "yaml", "yamlex", "json", "py", "pydsl", "pyobjects", "stateconf", "yaml_jinja"})
_MAX_NAMED = 100


def read_empty_run(result: Result, arguments: Arguments, run_context: RunContext) -> Result:
    """Salt also returns no states for an SLS whose renderer is not available, and that is a real failure."""
    mods = arguments.positional[0] if arguments.positional else arguments.keywords.get("mods", "")
    names = [as_text(name).strip() for name in (mods if isinstance(mods, list) else as_text(mods).split(","))]
    for name in names[:_MAX_NAMED]:
        if any(map(_names_optional_renderer, run_context.sources(name))):
            reason = (
                f"{brief(name, 100)} rendered to no states, and its first line names a renderer that may be missing."
            )
            return replace(result, salt_verdict=result.salt_verdict._replace(reason=reason))
    return replace(result, known_fault="empty-sls")


def _names_optional_renderer(text: str) -> bool:
    pipe = text.partition("\n")[0][2:].split("|") if text.startswith("#!") and text[2:3] != "/" else ()
    return any(part.strip().partition(" ")[0] not in _RENDERERS for part in pipe)
