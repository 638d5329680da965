"""Seeded random state trees, each with one command that a policy may forgive."""

import json
import random
from dataclasses import dataclass, field
from typing import Any

FORGIVABLE = "report"
_FUNCTIONS = ("test.succeed_with_changes", "test.succeed_without_changes", "test.nop")
_KINDS = (
    *("require", "watch", "onchanges", "onchanges", "onfail", "listen", "prereq"),
    *("require_any", "watch_any", "onchanges_any", "onfail_any", "onfail_all"),
)
_HAVE_IN_FORM = ("require", "watch", "onchanges", "onfail", "listen", "prereq")
_COMMENTS = ("# No timeout: it is quick.", "# failhard: True", "# - onchanges: [cmd: report]", "# watch_any, include")

Arguments = dict[str, Any]


@dataclass
class _State:
    id: str
    function: str
    file: str
    name: str
    arguments: Arguments = field(default_factory=dict)
    # What another file adds with `extend`.
    extension: Arguments = field(default_factory=dict)

    @property
    def module(self) -> str:
        return self.function.partition(".")[0]


@dataclass
class StateTree:
    # By path. The tree's own SLS is `site`.
    files: dict[str, str]
    jinja: bool
    # Whether the job is a highstate, and whether the master's config has `failhard`.
    highstate: bool
    failhard: bool
    # "argument", "config" or "".
    terse: str
    exit_code: int
    # Whether the command hangs, if it has a timeout.
    hangs: bool


def generate(seed: int, command: str) -> StateTree:
    """Trees with an odd seed use Jinja."""
    rng = random.Random(seed)
    jinja, hangs, highstate = bool(seed % 2), rng.random() < 0.05, rng.random() < 0.3
    names = ["site", *(f"site.{part}" for part in rng.sample(["web", "db", "app"], rng.randrange(4)))]
    # A state may depend only on those before it in this list. Files and their order are chosen apart from that.
    states = [
        _State(f"s{number}", rng.choice(_FUNCTIONS), rng.choice(names), rng.choice([f"s{number}", f"/srv/n{number}"]))
        for number in range(rng.randint(2, 8))
    ]
    report = _State(FORGIVABLE, "cmd.run", rng.choice(names), command)
    states.insert(rng.randrange(len(states) + 1), report)
    for _ in range(rng.randint(1, len(states))):
        _add_requisite(rng, states)
    for state in states:
        _add_options(rng, state, states, 0.3 if hangs else 30)
    if rng.random() < (0.7 if hangs else 0.1):
        _somewhere(rng, report)["hide_output"] = True
    if hangs and rng.random() < 0.6:
        _somewhere(rng, report)["timeout"] = 0.3
    if rng.random() < 0.5:
        rng.shuffle(states)
    files = _Writer(rng, jinja).files(names, states, highstate)
    terse = rng.choice(["argument", "config", *[""] * 8])
    return StateTree(files, jinja, highstate, rng.random() < 0.08, terse, rng.choice([1, 3]), hangs)


def _somewhere(rng: random.Random, state: _State) -> Arguments:
    return state.extension if rng.random() < 0.25 else state.arguments


def _reference(rng: random.Random, state: _State, globs: bool) -> Any:
    forms: list[Any] = [{state.module: state.id}] * 4 + [{state.module: state.name}]
    if globs:
        forms += [state.id, {"id": state.id}, {state.module: f"{state.id[:-1]}[{state.id[-1]}]"}, {"sls": state.file}]
    return rng.choice(forms)


def _add_requisite(rng: random.Random, states: list[_State]) -> None:
    first, second = sorted(rng.sample(range(len(states)), 2))
    kind = rng.choice(_KINDS)
    holder, other = (states[first], states[second]) if kind == "prereq" else (states[second], states[first])
    if kind in _HAVE_IN_FORM and rng.random() < 0.35:
        _somewhere(rng, other).setdefault(f"{kind}_in", []).append(_reference(rng, holder, False))
        return
    others = [other, *([rng.choice(states[:second])] if kind.endswith(("_any", "_all")) else [])]
    _somewhere(rng, holder).setdefault(kind, []).extend(_reference(rng, each, kind != "listen") for each in others)


def _add_options(rng: random.Random, state: _State, states: list[_State], timeout: float) -> None:
    for option, values, share in (("failhard", [True, True, False], 0.2), ("timeout", [timeout], 0.3)):
        for _ in range(2):
            if rng.random() < share / 2:
                _somewhere(rng, state)[option] = rng.choice(values)
    if rng.random() < 0.12:
        other = rng.choice([each for each in states if each is not state])
        _somewhere(rng, state)[rng.choice(["use", "use_in"])] = [{other.module: other.id}]
    if rng.random() < 0.08:
        state.arguments["order"] = rng.choice([1, "last"])
    if rng.random() < 0.1:
        own = [{"failhard": rng.random() < 0.7}] if rng.random() < 0.5 else []
        more = [] if state.id == FORGIVABLE else [f"{state.id}-b"]
        state.arguments["names"] = [{state.name: own} if own else state.name, *more]


