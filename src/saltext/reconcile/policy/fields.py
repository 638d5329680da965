"""The kinds of value that policies hold. Each reads a value, and says what it accepts as JSON Schema."""

import contextlib
import datetime
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

from saltext.reconcile.policy import occasion, patterns, queries, windows
from saltext.reconcile.text import FLAG_WORDS, as_flag, as_seconds, as_text, brief, nearest

# It gives a value in its normal form, whose type depends on the key.
ReadValue = Callable[[Any], Any]
# A mapping whose values have been read.
Values = dict[str, Any]
Schema = dict[str, object]

MAX_PATTERN = 4096
MAX_LIST = 10_000
MAX_WAIT = 86_400

_CODES = r"\s*(-?\d{1,10})\s*(?:-\s*(-?\d{1,10})\s*)?"
_SHARE = r"\s*(\d{1,9})\s*|\s*(\d{1,3}(?:\.\d{1,6})?)\s*%\s*"
_TIME_OF_DAY = r"(?:T[\d:.+Z-]*| +\d{1,2}:[\d:.+Z-]*(?: UTC)?)$"
# The names are English whatever the master's locale is.
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_DATE_FILLERS = ("st", "nd", "rd", "th", "of")


class InvalidError(ValueError):
    """Every problem in a value, each with the path to its place."""

    def __init__(self, *problems: tuple[tuple[str, ...], str]) -> None:
        self.problems = problems
        super().__init__("\n".join(self.lines()))

    def lines(self) -> list[str]:
        return [f"{':'.join(path)}: {cause}" if path else cause for path, cause in self.problems]


def invalid(cause: str, *path: str) -> InvalidError:
    return InvalidError((path, cause))


class Field(NamedTuple):
    """`read` gives a value in its normal form, which it also accepts, or raises InvalidError."""

    read: ReadValue
    schema: Schema

    def about(self, description: str) -> "Field":
        return Field(self.read, {"description": description, **self.schema})


def shown(value: object) -> str:
    return "nothing" if value is None else brief(repr(value[:500]) if isinstance(value, str) else value, 60)


def read_each(items: list[tuple[str, ReadValue, object]]) -> Values:
    """Read every (key, reader, value), and report the problems of all of them together."""
    values: Values = {}
    problems: list[tuple[tuple[str, ...], str]] = []
    for key, read, value in items:
        try:
            values[key] = read(value)
        except InvalidError as error:
            problems += [((key, *path), cause) for path, cause in error.problems]
    if problems:
        raise InvalidError(*problems)
    return values


def table(fields: Mapping[str, Field], check: Callable[[Values], None] | None = None, **schema: object) -> Field:
    """A mapping with known keys, which come back in the order of `fields`."""

    def unknown(key: object) -> NoReturn:
        if type(key) is int:
            raise invalid("unknown key. Between braces a comma ends a value, so write a list of numbers as [2, 3].")
        raise invalid(f"unknown key. {nearest(key, fields)}")

    def read(value: object) -> Values:
        value = {} if value is None else value
        if not isinstance(value, Mapping):
            raise invalid(f"expected a mapping with keys such as {next(iter(fields))}, got {shown(value)}.")
        values = read_each(
            [(brief(key, 80), unknown, key) for key in value if key not in fields]
            + [(key, field.read, value[key]) for key, field in fields.items() if key in value]
        )
        if check:
            check(values)
        return values

    properties = {key: field.schema for key, field in fields.items()}
    return Field(read, {"type": ["object", "null"], "properties": properties, "additionalProperties": False, **schema})


def one_or_many(item: Field) -> Field:
    """A value or a list of them, as a list without repeats."""

    def read(value: object) -> list[object]:
        items = value if isinstance(value, (list, tuple)) else [value]
        if not 0 < len(items) <= MAX_LIST:
            raise invalid(f"expected from 1 to {MAX_LIST} values, got {len(items)}.")
        return list(dict.fromkeys(item.read(each) for each in items))

    return Field(read, {"anyOf": [item.schema, {"type": "array", "items": item.schema, "minItems": 1}]})


