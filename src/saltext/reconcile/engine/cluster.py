"""Keeps the ledgers of a master cluster alike when they share no database.

Salt repeats each event on every peer. So each engine sends the records of its own journal as events, and
stores those of the others as they are: a return is judged only by the peer that took it. A peer that
finds it has missed a message asks the sender for its recent jobs.
"""

import base64
import contextlib
import hmac
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import salt.utils.event

from saltext.reconcile import files
from saltext.reconcile.ledger.database import LedgerError
from saltext.reconcile.ledger.records import Done, ProbeAnswer, Record, encode, jid_of
from saltext.reconcile.ledger.sqlite import SqliteLedger, readable
from saltext.reconcile.master import other_masters
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.storage import upkeep
from saltext.reconcile.storage.recorder import Recorder

TAG = "reconcile/peers"
_LISTEN_SECONDS = 0.2
_HEARTBEAT_SECONDS = 10
_MESSAGE_BYTES = 256 << 10
# A peer is sent the jobs that started up to this long before it last heard, since they may have run on.
_OVERLAP_SECONDS = 3600
_CATCH_UP_SECONDS = 86_400


class Message(NamedTuple):
    sender: str
    revision: str
    # When this message and the one before it were sent, by the sender's clock.
    sent: float
    previous: float
    # The peers that the sender has missed messages of, each with the `sent` up to which it has them all.
    missing: dict[str, float]
    # The peers whose gaps are filled once they have this message.
    filled: list[str]
    entries: list[bytes]
    # `reconcile.upgrade` has been run in this cluster. Release 0.1.0 neither sends nor reads this.
    upgrade: bool = False


def sign(message: Message, key: bytes) -> dict[str, str]:
    """The data of an event. It is text, for event returners, and signed, since a minion can fire any event."""
    body = base64.b64encode(zlib.compress(pack(message), 1))
    return {"body": body.decode(), "signature": hmac.new(key, TAG.encode() + body, "sha256").hexdigest()}


def verify(data: dict[str, Any], key: bytes) -> Message | None:
    """The message in an event, or None if no peer has signed it."""
    body, signature = (str(data.get(name)).encode("ascii", "replace") for name in ("body", "signature"))
    if not hmac.compare_digest(signature, hmac.new(key, TAG.encode() + body, "sha256").hexdigest().encode()):
        return None
    return Message(*unpack(zlib.decompress(base64.b64decode(body)))[: len(Message._fields)])