class _Writer:
    """Writes states as YAML. With Jinja, it hides parts of them in the ways that formulas do."""

    def __init__(self, rng: random.Random, jinja: bool) -> None:
        self._rng, self._jinja = rng, jinja
        self._files: dict[str, str] = {}
        self._header: list[str] = []
        self._map: dict[str, str] = {}

    def files(self, names: list[str], states: list[_State], highstate: bool) -> dict[str, str]:
        rng = self._rng
        extended = [state for state in states if state.extension]
        # The file that extends may be one that has no states, and so leaves no trace in a return.
        extender = rng.choice([*names, "site.tuning", "site.tuning"]) if extended else ""
        names = list(dict.fromkeys([*names, *filter(None, [extender])]))
        parents = {name: rng.choice([*names[:at], *["top"] * highstate]) for at, name in enumerate(names) if at}
        for name in names:
            self._header, lines = [], []
            if included := [each for each in parents if parents[each] == name]:
                lines += ["include:", *(line for each in included for line in self._include(each, name))]
            for state in (state for state in states if state.file == name):
                lines += [rng.choice(_COMMENTS)] if rng.random() < 0.2 else []
                lines += self._state(state)
            if name == extender:
                lines.append("extend:")
                for state in extended:
                    lines += [f"  {self._word(state.id)}:", f"    {state.module}:", *self._list(state.extension, 6)]
            path = "site/init.sls" if name == "site" else f"{name.replace('.', '/')}.sls"
            self._files[path] = "\n".join([*self._header, *lines, ""])
        self._files["site/map.jinja"] = f"{{% set site = salt['pillar.get']('site', {json.dumps(self._map)}) %}}\n"
        self._files["top.sls"] = "base:\n  '*':\n    - site\n  'nobody':\n    - nosuch\n" + "".join(
            f"  '{rng.choice(['*', 'G@kernel:*', 'sol?'])} or L@x{at}':\n    - {name}\n"
            for at, name in enumerate(parents)
            if parents[name] == "top"
        )
        return self._files

    def _sometimes(self, share: float) -> bool:
        return self._jinja and self._rng.random() < share

    def _word(self, text: str, share: float = 0.2) -> str:
        if not self._sometimes(share):
            return text
        variable = f"v{len(self._header)}_{len(self._map)}"
        match self._rng.randrange(5):
            case 0:
                self._header.append(f"{{% set {variable} = '{text[:1]}' ~ '{text[1:]}' %}}")
                return f"{{{{ {variable} }}}}"
            case 1:
                self._map[variable] = text
                self._header.append("{% from tpldir ~ '/map.jinja' import site with context %}")
                return f"{{{{ site.{variable} }}}}"
            case 2:
                return f"{text[:-1]}{{{{ pillar.get('end', '{text[-1]}') }}}}"
            case 3:
                return f"{{{{ '{text[:-1]}%s' % pillar.get('end', '{text[-1]}') }}}}"
        return f"{{{{ '{text}' if grains.kernel else 'other' }}}}"

    def _maybe(self, lines: list[str], share: float, otherwise: list[str] | None = None) -> list[str]:
        """`lines` under a condition that holds, or in a loop that runs once."""
        if not self._sometimes(share):
            return lines
        dash = self._rng.choice(["", "-"])
        if otherwise is None and self._rng.random() < 0.4:
            return [f"{{%{dash} for each in pillar.get('once', [1]) %}}", *lines, f"{{%{dash} endfor %}}"]
        start, middle, end = (f"{{%{dash} {tag} %}}" for tag in ("if pillar.get('never')", "else", "endif"))
        return [start, *(otherwise or []), middle, *lines, end]

    def _include(self, name: str, parent: str) -> list[str]:
        relative = name.removeprefix("site")
        written = self._rng.choice([name, name, relative, f"{name[:-1]}*"])
        return self._maybe([f"  - {self._word(written)}"], 0.2)

    def _state(self, state: _State) -> list[str]:
        named = {} if state.name == state.id or "names" in state.arguments else {"name": state.name}
        arguments = {**named, **state.arguments}
        start = f"{self._word(state.id)}:"
        if self._sometimes(0.02):
            hidden = json.dumps([{key: value} for key, value in arguments.items()])
            return [start, f"  {state.function}: {{{{ '{hidden}' | load_json | json }}}}"]
        lines = [start, f"  {state.function}{':' if arguments else ''}", *self._list(arguments, 4)]
        if self._sometimes(0.08):
            self._header += [f"{{% macro make_{state.id}() %}}", *lines, "{% endmacro %}"]
            return [f"{{{{ make_{state.id}() }}}}"]
        if self._sometimes(0.05):
            self._files[f"site/{state.id}.jinja"] = "\n".join([*lines, ""])
            return [f"{{% include 'site/{state.id}.jinja' %}}"]
        if self._sometimes(0.15):
            loop = "{% for site in pillar.get('sites', ['a', 'b']) %}"
            conf, reload = f"conf-{state.id}-{{{{ site }}}}", f"reload-{state.id}-{{{{ site }}}}"
            handler = [f"{reload}:", "  test.succeed_with_changes:", "    - onchanges:", f"      - test: {conf}"]
            lines += [loop, f"{conf}:", "  test.nop", *handler, "{% endfor %}"]
        return self._maybe(lines, 0.15, ["unused:", "  test.nop:", "    - failhard: True"])

    def _list(self, arguments: Arguments, indent: int) -> list[str]:
        lines, pad = [], " " * indent
        for key, value in arguments.items():
            start = f"{pad}- {self._word(key, 0.04)}:"
            if key == "names":
                lines.append(f"{start} {json.dumps(value)}")
            elif isinstance(value, list):
                items = [line for each in value for line in self._maybe([f"{pad}  - {self._target(each)}"], 0.1)]
                lines += self._maybe([start, *items], 0.1)
            else:
                lines += self._maybe([f"{start} {self._word(str(value))}"], 0.15, [f"{pad}- failhard: False"])
        return lines

    def _target(self, target: Any) -> str:
        if isinstance(target, str):
            return self._word(target)
        return "".join(f"{self._word(kind, 0.03)}: {self._word(name)}" for kind, name in target.items())
