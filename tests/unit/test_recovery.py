"""A verdict made from Salt's job cache is never greener than what the cache can prove."""

import calendar
import time

import pytest

from saltext.reconcile.ledger.records import JobInfo, RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.storage import recovery

pytestmark = pytest.mark.once


@pytest.mark.parametrize("ssh", [{"ssh": True}, {}])
@pytest.mark.parametrize(
    ("fun", "cached", "status"),
    [
        ("test.ping", {"return": True, "retcode": 0, "success": True}, "ok"),
        ("cmd.run", {"return": "no", "retcode": 1, "success": False}, "failed"),
        ("test.ping", {"return": {"return": True, "retcode": 0}}, "ok"),
        ("cmd.run", {"return": {"return": "no", "retcode": 1}}, "failed"),
        ("test.ping", {"return": {"stdout": "", "stderr": "Connection refused", "retcode": 255}}, "failed"),
        ("state.apply", {"return": ["No matching sls found for 'web' in env 'base'"]}, "failed"),
        ("cmd.run", {"return": "it may have worked"}, "warning"),
    ],
)
def test_what_the_job_cache_holds(tmp_path, ssh, fun, cached, status):
    config = MasterConfig.read({"cachedir": str(tmp_path)})
    row = recovery.unrecorded(RecordedJob("1", fun, info=JobInfo(True, **ssh)), "box", cached, config).row
    assert row.status == status
    assert row.reason.startswith(recovery.UNRECORDED)
    assert (recovery.NO_RETCODE in row.reason) == (status == "warning")


def test_a_jid_is_read_as_utc_in_any_time_zone(tmp_path, monkeypatch):
    job = RecordedJob("20270101000000000000")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-9")
        time.tzset()
        recovery.describe(job, {"fun": "test.ping", "tgt": "*"}, MasterConfig.read({"cachedir": str(tmp_path)}))
    time.tzset()
    assert job.started == calendar.timegm((2027, 1, 1, 0, 0, 0))