def many(item: Field) -> Field:
    def read(value: object) -> list[object]:
        value = [] if value is None else value
        if not isinstance(value, (list, tuple)):
            raise invalid(f"expected a list, got {shown(value)}. Start each entry with a dash.")
        return list(read_each([(str(index), item.read, each) for index, each in enumerate(value, 1)]).values())

    return Field(read, {"type": ["array", "null"], "items": item.schema})


def choice(*words: str) -> Field:
    def read(value: object) -> str:
        word = value.strip().lower() if isinstance(value, str) else value
        if word not in words:
            raise invalid(f"{shown(value)} is not valid here. {nearest(value, words)}")
        return str(word)

    return Field(read, {"enum": [*dict.fromkeys(s for word in words for s in (word, word.title(), word.upper()))]})


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise invalid(f"expected text, got {shown(value)}. Put it in quotes.")
    text = as_text(value)
    if not text.strip():
        raise invalid("it is empty. Give it a value, or remove the key.")
    if len(text) > MAX_PATTERN:
        raise invalid(f"it is {len(text)} characters long. Shorten it to {MAX_PATTERN}.")
    return text


def _without_line_end(text: str) -> str:
    """A YAML block ends in a line end that its author did not mean to match."""
    return text.rstrip("\r\n")


def _compiles(
    compiler: Callable[[str], object], kind: str, fix: str, tidy: Callable[[str], str] = _without_line_end
) -> Callable[[object], str]:
    def read(value: object) -> str:
        text = tidy(_text(value))
        try:
            compiler(text)
        except ValueError as error:
            raise invalid(f"{shown(text)} is not a valid {kind}: {brief(error).rstrip('.')}. {fix}") from None
        return text

    return read


def _flag(value: object) -> bool:
    if (flag := as_flag(value.strip() if isinstance(value, str) else value)) is None:
        raise invalid(f"expected true or false, got {shown(value)}.")
    return flag


def _integer(value: object) -> int:
    if not isinstance(value, (int, str)) or not re.fullmatch(r"-?\d{1,10}", as_text(value).strip()):
        raise invalid(f"expected a whole number, got {shown(value)}.")
    return int(as_text(value).strip())


def _retcodes(value: object) -> list[int | str]:
    codes: list[int | str] = []
    for item in value if isinstance(value, (list, tuple)) and value else [value]:
        for piece in as_text(item).split(",") if isinstance(item, (int, str)) else [""]:
            found = re.fullmatch(_CODES, piece.replace("\u2013", "-").strip())
            if not found:
                raise invalid(f"{shown(item)} is not an exit code. Write a number, a range such as 100-127, or a list.")
            if found[2] and int(found[2]) < int(found[1]):
                raise invalid(f"the range {piece.strip()} runs backwards. Put the smaller code first.")
            codes.append(f"{int(found[1])}-{int(found[2])}" if found[2] else int(found[1]))
    return list(dict.fromkeys(codes))


def retcode_ranges(codes: list[int | str]) -> list[tuple[int, int]]:
    """The lowest and highest code of each entry of a validated `retcode`."""
    spans = [found for code in codes if (found := re.fullmatch(_CODES, str(code)))]
    return [(int(span[1]), int(span[2] or span[1])) for span in spans]


def _date(value: object) -> str:
    text = value.isoformat() if isinstance(value, datetime.date) else as_text(value)[:100]
    days = sorted(_days_meant(re.sub(_TIME_OF_DAY, "", text.strip())))
    if len(days) > 1:
        raise invalid(f"{shown(value)} may mean {days[0]} or {days[1]}. Write it as YYYY-MM-DD.")
    if not days:
        raise invalid(f"{shown(value)} is not a date. Write it as YYYY-MM-DD.")
    return days[0]


