"""The HTML report in Chromium."""

import os
import statistics

import pytest
from playwright.sync_api import expect, sync_playwright

from lab import find_program
from saltext.reconcile.commands.fleet.fleet import FleetQuestion, fleet
from saltext.reconcile.model.status import STATUSES
from saltext.reconcile.views import fleet_html
from saltext.reconcile.views.html import SYMBOLS
from tests.unit.fleets import troubled_site
from tests.unit.recorded_jobs import FORBIDDEN, REASON, Records, applied, hostile_job, ran

pytestmark = [pytest.mark.once, pytest.mark.needs("chromium")]
expect.set_options(timeout=60_000)
BROKEN = ran(100, "Reading package lists", "E: Unable to locate package libpq5")
# Milliseconds on the page's clock, once the next frame has been drawn.
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
LOWEST_CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const pixel = (colour) => {
    pen.clearRect(0, 0, 1, 1);
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    return [...pen.getImageData(0, 0, 1, 1).data];
  };
  const light = (rgb) => [0.2126, 0.7152, 0.0722].reduce((sum, share, i) =>
    sum + share * (rgb[i] <= 10 ? rgb[i] / 3294.6 : ((rgb[i] / 255 + 0.055) / 1.055) ** 2.4), 0.05);
  const behind = (node) => {
    const own = pixel(getComputedStyle(node).backgroundColor);
    return own[3] ? own : behind(node.parentElement);
  };
  const worded = [...document.querySelectorAll("body *")].filter((node) =>
    node.checkVisibility() && [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim()));
  return [light(behind(document.body)), Math.min(...worded.map((node) => {
    const [a, b] = [light(pixel(getComputedStyle(node).color)), light(behind(node))];
    return Math.max(a, b) / Math.min(a, b);
  }))];
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_program("chromium"), chromium_sandbox=os.geteuid() != 0)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report from a file. It must ask for nothing else, and raise and log nothing."""
    contexts, requests, complaints = [], set(), []
    path = tmp_path / "report.html"

    def open_report(text, **how):
        path.write_text(text)
        contexts.append(browser.new_context(offline=True, **how))
        page = contexts[-1].new_page()
        page.on("request", lambda request: requests.add(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.goto(path.as_uri())
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert requests == {path.as_uri()}
    assert not complaints


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path)


@pytest.fixture
def deploy(records):
    app = {"web1": applied(install=ran()), "web2": applied(install=BROKEN, restart=None), "web3": "offline"}
    steps = {"report": ("cmd.run_all", "report", {"db1": ran(3, "no rows"), "web1": ran()})}
    return records.report(records.orchestration({**steps, "app": ("state.sls", "app", app)}), "html")


def grid(page):
    """Each row on show, top to bottom, as its name and the word in each cell."""
    return page.eval_on_selector_all(
        "tbody tr", "rows => rows.map(row => [...row.cells].map(c => (c.querySelector('span') ?? c).textContent))"
    )


def names(page):
    return [row[0] for row in grid(page)]


def switch(page, view):
    page.locator(".switch label", has_text=view).click()


def test_the_filter(show, deploy):
    page = show(deploy)
    assert names(page) == ["web2", "web3", "db1", "web1"]
    for words, left in (("WEB", ["web2", "web3", "web1"]), ("web libpq5", ["web2"]), ("empty-report", ["db1"])):
        page.fill("#filter", words)
        assert names(page) == left
    page.fill("#filter", "(.*")
    expect(page.locator("#shown")).to_have_text("0 rows, filtered from 4")
    page.click("#clear")
    page.locator("#chips button", has_text="offline").click()
    assert names(page) == ["web3"]
    page.locator("#rewrites").get_by_text("Show in grid").click()
    assert names(page) == ["db1"]


def test_the_switch(show, deploy):
    page = show(deploy)
    reconciled = [["web2", "", "failed"], ["web3", "", "offline"], ["db1", "warning", ""], ["web1", "ok", "changed"]]
    assert grid(page) == reconciled
    expect(page.locator("#rewrites")).to_contain_text(REASON)
    expect(page.locator("#raw-failures")).to_be_hidden()

    switch(page, "Raw")
    raw = [["db1", "failed", ""], ["web2", "", "failed"], ["web3", "", "no return"], ["web1", "passed", "passed"]]
    assert grid(page) == raw
    expect(page.locator("#rewrites")).to_be_hidden()
    assert "failed (retcode 3)" in page.inner_text("#raw-failures")
    assert "2 failed" in page.inner_text(".verdict:visible")
    assert "warning" not in page.inner_text("#timeline")

    page.keyboard.press("ArrowLeft")
    assert grid(page) == reconciled


def test_a_cell_opens_its_reason_and_output(show, deploy):
    page = show(deploy)
    page.get_by_label("db1, report: warning").click()
    for text in ("failed (retcode 3)", "empty-report", REASON, "no rows"):
        expect(page.locator("#detail")).to_contain_text(text)
    page.keyboard.press("Escape")
    page.get_by_label("web2, app: failed").click()
    expect(page.locator("#detail pre")).to_contain_text("Reading package lists")


def test_a_state_run_has_a_column_for_each_state(show, records):
    returns = {"a": applied(report=ran(3), install=ran(), restart=ran()), "b": applied(install=BROKEN, restart=None)}
    page = show(records.report(records.job("state.sls", "app", returns), "html"))
    assert page.locator("thead span").all_inner_texts() == ["Minion", "state.sls", "report", "install", "restart"]
    assert grid(page) == [["b", "failed", "", "failed", "skipped"], ["a", "warning", "warning", "changed", "changed"]]


def test_the_verdict_and_the_switch_need_no_script(show, records):
    text = records.report(records.job("cmd.run_all", "report", {"db1": ran(3)}), "html")
    page = show(text, java_script_enabled=False)
    expect(page.locator("h1:visible strong")).to_have_text("warning")
    switch(page, "Raw")
    expect(page.locator("h1:visible strong")).to_have_text("failed")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_reads_in_light_and_dark_and_on_a_phone(show, deploy, scheme):
    page = show(deploy, color_scheme=scheme, viewport={"width": 390, "height": 800})
    background, contrast = page.evaluate(LOWEST_CONTRAST)
    assert (background > 0.5) == (scheme == "light")
    assert contrast >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert len({SYMBOLS[status] for status in STATUSES}) == len(STATUSES)


def test_hostile_text_stays_text(show, records):
    text = records.report(hostile_job(records), "html")
    assert len(text) < 100_000
    page = show(text)
    page.fill("#filter", "onerror")
    page.locator("td button").first.click()
    assert page.locator("img, a").count() == 0
    assert page.locator("script").count() == 2
    for place in ("h1:visible", "#cause", "tbody", "#detail"):
        assert "</script><img" in page.inner_text(place)
    assert not FORBIDDEN & set(page.inner_text("body"))


def test_a_long_table_has_pages(show, records):
    fleet = [f"web{number:03}" for number in range(120)]
    steps = {"report": ("cmd.run_all", "report", dict.fromkeys(fleet, ran()) | {"web077": ran(1)})}
    page = show(records.report(records.orchestration(steps), "html"))
    expect(page.locator("#shown")).to_have_text("1 to 50 of 120 rows")
    assert names(page) == ["web077", *fleet[:49]]
    page.click("#next")
    assert names(page)[0] == "web049"


@pytest.mark.slow
def test_ten_thousand_minions(show, records):
    """With -s, this prints the figures that docs/reports.md quotes."""
    fleet = [f"web{number:05}.example.org" for number in range(10_000)]
    app = dict.fromkeys(fleet, applied(install=ran()))
    for minion in fleet[::20]:
        app[minion] = applied(install=ran(100, f"{minion}: reading lists\n" * 20, f"{minion}: no libpq5"), restart=None)
    app |= {fleet[7777]: applied(install=ran(1, stderr="No space left on device")), fleet[5]: "offline"}
    steps = {
        "drain": ("cmd.run_all", "drain", dict.fromkeys(fleet, ran())),
        "report": ("cmd.run_all", "report", dict.fromkeys(fleet, ran(3, "no rows"))),
        "app": ("state.sls", "app", app),
    }
    text = records.report(records.orchestration(steps), "html")
    opened = []
    for _ in range(3):
        page = show(text)
        opened.append(page.evaluate(PAINTED))
    expect(page.locator("#cause .who")).to_contain_text("500 minions")
    expect(page.locator("#failures .card", has_text="No space left")).to_contain_text("unlike the rest")
    expect(page.locator("#shown")).to_have_text("1 to 50 of 10,000 rows")
    page.click("#next")
    assert names(page)[0] == fleet[1000]

    def timed(script):
        return page.evaluate(f"async () => {{ const t = performance.now(); {script}; return await {PAINTED} - t }}")

    switched = timed("document.getElementById('raw').click()")
    expect(page.locator("#chips")).to_contain_text("failed 10,000")
    filtered = timed("const box = document.getElementById('filter'); box.value = 'no space'; box.oninput()")
    assert names(page) == [fleet[7777]]
    print(
        f"\n{len(text):,} bytes. Open: {statistics.median(opened):.0f} ms. "
        f"Switch: {switched:.0f} ms. Filter: {filtered:.0f} ms. Load average: {os.getloadavg()[0]:.1f}."
    )


def test_the_fleet_s_page_is_searched_and_can_be_read_in_light_and_dark(show, tmp_path):
    with troubled_site(tmp_path) as site:
        page = show(fleet_html.render(fleet(site.config, FleetQuestion(), details=True)))
    assert page.title().startswith("Fleet failing: 141 of 300")
    assert (page.locator("#trend .slot").count(), page.inner_text("#shown")) == (30, "1 to 50 of 300")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(LOWEST_CONTRAST)[1] >= 4.5
    page.get_by_role("button", name="100 hosts").click()
    assert page.inner_text("#shown") == "1 to 50 of 100"
    page.fill("#filter", "onerror")
    assert (page.inner_text("#shown"), page.locator("img").count()) == ("1 to 1 of 1", 0)
    page.fill("#filter", "web00")
    page.get_by_role("button", name="30 stale").click()
    assert (page.inner_text("#shown"), page.locator("tbody .runs i").count()) == ("1 to 10 of 10", 10)


def test_a_live_fleet_page_loads_itself_again_and_says_when_it_is_old(show, tmp_path):
    with troubled_site(tmp_path) as site:
        text, now = fleet_html.render(fleet(site.config, FleetQuestion(), details=True), live=True), site.now
    page = show("")
    page.clock.install(time=now)
    (tmp_path / "report.html").write_text(text)
    page.reload()
    expect(page.locator("#outdated")).to_be_hidden()
    (tmp_path / "report.html").write_text(text.replace("Salt fleet", "A newer page"))
    page.clock.fast_forward("06:00")
    expect(page.locator(".brand")).to_have_text("A newer page")
    expect(page.locator("#outdated")).to_be_visible()
