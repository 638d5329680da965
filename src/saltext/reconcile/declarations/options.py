"""An argument of a state that a verdict can depend on, such as `failhard` or `timeout`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from saltext.reconcile.declarations import nodes
from saltext.reconcile.declarations.names import HOLE, may_equal
from saltext.reconcile.declarations.sls_file import Argument, arguments_in
from saltext.reconcile.model.evidence import ABSENT, SEEN, Evidence


class Option(NamedTuple):
    """An argument to ask about."""

    name: str
    # For `module.run`, the key of the call that it would be passed to.
    call: str | None = None
    # Whether a value that is true counts, by its text.
    counts: Callable[[str], bool] | None = None
    default: bool = False

    def value(self, argument: Argument) -> bool | None:
        if HOLE in argument.key:
            return None
        return self.counts(argument.text) if argument.truth and argument.text and self.counts else argument.truth

    def among(self, arguments: Iterable[Argument]) -> Iterator[Argument]:
        for argument in arguments:
            if may_equal(argument.key, self.name):
                yield argument
            elif self.call is not None and (argument.key == "kwargs" or may_equal(argument.key, self.call)):
                inner = (each for each in argument.keywords if may_equal(each.key, self.name))
                yield from (each._replace(certain=each.certain and argument.certain) for each in inner)

    def in_chunk(self, low: Mapping[str, object]) -> Evidence:
        """Whether it is on in a low chunk, which Salt has compiled."""
        wanted = {key: low[key] for key in (self.name, self.call, "kwargs") if key is not None and key in low}
        given = self.among(arguments_in(nodes.from_data(wanted), self.call is not None))
        return SEEN if any(self.value(argument) for argument in given) else ABSENT