def _days_meant(text: str) -> set[str]:
    """Each day that `text` can be read as. The year has four digits, and fixes the order if it comes first."""
    words = re.findall(r"\d+|[^\W\d]+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text).lower(), re.ASCII)
    words = [word for word in words if word not in _DATE_FILLERS]
    if len(words) != 3 or re.search(r"[^\w\s,./-]", text, re.ASCII):
        return set()
    first, second, third = words
    orders = (
        [(first, second, third)]
        if len(first) == 4 and first.isdigit()
        else [(third, second, first), (third, first, second)]
    )
    days = set()
    for year, month, day in orders:
        with contextlib.suppress(ValueError):
            if len(year) == 4 and len(day) <= 2:
                days.add(datetime.date(int(year), _MONTHS.get(month) or int(month[:9]), int(day)).isoformat())
    return days


def _share(value: object) -> int | str:
    found = re.fullmatch(_SHARE, as_text(value).strip()) if isinstance(value, (int, str)) else None
    if not found or (found[2] and float(found[2]) > 100):
        raise invalid(f"expected a count such as 3 or a share from 0% to 100%, got {shown(value)}.")
    return int(found[1]) if found[1] else f"{found[2]}%"


def _wait(value: object) -> int:
    seconds = as_seconds(value.lower() if isinstance(value, str) else value)
    if seconds is None or not 1 <= seconds <= MAX_WAIT:
        raise invalid(f"expected a length of time from 1s to 24h, such as 90s, 10m or 1h, got {shown(value)}.")
    return round(seconds)


def _moment(value: object) -> str:
    try:
        text = as_text(value).strip().upper().removesuffix("Z").removesuffix("UTC").strip()
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        raise invalid(f"{shown(value)} is not a date and time. Write it as 2027-01-09T02:30+01:00.") from None
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).isoformat()


def _mapping(value: object) -> Mapping[object, object]:
    if not isinstance(value, Mapping):
        raise invalid(f"expected a mapping such as {{role: web}}, got {shown(value)}.")
    return value


_TEXT_SCHEMA = {"type": ["string", "integer"], "pattern": r"\S", "maxLength": MAX_PATTERN}
_CODE_SCHEMA = {"type": ["integer", "string"], "pattern": f"^{_CODES}(?:,{_CODES})*$"}

ANYTHING = Field(lambda value: value, {})
TEXT = Field(lambda value: _text(value).strip(), _TEXT_SCHEMA)
GLOBS = one_or_many(TEXT)
REGEX = Field(
    _compiles(patterns.regex, "regular expression", "Use RE2 syntax, which has no look-around or back-references."),
    _TEXT_SCHEMA,
)
QUERY = Field(_compiles(queries.parse, "JMESPath query", "Literals go in backticks: result == `false`."), _TEXT_SCHEMA)
FLAG = Field(_flag, {"anyOf": [{"type": "boolean"}, {"enum": [0, 1]}, choice(*FLAG_WORDS).schema]})
INTEGER = Field(_integer, {"type": ["integer", "string"], "pattern": r"^\s*-?\d{1,10}\s*$"})
RETCODES = Field(_retcodes, {"anyOf": [_CODE_SCHEMA, {"type": "array", "items": _CODE_SCHEMA, "minItems": 1}]})
DATE = Field(_date, {"type": ["string", "integer"], "pattern": r"\d{4}", "minimum": 10_000_101})
SHARE = Field(_share, {"type": ["integer", "string"], "minimum": 0, "pattern": f"^(?:{_SHARE})$"})
WAIT = Field(_wait, {"type": ["number", "string"], "minimum": 1, "pattern": r"^\s*\d+(?:\.\d+)?\s*[smhdSMHD]?\s*$"})
MOMENT = Field(_moment, {"type": "string", "pattern": r"^\s*\d{4}-\d\d-\d\d"})
MAPPING = Field(_mapping, {"type": "object"})
_WINDOW = _compiles(windows.parse, "window", "An example: Sat,Sun 02:00-04:00 Europe/Berlin.", windows.tidied)
WINDOWS = one_or_many(Field(_WINDOW, {"type": "string", "pattern": r"\d:\d\d.*\d:\d\d"}))
_TARGET = _compiles(
    occasion.check_target,
    "compound target",
    "An example: G@role:web and not web1.",
    lambda text: " ".join(text.split()),
)
TARGETS = one_or_many(Field(_TARGET, _TEXT_SCHEMA))
