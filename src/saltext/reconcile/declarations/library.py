"""Parses each SLS file once, and again when it or a template that it uses has changed."""

import functools
import hashlib
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from saltext.reconcile.declarations import template
from saltext.reconcile.declarations.outline import UnreadableError
from saltext.reconcile.declarations.renderers import Reader, Syntax
from saltext.reconcile.declarations.sls_file import SlsFile, read_sls
from saltext.reconcile.declarations.top_file import ANYTHING, TopEntry, read_top

_MAX_CACHED = 20_000


class Copy(NamedTuple):
    """A file that the fileserver may have given to a minion."""

    path: str
    saltenv: str
    # Where it is on this host.
    location: str
    # Differs whenever the content does.
    stamp: Hashable


class Fileserver(Protocol):
    """The files as they are for one return. Each method may raise UnreadableError."""

    def find(self, paths: Sequence[str], saltenv: str | None) -> list[Copy]:
        """Every copy that may have been served for the first of `paths` that exists. None is any saltenv."""

    def read(self, copy: Copy) -> str: ...

    def changed_at(self, copy: Copy) -> float: ...

    def sls_paths(self, folder: str, saltenv: str | None) -> Iterable[str]:
        """The paths of all SLS files under `folder`."""


class Dates(NamedTuple):
    """When a minion fetched the files of a run. Where a date is None, they are taken as they are now."""

    # A file that changed after this moment may not be the one that ran.
    started: float | None = None
    # It had them all by this moment.
    rendered: float | None = None


class Look(NamedTuple):
    """When some files were looked at, and when the newest of them had changed."""

    at: float
    newest: float


class _Parsed(NamedTuple):
    copy: Copy
    # The templates that it includes or takes macros from, by path.
    templates: dict[str, list[Copy]]
    # Of its text and theirs.
    digest: bytes
    file: SlsFile
    top: list[TopEntry]


@dataclass(eq=False)
class Library:
    """Lives as long as its process."""

    open_fileserver: Callable[[], Fileserver]
    syntax: Syntax = field(default_factory=Syntax)
    top_file: str = "top.sls"
    # Whether `master_tops` may give a minion any SLS.
    other_tops: bool = False
    parsed: dict[tuple[str, str | None], _Parsed] = field(default_factory=dict)
    # The branches of a repository hold mostly the same files.
    by_digest: dict[tuple[bytes, str, str | None], _Parsed] = field(default_factory=dict)
    # The entries of the top files at each path, as they were last seen.
    tops: dict[str, tuple[list[list[TopEntry]], Look]] = field(default_factory=dict)
    # When each set of SLS names was last seen to drop no states.
    found_whole: dict[Hashable, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.reader = Reader(self.syntax)


class Reading:
    """The library as one return sees it. A file that changed after its job started is unreadable."""

    def __init__(self, library: Library, dates: Dates, cpu_seconds: float) -> None:
        self.library, self._dates = library, dates
        self._opened, self._deadline = time.time(), time.thread_time() + cpu_seconds
        self._newest = 0.0
        self.ran_out = False

    @functools.cached_property
    def fileserver(self) -> Fileserver:
        return self.library.open_fileserver()

    def look(self) -> Look | None:
        """What has been read so far. None if that is of no use to other returns."""
        return None if self.ran_out or self._is_too_new(self._newest) else Look(self._opened, self._newest)

    def can_rely_on(self, look: Look) -> bool:
        """Files that were unchanged from before the job until after the minion had them are the ones that ran."""
        started, rendered = self._dates
        if started is None or rendered is None:
            return False
        return look.newest <= started and max(started, rendered) <= look.at <= self._opened

    def _is_too_new(self, changed: float) -> bool:
        return self._dates.started is not None and changed > self._dates.started

    def sls(self, name: str, saltenv: str | None) -> list[SlsFile]:
        """Each different file that may have been served under this name."""
        base = name.replace(".", "/")
        try:
            copies = self.fileserver.find((f"{base}.sls", f"{base}/init.sls"), saltenv)
            return list({(each := self._parsed(copy, name)).digest: each.file for copy in copies}.values())
        except UnreadableError as error:
            return [SlsFile(name, f"{base}.sls", unreadable=str(error))]

    def tops(self, path: str) -> list[list[TopEntry]]:
        """The entries of each different top file at `path`."""
        if (known := self.library.tops.get(path)) and self.can_rely_on(known[1]):
            return known[0]
        copies = self.fileserver.find((path,), None)
        tops = list({(each := self._parsed(copy, None)).digest: each.top for copy in copies}.values())
        if (look := self.look()) and (tops or path == self.library.top_file):
            self.library.tops[path] = tops, look
        return tops

    def _parsed(self, copy: Copy, sls: str | None) -> _Parsed:
        if time.thread_time() > self._deadline:
            self.ran_out = True
            raise UnreadableError(f"the time for reading this run's files ran out before salt://{copy.path}")
        cache = self.library.parsed
        parsed = cache.get((copy.location, sls))
        if parsed is None or parsed.copy != copy or not self._has_same_templates(parsed):
            if len(cache) >= _MAX_CACHED or len(self.library.by_digest) >= _MAX_CACHED:
                cache.clear()
                self.library.by_digest.clear()
            parsed = cache[copy.location, sls] = self._parse(copy, sls)
        for each in (copy, *(each for copies in parsed.templates.values() for each in copies)):
            changed = self.fileserver.changed_at(each)
            self._newest = max(self._newest, changed)
            if self._is_too_new(changed):
                raise UnreadableError(f"salt://{each.path} changed after the job started")
        return parsed

    def _has_same_templates(self, parsed: _Parsed) -> bool:
        saltenv = parsed.copy.saltenv
        return all(self.fileserver.find((path,), saltenv) == copies for path, copies in parsed.templates.items())

    def _parse(self, copy: Copy, sls: str | None) -> _Parsed:
        text = self.fileserver.read(copy)
        digest = hashlib.sha256(text.encode())
        if twin := self.library.by_digest.get((digest.digest(), copy.path, sls)):
            return twin._replace(copy=copy)
        templates: dict[str, list[Copy]] = {}

        def load(path: str) -> str | None:
            templates[path] = self.fileserver.find((path,), copy.saltenv)
            texts = set(map(self.fileserver.read, templates[path]))
            digest.update(repr(sorted(texts)).encode())
            if len(texts) > 1:
                raise UnreadableError(f"salt://{copy.path} uses salt://{path}, of which there are different copies")
            return texts.pop() if texts else None

        file, top = parse(self.library.reader, copy.path, sls, text, load)
        parsed = _Parsed(copy, templates, digest.digest(), file, top)
        if not templates:
            self.library.by_digest[parsed.digest, copy.path, sls] = parsed
        return parsed


def parse(
    reader: Reader, path: str, sls: str | None, text: str, load: template.LoadTemplate
) -> tuple[SlsFile, list[TopEntry]]:
    """What `text` declares as the SLS of that name, or without a name as a top file."""
    file, top = SlsFile(sls or "", path), [ANYTHING]
    try:
        document = reader.document(path, file.sls, text, load)
        if sls is None:
            top = read_top(document)
        else:
            file = read_sls(sls, path, document)
    except UnreadableError as error:
        file.unreadable = str(error)
    except RecursionError:
        file.unreadable = f"salt://{path} is nested too deeply"
    file.renderers = tuple(reader.pipe(text))
    return file, top