class ClusterSync:
    def __init__(self, config: MasterConfig) -> None:
        self._recorder = Recorder.of(config)
        self._policies = policy_store(config)
        self._config = config
        self._bus: Any = None
        self._ledger: SqliteLedger | None = None
        self._offsets: dict[str, int] = {}
        # No message has this time, so the peers see a gap, and ask for what this engine's last run did not send.
        self._sent = time.time()
        self._next_heartbeat = 0.0
        self._masters: dict[str, other_masters.OtherMaster] = {}
        # For each peer: its last message here, and the last up to which none is missing.
        self._last: dict[str, float] = {}
        self._complete: dict[str, float] = {}
        with contextlib.suppress(OSError, ValueError, TypeError):
            self._complete = dict(unpack((config.folder / "peers").read_bytes()))
        # For each peer that has asked: the jobs that are still to be sent, and when the last of them was.
        self._to_resend: dict[str, list[str]] = {}
        self._filled_at: dict[str, float] = {}

    def tick(self) -> None:
        opts = self._config.opts
        try:
            # A record such as a large job's list of targets cannot be split, and must not be trimmed.
            self._bus = self._bus or salt.utils.event.get_master_event(
                {**opts, "max_event_size": 1 << 30}, opts["sock_dir"], listen=True
            )
            messages = self._listen()
            # The key is read each time, since a peer that joins a cluster is given another key.
            key = (Path(opts["cluster_pki_dir"]) / "cluster.pem").read_bytes()
            self._send(self._journal(), key)
            # The ledger writer reports a faulty ledger. What is missed meanwhile is asked for afterwards.
            with contextlib.suppress(LedgerError):
                if ledger := self._open_ledger():
                    for data in messages:
                        if (message := verify(data, key)) and message.sender != self._config.name:
                            self._take(message, ledger)
                    self._fill_gaps(ledger, key)
            self._heartbeat(key)
        except Exception:
            bus, self._bus = self._bus, None
            if bus is not None:
                bus.destroy()
            time.sleep(1)
            raise

    def _open_ledger(self) -> SqliteLedger | None:
        if self._ledger is not None and not self._ledger.is_current():
            self._ledger.close()
            self._ledger, self._last, self._complete = None, {}, {}
        self._ledger = self._ledger or SqliteLedger.existing(self._config.ledger_path, ships=False)
        return self._ledger

    def _listen(self) -> list[dict[str, Any]]:
        found, deadline = [], time.monotonic() + _LISTEN_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            event = self._bus.get_event(wait=left, full=True, auto_reconnect=True)
            if event and event["tag"] == TAG and "__peer_id" in event["data"]:
                found.append(event["data"])
        return found

    def _journal(self) -> Iterator[bytes]:
        journal = self._recorder.journal
        self._offsets = {name: self._offsets.get(name, 0) for name in journal.sizes()}
        for segment, offset, entry in journal.read(dict(self._offsets)):
            self._offsets[segment] = offset
            yield entry

    def _send(self, entries: Iterable[bytes], key: bytes) -> None:
        batch, size = [], 0
        for entry in entries:
            batch.append(entry)
            size += len(entry)
            if size >= _MESSAGE_BYTES:
                self._fire(key, batch)
                batch, size = [], 0
        if batch:
            self._fire(key, batch)

    def _fire(self, key: bytes, entries: list[bytes], filled: Iterable[str] = ()) -> None:
        config, previous = self._config, self._sent
        self._sent = max(time.time(), previous + 1e-3)
        missing = {
            name: self._complete.get(name, 0) for name, last in self._last.items() if self._complete.get(name) != last
        }
        message = Message(
            config.name,
            self._policies.revision(MASTER),
            self._sent,
            previous,
            missing,
            list(filled),
            entries,
            upkeep.is_upgrade_allowed(config),
        )
        if not self._bus.fire_event(sign(message, key), TAG):
            raise ConnectionError("the master's event bus does not answer")

    def _take(self, message: Message, ledger: SqliteLedger) -> None:
        sender, name = message.sender, self._config.name
        if message.upgrade:
            upkeep.allow_upgrade(self._config)
        if message.entries:
            with ledger.transaction():
                records = [record for record in readable(message.entries) if _is_wanted(record, ledger)]
                ledger.apply(records)
                ledger.reopen({jid_of(record) for record in records if not isinstance(record, (Done, ProbeAnswer))})
        was_complete = self._complete.get(sender) == self._last.get(sender)
        if message.previous == self._complete.get(sender) or name in message.filled:
            self._complete[sender] = message.sent
        elif was_complete or sender not in self._last:
            self._next_heartbeat = 0
        self._last[sender] = message.sent
        if sender not in self._masters or self._masters[sender].revision != message.revision:
            self._next_heartbeat = 0
        self._masters[sender] = other_masters.OtherMaster(message.revision, time.time())

        # It goes on asking until the answer reaches it.
        answered = time.monotonic() < self._filled_at.get(sender, -_HEARTBEAT_SECONDS) + _HEARTBEAT_SECONDS
        if name in message.missing and sender not in self._to_resend and not answered:
            since = max(message.missing[name] - _OVERLAP_SECONDS, time.time() - _CATCH_UP_SECONDS)
            jobs = ledger.run("SELECT jid FROM reconcile_jobs WHERE started >= ? ORDER BY started", [since])
            self._to_resend[sender] = [jid for (jid,) in jobs]
            self._offsets = {}  # Some of what it missed may not have left the journal yet.

    def _fill_gaps(self, ledger: SqliteLedger, key: bytes) -> None:
        """Resend jobs, newest first and a few at a time, so that new records do not wait."""
        deadline = time.monotonic() + _LISTEN_SECONDS

        def entries(jids: list[str]) -> Iterator[bytes]:
            while jids and time.monotonic() < deadline:
                yield from map(encode, list(ledger.export(jids[-1])))
                jids.pop()

        for peer, jids in list(self._to_resend.items()):
            self._send(entries(jids), key)
            if not jids:
                self._fire(key, [], filled=[peer])
                del self._to_resend[peer]
                self._filled_at[peer] = time.monotonic()

    def _heartbeat(self, key: bytes) -> None:
        config, now = self._config, time.time()
        own = other_masters.OtherMaster(self._policies.revision(MASTER), now)
        if time.monotonic() < self._next_heartbeat and self._masters.get(config.name, own).revision == own.revision:
            return
        self._next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
        self._fire(key, [])
        self._masters = {
            name: each for name, each in self._masters.items() if each.seen > now - other_masters.GONE_SECONDS
        }
        self._masters[config.name] = own
        other_masters.save(config, self._masters, in_step=True)
        with contextlib.suppress(OSError):
            files.replace(config.folder / "peers", pack(self._complete))


def _is_wanted(record: Record, ledger: SqliteLedger) -> bool:
    """A peer's word that a job has settled must not keep the job's own master from announcing it."""
    if not isinstance(record, Done):
        return True
    return not ledger.run("SELECT 1 FROM reconcile_jobs WHERE jid = ?", [record.jid])
