"""Parses each SLS file once, and again when it or a template that it uses has changed.

Everything here only saves time. What a caller learns depends on the files alone, and not on what was cached.
"""

import contextlib
import functools
import hashlib
import os
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from saltext.reconcile.declarations import index, template
from saltext.reconcile.declarations.index import FileCopy, Parsed
from saltext.reconcile.declarations.outline import UnreadableError
from saltext.reconcile.declarations.renderers import SlsParser, Syntax
from saltext.reconcile.declarations.sls_file import SlsFile, read_sls, sls_name
from saltext.reconcile.declarations.top_file import ANYTHING, TopEntry, read_top
from saltext.reconcile.text import as_text

T = TypeVar("T")

_MAX_PARSED = 200_000
_MAX_LOOKS = 256
# A top file is parsed under this name, which no SLS has.
_TOP = ""


class Fileserver(Protocol):
    """The files as they are at one moment. `find`, `read` and `sls_copies` may raise UnreadableError."""

    # No file that it has found changed later than this.
    newest: float

    def find(self, paths: Sequence[str], saltenv: str | None) -> list[FileCopy]:
        """Every copy that may have been served for the first of `paths` that exists. None is any saltenv."""

    def sls_copies(self, folder: str, saltenv: str | None) -> list[FileCopy]:
        """Every copy of every SLS file under `folder`."""

    def read(self, copy: FileCopy) -> str: ...

    def changed_after(self, copy: FileCopy, moment: float) -> bool:
        """Whether the content may have been another at that moment."""

    def is_unchanged(self) -> bool:
        """Whether it would give the same answers again now."""


class Dates(NamedTuple):
    """When a minion fetched the files of a run. Where a date is None, they are taken as they are now."""

    # A file that changed after this moment may not be the one that ran.
    started: float | None = None
    # It had them all by this moment.
    rendered: float | None = None


@dataclass
class _Look(Generic[T]):
    """What was worked out from some files, and when they were last seen to be the same."""

    answer: T
    files: Fileserver
    at: float


@dataclass(eq=False)
class Library:
    """Lives as long as its process."""

    open_fileserver: Callable[[], Fileserver]
    syntax: Syntax = field(default_factory=Syntax)
    top_file: str = "top.sls"
    # Whether `master_tops` may give a minion any SLS.
    other_tops: bool = False
    # The file in which the engine keeps every SLS parsed.
    index_file: str | None = None

    def __post_init__(self) -> None:
        self.parser = SlsParser(self.syntax)
        self.parsed: dict[str, Parsed] = {}
        # The branches of a repository hold mostly the same files.
        self.by_digest: dict[bytes, Parsed] = {}
        self._index_stamp: tuple[int, int] | None = None
        self._unpacked: weakref.WeakValueDictionary[bytes, SlsFile] = weakref.WeakValueDictionary()
        self._looks: dict[Hashable, _Look[object]] = {}

    def recall(self, question: Hashable, dates: Dates, work_out: "Callable[[FileView], T]") -> T:
        """The answer of `work_out` for a run with these dates. It is called again only if a file has changed."""
        look = self._look(question, dates, None, work_out)
        if dates.started is not None and look.files.newest > dates.started:
            look = self._look(question, dates, dates.started, work_out)
        return look.answer

    def _look(
        self, question: Hashable, dates: Dates, as_of: float | None, work_out: "Callable[[FileView], T]"
    ) -> _Look[T]:
        now = time.time()
        look = self._looks.pop((question, as_of), None)
        # Files that were the same after the minion had fetched them need no second look.
        if look is None or None in dates or not max(dates.started or 0, dates.rendered or 0) <= look.at <= now:
            if look is None or not look.files.is_unchanged():
                view = FileView(self, as_of)
                look = _Look(work_out(view), view.files, now)
            look.at = now
        self._looks[question, as_of] = look
        if len(self._looks) > _MAX_LOOKS:
            del self._looks[next(iter(self._looks))]
        return look  # type: ignore[return-value]  # Each question has answers of one type.

    def file_of(self, parsed: Parsed) -> SlsFile:
        """Copies that have the same content give the same object."""
        if (file := self._unpacked.get(parsed.digest)) is None:
            file = self._unpacked[parsed.digest] = index.unpack_file(parsed.packed)[0]
        return file

    def load_index(self) -> None:
        """Take in the engine's index, if that has changed since the last time."""
        with contextlib.suppress(OSError), open(self.index_file or os.devnull, "rb") as file:
            status = os.fstat(file.fileno())
            if self._index_stamp != (stamp := (status.st_ino, status.st_mtime_ns)):
                self._index_stamp = stamp
                self.parsed.update(entries := index.unpack(file.read(), self.syntax))
                self.by_digest.update({each.digest: each for each in entries.values() if not each.templates})

    def refresh(self) -> Iterator[None]:
        """Parse every SLS file that is new or has changed, and forget those that are gone. It pauses after each."""
        view, fresh = FileView(self), {}
        for copy in view.files.sls_copies("", None):
            name = _TOP if copy.path == self.top_file else sls_name(copy.path)
            known = self.parsed.get(key := _key(copy, name))
            with contextlib.suppress(UnreadableError):
                fresh[key] = view.parsed(copy, name)
            if fresh.get(key) is not known:
                yield
        self.parsed = fresh
        self.by_digest = {each.digest: each for each in fresh.values() if not each.templates}


