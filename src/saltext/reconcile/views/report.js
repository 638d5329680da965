// Draws the grid, a page at a time. Text from the data only ever goes into textContent.
"use strict";

const PAGE = 50;
const MAX_WIDE_COLUMNS = 9;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const worstFirst = Object.keys(data.symbols);
const number = (value) => value.toLocaleString("en");

const results = data.results.map((result) => {
  if (!result) return null;
  const [said, rule, reason, output, audit] = result.slice(2).map((position) => data.texts[position]);
  const [status, raw] = result;
  const text = `${rule}\n${reason}\n${output}`.toLowerCase();
  return { status, raw: status === "skipped" ? status : raw, said, rule, reason, output, audit, text };
});
const rows = data.rows.map(([name, ...cells], position) => ({
  name,
  position,
  lower: name.toLowerCase(),
  cells: cells.map((cell) => results[cell]),
}));
const state = { status: null, group: null, page: 0, view: "status", sorted: [] };

function element(tag, text, className) {
  const made = document.createElement(tag);
  if (text) made.textContent = text;
  if (className) made.className = className;
  return made;
}

function badge(tag, word, text = word) {
  const made = element(tag, "", `badge is-${word.replace(" ", "-")}`);
  const sign = element("i", data.symbols[word]);
  sign.setAttribute("aria-hidden", "true");
  made.append(sign, element("span", text));
  return made;
}

const wordsOf = (row) => new Set(row.cells.filter(Boolean).map((result) => result[state.view]));

function changeView() {
  state.view = byId("raw").checked ? "raw" : "status";
  state.status = null;
  const counts = new Map();
  for (const row of rows) {
    row.words = wordsOf(row);
    row.rank = Math.min(...[...row.words].map((word) => worstFirst.indexOf(word)));
    for (const word of row.words) counts.set(word, (counts.get(word) || 0) + 1);
  }
  state.sorted = [...rows].sort((a, b) => a.rank - b.rank || a.position - b.position);
  const chips = worstFirst.filter((word) => counts.has(word)).map((word) => {
    const chip = badge("button", word, `${word} ${number(counts.get(word))}`);
    chip.dataset.word = word;
    chip.title = `Only the minions with a result that is ${word}`;
    chip.onclick = () => update({ status: state.status === word ? null : word });
    return chip;
  });
  byId("chips").replaceChildren(...chips);
  update({});
}

function matching() {
  const terms = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const has = (row, term) => row.lower.includes(term) || row.cells.some((result) => result?.text.includes(term));
  return state.sorted.filter(
    (row) =>
      (!state.status || row.words.has(state.status)) &&
      (!state.group || state.group.has(row.position)) &&
      terms.every((term) => has(row, term)),
  );
}

function drawRow(row) {
  const line = element("tr");
  const name = element("th", row.name);
  name.scope = "row";
  name.title = row.name;
  line.append(name);
  row.cells.forEach((result, column) => {
    const cell = line.appendChild(element("td"));
    if (!result) return;
    const word = result[state.view];
    const button = cell.appendChild(badge("button", word));
    if (result.rule && state.view === "status") button.append("*");
    button.title = word;
    button.setAttribute("aria-label", `${row.name}, ${data.columns[column].title}: ${word}`);
    button.onclick = () => showDetail(row, column);
  });
  return line;
}

function update(change) {
  Object.assign(state, { page: 0 }, change);
  const found = matching();
  const start = state.page * PAGE;
  const page = found.slice(start, start + PAGE);
  document.querySelector("tbody").replaceChildren(...page.map(drawRow));
  const range = found.length > PAGE ? `${number(start + 1)} to ${number(start + page.length)} of ` : "";
  const whole = found.length < rows.length ? `, filtered from ${number(rows.length)}` : "";
  byId("shown").textContent = `${range}${number(found.length)} ${found.length === 1 ? "row" : "rows"}${whole}`;
  byId("previous").hidden = byId("next").hidden = found.length <= PAGE;
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= found.length;
  byId("clear").hidden = !(state.status || state.group || byId("filter").value);
  for (const chip of byId("chips").children) chip.setAttribute("aria-pressed", chip.dataset.word === state.status);
}

function showDetail(row, column) {
  const result = row.cells[column];
  const facts = [
    ["Reconciled", badge("span", result.status)],
    ["Raw", badge("span", result.raw, result.said)],
    ["Rule", result.rule && element("code", result.rule)],
    ["Reason", result.reason],
    ["Audited", result.audit],
    ["Output", result.output && element("pre", result.output)],
  ];
  const list = document.querySelector("dl");
  list.replaceChildren();
  for (const [label, value] of facts.filter(([, value]) => value)) {
    list.append(element("dt", label));
    list.appendChild(element("dd")).append(value);
  }
  byId("detail-title").textContent = `${row.name}: ${data.columns[column].title}`;
  byId("detail").showModal();
}

function only(group) {
  byId("filter").value = "";
  update({ status: null, group });
}

function turnPage(by) {
  update({ page: state.page + by });
  byId("minions").scrollIntoView();
}

const head = document.querySelector("thead").appendChild(element("tr"));
for (const column of [{ title: "Minion" }, ...data.columns]) {
  const cell = head.appendChild(element("th"));
  cell.scope = "col";
  cell.title = column.title;
  cell.append(element("span", column.title), element("small", column.note));
}
document.querySelector("table").classList.toggle("dense", data.columns.length > MAX_WIDE_COLUMNS);
for (const button of document.querySelectorAll("button.show")) {
  button.hidden = false;
  button.onclick = () => {
    only(new Set(data.groups[button.dataset.group]));
    byId("minions").scrollIntoView();
  };
}
byId("raw").onchange = byId("reconciled").onchange = changeView;
byId("filter").oninput = () => update({});
byId("clear").onclick = () => only(null);
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("grid").hidden = false;
changeView();
