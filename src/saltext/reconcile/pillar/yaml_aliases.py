"""Refuses a pillar file whose YAML aliases multiply, before Salt spends hours and all its memory on expanding them."""

import functools
import io
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import yaml

# How many values the aliases of one file may add to those that are written in it.
MAX_REPEATED = 500_000


def limit_aliases(compiler: Any) -> None:
    """Make one of Salt's pillar compilers report such a file as one that does not render."""
    compiler.rend = _Renderers(compiler.rend)


class _Renderers(Mapping[str, Callable[..., object]]):
    """Salt's renderers, with a check in front of those for YAML. It sees the text after Jinja has run."""

    def __init__(self, renderers: Any) -> None:
        self._renderers = renderers

    def __getattr__(self, name: str) -> Any:
        return getattr(self._renderers, name)

    def __iter__(self) -> Iterator[str]:
        yield from self._renderers

    def __len__(self) -> int:
        return len(self._renderers)

    def __getitem__(self, name: str) -> Callable[..., object]:
        render: Callable[..., object] = self._renderers[name]
        return functools.wraps(render)(functools.partial(_render, render)) if name in ("yaml", "yamlex") else render


def _render(render: Callable[..., object], data: object, *args: object, **kwargs: object) -> object:
    from salt.exceptions import SaltRenderError

    text = data.getvalue() if isinstance(data, io.StringIO) else data
    if isinstance(text, str) and "&" in text and repeated_values(text) > MAX_REPEATED:
        raise SaltRenderError(f"its YAML aliases repeat more than {MAX_REPEATED:,} values")
    return render(data, *args, **kwargs)


def repeated_values(text: str) -> float:
    """How many values the aliases in `text` stand for. It takes one pass, and stops once they are too many."""
    sizes: dict[str, float] = {}
    # The anchor of each list or mapping that is open, and the number of values before it.
    opened: list[tuple[str | None, float]] = []
    total = repeated = 0.0
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.AliasEvent):
                size = sizes.get(event.anchor or "", 1)
                total, repeated = total + size, repeated + size
                if repeated > MAX_REPEATED:
                    break
            elif isinstance(event, yaml.ScalarEvent):
                size = 1 + len(event.value) // 1000
                total += size
                if event.anchor:
                    sizes[event.anchor] = size
            elif isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, total))
                total += 1
                if event.anchor:
                    sizes[event.anchor] = math.inf  # An alias inside its own anchor never ends.
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = opened.pop()
                if anchor:
                    sizes[anchor] = total - before
    except yaml.YAMLError:
        pass  # Salt reports that, with its line.
    return repeated
