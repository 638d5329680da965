"""Makes Salt's answer to "did it work?" right. docs/architecture.md is the map."""


def __getattr__(name: str) -> str:
    """Look `__version__` up only on request, since every Salt process imports this package."""
    if name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib.metadata import version

    return version("saltext-reconcile")
