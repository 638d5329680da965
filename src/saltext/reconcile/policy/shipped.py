"""The presets and built-in rules, which are YAML files in this package."""

import functools
from pathlib import Path

from saltext.reconcile.policy.fields import Values

_HERE = Path(__file__).parent


def load_yaml(path: Path) -> Values:
    import yaml

    data: Values = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return data


@functools.cache
def preset_names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in (_HERE / "presets").glob("*.yaml")))


@functools.cache
def preset(name: str) -> Values:
    """A preset's file: `about`, `source`, `tried`, `rules` and `examples`."""
    return load_yaml(_HERE / "presets" / f"{name}.yaml")


@functools.cache
def builtins() -> dict[str, Values]:
    """Each built-in by name: `about`, `rules` and `examples`."""
    return load_yaml(_HERE / "builtins.yaml")


def builtin_names() -> tuple[str, ...]:
    return tuple(builtins())