class FileView:
    """The library at one moment. With `as_of`, a file that changed after that time is unreadable."""

    def __init__(self, library: Library, as_of: float | None = None) -> None:
        self.library, self.files, self._as_of = library, library.open_fileserver(), as_of
        self._templates = functools.cache(lambda path, saltenv: self.files.find((path,), saltenv))
        self._load_index = functools.cache(library.load_index)

    def copies(self, name: str, saltenv: str | None) -> list[Parsed]:
        """Each different file that may have been served under this name. Raises UnreadableError."""
        base = name.replace(".", "/")
        found = self.files.find((f"{base}.sls", f"{base}/init.sls"), saltenv)
        return list({(each := self.parsed(copy, name)).digest: each for copy in found}.values())

    def sls(self, name: str, saltenv: str | None) -> list[SlsFile]:
        """What each of those declares."""
        try:
            return list(map(self.library.file_of, self.copies(name, saltenv)))
        except UnreadableError as error:
            return [SlsFile(name, f"{name.replace('.', '/')}.sls", unreadable=str(error))]

    def tops(self, path: str) -> list[tuple[SlsFile, list[TopEntry]]]:
        """Each different top file at `path`, with its entries."""
        found = {(each := self.parsed(copy, _TOP)).digest: each for copy in self.files.find((path,), None)}
        return [index.unpack_file(each.packed) for each in found.values()]

    def parsed(self, copy: FileCopy, name: str) -> Parsed:
        key = _key(copy, name)
        if (parsed := self._if_fresh(key, copy)) is None:
            self._load_index()
            parsed = self._if_fresh(key, copy) or self._parse(key, copy, name)
        if self._as_of is not None:
            for each in (copy, *(each for copies in parsed.templates.values() for each in copies)):
                if self.files.changed_after(each, self._as_of):
                    raise UnreadableError(f"salt://{each.path} changed after the job started")
        return parsed

    def _if_fresh(self, key: str, copy: FileCopy) -> Parsed | None:
        parsed = self.library.parsed.get(key)
        if parsed is None or parsed.stamp != copy.stamp:
            return None
        for path, copies in parsed.templates.items():
            if self._templates(path, copy.saltenv) != copies:
                return None
        return parsed

    def _parse(self, key: str, copy: FileCopy, name: str) -> Parsed:
        library, text = self.library, self.files.read(copy)
        if max(len(library.parsed), len(library.by_digest)) >= _MAX_PARSED:
            library.parsed, library.by_digest = {}, {}
        digest = hashlib.sha256(repr((copy.path, name, text)).encode())
        templates: dict[str, list[FileCopy]] = {}

        def load(path: str) -> str | None:
            templates[path] = self._templates(path, copy.saltenv)
            texts = set(map(self.files.read, templates[path]))
            digest.update(repr(sorted(texts)).encode())
            if len(texts) > 1:
                raise UnreadableError(f"salt://{copy.path} uses salt://{path}, of which there are different copies")
            return texts.pop() if texts else None

        if twin := library.by_digest.get(digest.digest()):
            parsed = twin._replace(stamp=copy.stamp)
        else:
            file, top = parse(library.parser, copy.path, None if name == _TOP else name, text, load)
            try:
                parsed = index.entry(copy.stamp, templates, digest.digest(), file, top)
            except UnicodeError:
                raise UnreadableError(f"salt://{as_text(copy.path)} has a name that is not Unicode") from None
            if not templates:
                library.by_digest[parsed.digest] = parsed
        library.parsed[key] = parsed
        return parsed


def _key(copy: FileCopy, name: str) -> str:
    return f"{copy.saltenv}:{name}:{copy.location}"


def parse(
    parser: SlsParser, path: str, sls: str | None, text: str, load: template.LoadTemplate
) -> tuple[SlsFile, list[TopEntry]]:
    """What `text` declares as the SLS of that name, or without a name as a top file."""
    file, top = SlsFile(sls or "", path), [ANYTHING] * (sls is None)
    try:
        document = parser.document(path, file.sls, text, load)
        if sls is None:
            top, file.surely_renders = read_top(document), parser.surely_renders(text, document)
        else:
            file = read_sls(sls, path, document)
    except UnreadableError as error:
        file.unreadable, file.always_has_states = str(error), error.has_states
    except RecursionError:
        file.unreadable = f"salt://{path} is nested too deeply"
    except UnicodeError:
        file.unreadable = f"salt://{path} prints text that is not Unicode"
    file.renderers = tuple(parser.pipe(text))
    return file, top
