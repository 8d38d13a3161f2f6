"use strict";
// The address is the only state: the controls, the tables and the list are all drawn from it.
// Users' text enters the page as text nodes, or inside the drawings, where it is escaped already.

const PAGE_SIZE = 50;
const RECURRING = 15;
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const controls = Object.fromEntries(
  ["system", "kind", "label", "only", "text"].map((name) => [name, byId(name)]),
);
const systems = new Map(data.systems.map(({ name, errors }) => [name, errors]));
const counted = (number) => number.toLocaleString("en");
let view;

// A form in which "IL - 2" equals "IL-2": no space beside a sign, or in a script without spaces.
const SPACELESS = String.raw`[^\p{L}\p{N}\p{M}]|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const NEEDLESS_SPACE = new RegExp(` (?=${SPACELESS})|(?<=${SPACELESS}) `, "gu");
const plain = (text) =>
  text.normalize("NFKC").replace(/\p{Cf}/gu, "").replace(/\s+/g, " ").trim()
    .replace(/\p{Pd}/gu, "-").replace(NEEDLESS_SPACE, "");
const folded = (text) => plain(text).toLowerCase();

const entityOf = (error) => (error.gold.label ? error.gold : error.predicted);
const stringOf = (error) => (error.string ??= folded(entityOf(error).text));
const wordsOf = (error) => (error.words ??= folded(error.gold.text ?? "") + "\n" + folded(error.predicted.text ?? ""));
const contextOf = (error) => (error.folded ??= `${folded(error.place)}\n${folded(error.context)}`);
// Where only one system is right, a label is that of the gold, if the gold has an entity.
const labelsOf = (error, only) =>
  new Set([error.gold.label, only && error.gold.label ? undefined : error.predicted.label].filter(Boolean));
const otherThan = (name) => [...systems.keys()].find((each) => each !== name);

function chosen({ system, kind, label, only, text, string }) {
  const wanted = folded(text ?? "");
  const errors = systems.get(system).filter(
    (error) =>
      (!kind || error.kind === kind) &&
      (!label || labelsOf(error, only).has(label)) &&
      (!only || error.only === only) &&
      (!string || stringOf(error) === string) &&
      (!wanted || wordsOf(error).includes(wanted) || contextOf(error).includes(wanted)),
  );
  // Errors on the words themselves come before those that are only near them.
  const onWords = (error) => wordsOf(error).includes(wanted);
  return wanted ? errors.sort((one, other) => onWords(other) - onWords(one)) : errors;
}

function address(filters) {
  const kept = Object.entries(filters).filter(([name, value]) => value && !(name === "page" && value === 1));
  return `#${new URLSearchParams(kept.sort())}`;
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const drawn = (tag, className, html) => Object.assign(element(tag, className), { innerHTML: html });

function countLink(count, filters) {
  if (!count) return element("span", "faint", "0");
  const link = Object.assign(element("a", "", counted(count)), { href: address(filters) });
  if (link.hash === address({ ...view, page: 1 })) link.ariaCurrent = "true";
  return link;
}

function drawTable(id, header, rows, textColumns = 1) {
  const row = (tag) => (cells) =>
    element("tr", "", ...cells.map((cell, index) => element(tag, index < textColumns && "name", cell)));
  byId(id).querySelector("table").replaceChildren(row("th")(header), ...rows.map(row("td")));
  byId(id).hidden = !rows.length;
}

// A row for all labels and one for each, with a column for each of the given filters.
function drawByLabel(id, columns) {
  const counts = columns.map(([, filters]) => {
    const errors = chosen(filters);
    const tally = new Map([["", errors.length]]);
    for (const error of errors) {
      for (const label of labelsOf(error, filters.only)) tally.set(label, (tally.get(label) ?? 0) + 1);
    }
    return tally;
  });
  const labels = ["", ...data.labels].filter((label) => counts.some((tally) => tally.has(label)));
  const rows = labels.map((label) => [
    label || element("b", "", "all labels"),
    ...columns.map(([, filters], index) => countLink(counts[index].get(label), { ...filters, label })),
  ]);
  drawTable(id, ["label", ...columns.map(([name]) => name)], rows);
}

const longestFirst = (groups) => [...groups].sort((one, other) => other[1].length - one[1].length);

function drawRecurring() {
  const filters = { ...view, string: "", page: 1 };
  const rows = longestFirst(Map.groupBy(chosen(filters), stringOf))
    .filter(([string, errors]) => string && errors.length > 1)
    .slice(0, RECURRING)
    .map(([string, errors]) => {
      const [[, [usual]]] = longestFirst(Map.groupBy(errors, (each) => each.kind + entityOf(each).label));
      const mostly = element("span", "", `${data.kinds[usual.kind]}, `, element("bdi", "", entityOf(usual).label));
      return [entityOf(usual).text, mostly, countLink(errors.length, { ...filters, string })];
    });
  drawTable("recurring", ["string", "most often", "errors"], rows, 2);
}

