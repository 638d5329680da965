"""Catches keywords that were meant for `run` or `rollout`, and that would go to the minion's function instead.

Most `state` and `cmd` functions accept any keyword and ignore those that they don't know. A misspelt `batch` would
then send the job to every minion at once, and a misspelt `fail_on` would leave a pipeline green.
"""

from collections.abc import Iterable

from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.text import brief, closest

RUN_OPTIONS = ("tgt_type", "batch", "batch_wait", "batch_failhard", "timeout", "fail_on", "returns", "report", "kwarg")
ROLLOUT_OPTIONS = (
    *("waves", "wave_wait", "check", "check_arg"),
    *("retry", "attempts", "retry_wait", "catch_up", "detach", "failed", "missing"),
)

# Each option has the other words that people write for it. Case, `-` and `_` make no difference.
_OTHER_WORDS = {
    "tgt_type": ("target_type", "expr_form"),
    "batch": ("batch_size", "batches"),
    "batch_wait": ("batch_delay",),
    "fail_on": ("fails_on",),
    "waves": ("wave", "canary", "subset"),
    "wave_wait": ("waves_wait", "soak"),
    "check_arg": ("check_args",),
    "retry": ("retries", "retry_on"),
    "attempts": ("max_attempts",),
    "detach": ("detached",),
}
_IGNORE_KEYWORDS = ("state.", "cmd.")
# These take keywords that they do use: a state's own arguments, such as `retry`, or those of another function.
_PASS_KEYWORDS_ON = ("state.single", "state.low")
_STATE_ARGUMENTS = ("retry", "check")


def _spelling(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")


_MEANT = {
    _spelling(word): option
    for option in (*RUN_OPTIONS, *ROLLOUT_OPTIONS)
    for word in (option, *_OTHER_WORDS.get(option, ()))
}


def check_keywords(command: str, fun: object, keywords: Iterable[str]) -> list[str]:
    """Raise CommandError for a keyword that `fun` would ignore, and return a note for each other near miss.

    `command` is `run` or `rollout`. `keywords` are those that it did not take itself, without those in `kwarg=`.
    """
    functions = [str(name) for name in (fun if isinstance(fun, list) else [fun])]
    notes = []
    for keyword in keywords:
        spelling = _spelling(keyword)
        close = closest(spelling, _MEANT, 0.85)
        if not close or (keyword in _STATE_ARGUMENTS and set(functions) <= set(_PASS_KEYWORDS_ON)):
            continue
        word, option, named = brief(keyword, 60), _MEANT[close], brief(",".join(functions), 60)
        fix = f"reconcile.rollout {option}=" if option in ROLLOUT_OPTIONS and command == "run" else f"{option}="
        if spelling in _MEANT and any(name.startswith(_IGNORE_KEYWORDS) for name in functions):
            raise CommandError(
                f"{word}: reconcile.{command} has no such argument, and {named} would ignore it, so nothing was sent. "
                f"Did you mean {fix}? To pass it to {named} all the same, write kwarg='{{{word}: VALUE}}'."
            )
        notes.append(f"{word}= went to {named}, since reconcile.{command} has no such argument. Did you mean {fix}?")
    return notes
