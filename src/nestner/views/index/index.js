"use strict";
// Users' text only ever becomes a text node.

const data = JSON.parse(document.getElementById("data").textContent);
const [search, label, order, found, names, main] = "search label order found names entry"
  .split(" ").map((id) => document.getElementById(id));
const colours = new Map(data.colours);
const AT_A_TIME = 200;
const MOST_PARTNERS = 30;

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const byNumber = new Map();
for (const entry of data.entries) {
  entry.words = plain([entry.name, entry.id, ...entry.variants.map(([text]) => text)].join("\n"));
  byNumber.set(entry.number, Object.assign(entry, { places: [], partners: [] }));
}
for (const source of data.documents) {
  for (const [row, text, before, stretch, after, page, isNegated] of source[1]) {
    byNumber.get(row).places.push({ source, text, before, stretch, after, page, isNegated });
  }
}
for (const [one, other, count, , forward, backward] of data.pairs) {
  const related = [...forward, ...backward].map(([label, times]) => `; ${label}: ${times}`).join("");
  byNumber.get(one).partners.push([byNumber.get(other), count, related]);
  byNumber.get(other).partners.push([byNumber.get(one), count, related]);
}
const collator = new Intl.Collator(undefined, { numeric: true });
const orders = {
  count: data.entries,
  name: [...data.entries].sort((one, other) => collator.compare(one.name, other.name)),
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const isolated = (text) => element("bdi", {}, text);
const address = (entry) => `#${entry.number}`;

function labelOf(entry) {
  const made = element("bdi", { className: "label" }, entry.label);
  made.style.setProperty("--colour", colours.get(entry.label));
  return made;
}

// A long list is drawn in parts, so that the page stays quick.
function drawInParts(parent, items, draw, from = 0) {
  const end = Math.min(from + AT_A_TIME, items.length);
  for (let at = from; at < end; at++) parent.append(...draw(items[at], items[at - 1]));
  if (end === items.length) return;
  const more = element("button", { className: "more" }, `Show more (${number(items.length - end)} left)`);
  more.onclick = () => {
    more.remove();
    drawInParts(parent, items, draw, end);
  };
  parent.append(more);
}

const current = () => byNumber.get(Number(location.hash.slice(1) || NaN)) ?? data.entries[0];

function listNames() {
  const wanted = plain(search.value).split(/\s+/);
  const entries = orders[order.value].filter((entry) =>
    (!label.value || entry.label === label.value) && wanted.every((word) => entry.words.includes(word)));
  found.textContent = `${number(entries.length)} of ${counted(data.entries.length, "name")}`;
  names.replaceChildren();
  drawInParts(names, entries, (entry) => [
    element(
      "a", { href: address(entry), title: entry.name, ariaCurrent: entry === current() ? "true" : null },
      isolated(entry.name), labelOf(entry), element("span", {}, number(entry.mentions))),
  ]);
  names.scrollTop = 0;
}

function drawMention(place, previous) {
  const mention = element("p", { className: "mention" }, place.before, element("mark", {}, place.stretch));
  if (place.isNegated) mention.append(element("span", { className: "negated" }, "negated"));
  mention.append(place.after);
  if (place.page) mention.append(element("span", { className: "faint" }, ` (page ${place.page})`));
  if (place.source === previous?.source) return [mention];
  return [element("h3", { className: "faint" }, isolated(place.source[0])), mention];
}

// Each button shows only its own mentions.
function filters(entry, list) {
  const choices = [["All", entry.mentions, () => true]];
  if (entry.negated) {
    choices.push(["Negated", entry.negated, (place) => place.isNegated]);
    choices.push(["Not negated", entry.mentions - entry.negated, (place) => !place.isNegated]);
  }
  for (const [text, count] of entry.variants.length > 1 ? entry.variants : []) {
    choices.push([text, count, (place) => place.text === text]);
  }
  const buttons = choices.map(([text, count, keeps]) => {
    const button = element("button", {}, isolated(text), ` (${number(count)})`);
    button.onclick = () => {
      for (const each of buttons) each.ariaPressed = each === button;
      list.replaceChildren();
      drawInParts(list, entry.places.filter(keeps), drawMention);
    };
    return button;
  });
  buttons[0].click();
  return element("div", { className: "variants", hidden: buttons.length === 1 }, ...buttons);
}

function showEntry() {
  const entry = current();
  if (!entry) return main.replaceChildren(element("p", {}, "The documents have no entities."));
  const facts = [`${counted(entry.mentions, "mention")} in ${counted(entry.documents, "document")}`];
  if (entry.id) facts.unshift(entry.id);
  for (const [other, count] of entry.labels.slice(1)) facts.push(`${number(count)} tagged ${other}`);
  const partners = entry.partners.slice(0, MOST_PARTNERS).flatMap(([other, count, related], at) =>
    [at ? ", " : " ", element("a", { href: address(other) }, isolated(other.name)), ` (${number(count)}${related})`]);
  const list = element("div", {});
  main.style.setProperty("--colour", colours.get(entry.label));
  main.replaceChildren(
    element("h2", {}, isolated(entry.name), " ", labelOf(entry)),
    element("p", { className: "facts faint" }, facts.join(" · ")),
    element("p", { className: "facts", hidden: !partners.length }, `In a ${data.unit} with:`, ...partners),
    filters(entry, list),
    list,
  );
  main.scrollTop = 0;
  for (const link of names.querySelectorAll("a")) {
    link.ariaCurrent = link.hash === address(entry) ? "true" : null;
  }
}

label.append(...[...colours.keys()].map((name) => new Option(name, name)));
for (const control of [search, label, order]) control.addEventListener("input", listNames);
search.addEventListener("keydown", ({ key }) => key === "Enter" && names.querySelector("a")?.click());
addEventListener("hashchange", showEntry);
listNames();
showEntry();