function drawSide(error, role) {
  const { html, detail, others } = error[role];
  const text = html ? drawn("div", "nn-text", html) : element("div", "nn-text faint", error.context);
  const notes = element("div", "notes faint", detail ?? "no counterpart");
  if (others.length) notes.append(" · also here:", ...others.flatMap((each) => [" ", drawn("bdi", "", each)]));
  return element("div", `side ${role}`, element("div", "faint", role), text, notes);
}

function drawError(error) {
  const heading = element("div", "", element("b", "", data.kinds[error.kind]), " ");
  heading.append(element("bdi", "faint", error.place));
  if (error.only) heading.append(" · right only in ", element("bdi", "", error.only));
  return element("li", "", heading, drawSide(error, "gold"), drawSide(error, "predicted"));
}

function drawList() {
  const errors = chosen(view);
  const pages = Math.ceil(errors.length / PAGE_SIZE);
  view.page = Math.max(1, Math.min(view.page, pages));
  const first = (view.page - 1) * PAGE_SIZE;
  const shown = errors.slice(first, first + PAGE_SIZE);
  byId("errors").replaceChildren(...shown.map(drawError));
  byId("shown").textContent = shown.length
    ? `${counted(first + 1)}–${counted(first + shown.length)} of ${counted(errors.length)}`
    : "No errors";
  byId("previous").disabled = view.page === 1;
  byId("next").disabled = view.page >= pages;
  byId("more").hidden = view.page >= pages;
}

function draw() {
  const asked = new URLSearchParams(location.hash.slice(1));
  view = { string: folded(asked.get("string") ?? ""), page: parseInt(asked.get("page")) || 1 };
  for (const [name, control] of Object.entries(controls)) {
    const value = asked.get(name) ?? "";
    if (control.value !== value) control.value = value;
    // A link to another report may name a label or a system that this one lacks.
    if (control.selectedIndex === -1) control.selectedIndex = 0;
    view[name] = control.value;
  }
  const { system } = view;
  byId("string").hidden = !view.string;
  byId("string").replaceChildren("✕ ", element("bdi", "", view.string));
  byId("clear").href = address({ system });
  byId("clear").hidden = address({ ...view, page: 1 }) === address({ system });
  byId("whose").textContent = systems.size > 1 ? ` of ${system}` : "";
  drawList();
  drawByLabel("kinds", [
    ...Object.entries(data.kinds).map(([kind, name]) => [name, { system, kind }]),
    ["all", { system }],
  ]);
  if (systems.size > 1) {
    drawByLabel("alone", [...systems.keys()].map((only) => [only, { system: otherThan(only), only }]));
  }
  drawRecurring();
}

// Typing a word is one step back, not one for each letter.
function go(hash, { typing = false } = {}) {
  const again = hash === location.hash || (typing && history.state?.typing);
  history[again ? "replaceState" : "pushState"]({ typing }, "", hash);
  draw();
}

const showList = () => byId("list").scrollIntoView();

// The tables above the list change their height, which must not move the control in use.
function filter(changes, options) {
  const before = Math.max(0, byId("list").getBoundingClientRect().top);
  go(address({ ...view, page: 1, ...changes }), options);
  scrollBy(0, byId("list").getBoundingClientRect().top - before);
}

function turn(pages) {
  go(address({ ...view, page: view.page + pages }));
  showList();
}

const offer = (control, options) => control.append(...options.map(([value, name]) => new Option(name, value)));
const named = (names) => [...names].map((name) => [name, name]);
offer(controls.system, named(systems.keys()));
offer(controls.kind, [["", "all"], ...Object.entries(data.kinds)]);
offer(controls.label, [["", "all"], ...named(data.labels)]);
offer(controls.only, [["", "any"], ...named(systems.keys())]);
controls.system.parentElement.hidden = controls.only.parentElement.hidden = systems.size === 1;

for (const [name, control] of Object.entries(controls)) {
  control.addEventListener("input", () => {
    const changes = { [name]: control.value };
    // A system has no error on what it gets right.
    if (name === "only" && control.value === view.system) changes.system = otherThan(view.system);
    if (name === "system" && control.value === view.only) changes.only = "";
    filter(changes, { typing: name === "text" });
  });
}
byId("string").addEventListener("click", () => filter({ string: "" }));
byId("previous").addEventListener("click", () => turn(-1));
for (const id of ["next", "more"]) byId(id).addEventListener("click", () => turn(1));
byId("skip").addEventListener("click", (event) => {
  event.preventDefault();
  byId("browser").scrollIntoView();
});
byId("browser").addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.hash);
  byId("list").focus({ preventScroll: true });
  showList();
});
// An address that the page has not seen before was pasted or followed, and asks for its list.
function arrive() {
  draw();
  if (!history.state && location.hash.includes("=")) showList();
  history.replaceState(history.state ?? {}, "");
}

addEventListener("popstate", arrive);
addEventListener("pageshow", draw);
arrive();
