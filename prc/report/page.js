"use strict";
// Draws the run's data. Text only ever becomes a text node: the page's policy forbids innerHTML.
const PAGE = 100;
const MARKS = { pass: "✓", fail: "✕", inconclusive: "?" };
const STATUSES = ["verified", "accepted", "uncertain", "rejected", "manual", "unfixed", "deferred", "skipped", "suppressed", "not_selected"];
const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const chosen = new Set();
const number = (count) => count.toLocaleString("en");
const words = (name) => name.replaceAll("_", " ");

function make(selector, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

const badge = (status) => make(`span.badge.${status}`, words(status));
const verdictsOf = (fix) => (["verified", "accepted"].includes(fix.status) ? data.attempts[fix.attempt] : [fix.verdict]).filter(Boolean);

function cell(gate, verdicts) {
  const verdict = verdicts.find((one) => one.gate === gate);
  const element = verdict ? make(`span.${verdict.outcome}`, MARKS[verdict.outcome]) : make("span.none", "·");
  element.role = "img";
  element.title = verdict ? `${gate}: ${verdict.outcome}: ${verdict.reason}` : `${gate}: no verdict on this fix`;
  return element;
}

function fixDetails(fix) {
  const entry = (term, value) => make("div", term, make("dd", value));
  const verdicts = verdictsOf(fix).map((one) => entry(make(`dt.${one.outcome}`, one.gate), one.reason));
  return make(
    "div.body",
    fix.diff.length && make("pre.diff", make("code", ...fix.diff.map(([kind, text]) => make(`span.${kind}`, text)))),
    make(
      "dl.gates",
      ...verdicts,
      fix.rerun && entry(make("dt", "rerun"), make("code", fix.rerun)),
      fix.example && entry(make("dt", "test"), make("code", fix.example)),
      entry(make("dt", "files"), make("span.path", fix.paths.join(", "))),
      entry(make("dt", "author"), fix.authors),
    ),
  );
}

function fixRow(fix) {
  const verdicts = verdictsOf(fix);
  const row = make(
    "details.row",
    make(
      "summary",
      badge(fix.status),
      make("span.what", make("b", fix.title), " ", make("span.faint", fix.note), fix.input && make("p.path", fix.input)),
      make("span.cells", ...data.gates.map((gate) => cell(gate, verdicts))),
    ),
  );
  row.addEventListener("toggle", () => row.append(fixDetails(fix)), { once: true });
  row.open = fix === data.fixes[0] && fix.status === "rejected";
  return row;
}

function findingRow(finding) {
  return make(
    "div.row",
    badge(finding.status),
    make(
      "div.what",
      make("p", make("b", finding.rule), " ", make("span.path", finding.place), " ", finding.summary),
      finding.reason && make("p.faint", finding.reason),
    ),
    make("span.faint.about", finding.severity, " ", make("span.path", finding.id)),
  );
}

// Returns the function that filters a list. Rows are made a page at a time, however many there are.
function list(id, items, row, textOf) {
  const [rows, more, count] = [".rows", ".more", "small"].map((part) => $(`#${id} ${part}`));
  const texts = items.map((item) => textOf(item).join(" ").toLowerCase());
  let matching = [];
  function extend() {
    rows.append(...matching.slice(rows.childElementCount, rows.childElementCount + PAGE).map(row));
    more.hidden = rows.childElementCount === matching.length;
  }
  more.addEventListener("click", extend);
  $(`#${id}`).hidden = !items.length;
  return (matches) => {
    matching = items.filter((item, at) => matches(item, texts[at]));
    count.textContent = (matching.length < items.length ? `${number(matching.length)} of ` : "") + number(items.length);
    rows.replaceChildren();
    extend();
  };
}

const lists = [
  list("fixes", data.fixes, fixRow, (fix) => [fix.title, fix.note, fix.input, fix.paths.join(" ")]),
  list("findings", data.findings, findingRow, Object.values),
];

function filter() {
  const terms = $("#search").value.toLowerCase().split(/\s+/);
  const rule = $("#rule").value;
  const matches = (item, text) =>
    (!chosen.size || chosen.has(item.status)) && (!rule || item.rule === rule) && terms.every((term) => text.includes(term));
  lists.forEach((show) => show(matches));
}

function addStatus(status) {
  const part = make(`span.${status}`);
  part.style.flexGrow = data.counts[status];
  $("#bar").append(part);
  const button = make(`button.${status}`, make("b", number(data.counts[status])), " ", words(status));
  button.ariaPressed = false;
  button.addEventListener("click", () => {
    if (!chosen.delete(status)) chosen.add(status);
    button.ariaPressed = chosen.has(status);
    filter();
  });
  $("#statuses").append(button);
}

const everything = data.fixes.concat(data.findings);
STATUSES.filter((status) => data.counts[status]).forEach(addStatus);
for (const rule of [...new Set(everything.map((item) => item.rule))].sort()) $("#rule").add(new Option(rule, rule));
$("#fixes .head .cells").append(...data.gates.map((gate) => make("span", words(gate))));
$("#filters").hidden = !everything.length;
$("#filters").addEventListener("input", filter);
filter();
