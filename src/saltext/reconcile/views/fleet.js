"use strict";
// The list is drawn a page at a time, so that its size does not slow the browser. All text goes in as text.
const PAGE = 50;
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const moment = (ago) => new Date((data.now - ago) * 60000).toISOString().slice(0, 16).replace("T", " ");
const hosts = data.rows.map(([name, status, ago, reason, flags, problems, jid, runs]) => ({
  name, ago, flags, jid, runs,
  status: data.statuses[status],
  reason: data.reasons[reason],
  text: [name, data.statuses[status], data.reasons[reason], flags, problems, jid].join(" ").toLowerCase(),
}));
const chosen = new Set();
let first = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

function badge(tag, status, text) {
  const symbol = element("i", "", data.symbols[status]);
  symbol.ariaHidden = "true";
  return element(tag, `badge is-${status}`, symbol, text);
}

function row(host) {
  const runs = element("td", "runs");
  for (let at = 0; at < host.runs.length; at += 2) {
    const status = data.statuses[host.runs[at + 1]];
    const title = `${moment(host.runs[at])} ${status}`;
    runs.append(Object.assign(element("i", `is-${status}`, data.symbols[status]), { title, role: "img", ariaLabel: title }));
  }
  const when = element("td", "when", host.ago === null ? "never" : moment(host.ago));
  when.title = host.jid && `Job ${host.jid}`;
  const flags = host.flags.split(" ").filter(Boolean).map((flag) => element("span", "odd is-warning", flag));
  const name = Object.assign(element("th", "", host.name), { scope: "row", title: host.name });
  const now = element("td", "", badge("span", host.status, host.status));
  return element("tr", "", name, now, when, runs, element("td", "why", ...flags, host.reason));
}

function draw(from) {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const fit = hosts.filter((host) => (!chosen.size || chosen.has(host.status)) && words.every((word) => host.text.includes(word)));
  const page = fit.slice(first = from, from + PAGE);
  document.querySelector("tbody").replaceChildren(...page.map(row));
  byId("shown").textContent = fit.length ? `${number(first + 1)} to ${number(first + page.length)} of ${number(fit.length)}` : "No host fits.";
  byId("back").disabled = !first;
  byId("forward").disabled = first + PAGE >= fit.length;
  for (const chip of byId("chips").children) chip.ariaPressed = String(chosen.has(chip.value));
}

for (const status of data.statuses) {
  const count = hosts.filter((host) => host.status === status).length;
  if (!count) continue;
  const chip = Object.assign(badge("button", status, `${number(count)} ${status}`), { value: status });
  chip.addEventListener("click", () => {
    if (!chosen.delete(status)) chosen.add(status);
    draw(0);
  });
  byId("chips").append(chip);
}
for (const button of document.querySelectorAll("[data-search]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    chosen.clear();
    byId("filter").value = button.dataset.search;
    draw(0);
    byId("hosts").scrollIntoView();
  });
}
byId("filter").addEventListener("input", () => draw(0));
byId("back").addEventListener("click", () => draw(first - PAGE));
byId("forward").addEventListener("click", () => draw(first + PAGE));
if (byId("outdated")) {
  // The engine rewrites this page. It is not loaded again under someone who is searching or paging through it.
  const check = () => byId("outdated").hidden = Date.now() / 60000 - data.now < 5;
  check();
  setInterval(() => {
    check();
    if (!(byId("filter").value || chosen.size || first || document.querySelector("details[open]"))) location.reload();
  }, 20000);
}
byId("list").hidden = false;
draw(0);
