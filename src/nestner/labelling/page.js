"use strict";
// The marks live here, and each change goes to the server, which keeps it and draws it. Commands
// run one after another, so that a key which is pressed early meets the passage it was meant for.
// Users' text enters the page as text nodes, or inside the drawing, where it is escaped already.

const LABEL_KEYS = [..."1234567890"];
const LETTER_KEYS = [..."QWETYUIOPDGHJKLCVN"];
const STATUS_MS = 2000;
const PATIENCE_MS = 30000;
const byId = (id) => document.getElementById(id);
const box = byId("text");

let setup, passage, marks, undone, redone;
// Either some words are selected, from `anchor` to `head`, or one mark is.
let anchor = null, head = null, current = null;
let seek = null, typed = null, isDragging = false, isUnsaved = false;
let queue = Promise.resolve();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function ask(route, request = {}) {
  let response;
  try {
    const body = JSON.stringify(request);
    response = await fetch(route, { method: "POST", body, signal: AbortSignal.timeout(PATIENCE_MS) });
  } catch {
    throw new Error("nestner label does not answer. Start it again, and go on here: this page keeps your marks.");
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error[0].toUpperCase() + answer.error.slice(1));
  if (answer.status) drawStatus(answer.status);
  return answer;
}

function run(command) {
  document.body.ariaBusy = "true";
  const last = (queue = queue
    .then(() => (byId("error").textContent = ""))
    .then(command)
    .catch((error) => (byId("error").textContent = error.message))
    .then(drawSelection)
    .finally(() => queue === last && (document.body.ariaBusy = "false")));
}

// Drawing

function drawStatus({ counts, f1s = [], lines, actions }) {
  const status = JSON.stringify([counts, f1s, lines]);
  if (byId("counts").dataset.shown === status) return;
  byId("counts").dataset.shown = status;
  const hasScores = f1s.some((f1) => f1 !== null);
  const canSearch = actions.includes("search");
  const row = (tag, name, count, f1, more) =>
    element("tr", {}, element(tag, { className: "name" }, name), element(tag, {}, count),
      ...(hasScores ? [element(tag, {}, f1)] : []), ...(canSearch ? [element("td", {}, more)] : []));
  const rows = setup.labels.map((label, at) => {
    const more = element("button", { disabled: !counts[at], title: `Seek passages like those with ${label.name}` }, "More");
    more.onclick = () => run(() => startSeeking({ label: label.id }));
    const f1 = f1s[at] == null ? "" : (100 * f1s[at]).toFixed(0);
    return row("td", label.name, counts[at].toLocaleString("en"), f1, more);
  });
  byId("counts").replaceChildren(row("th", "label", "marked", "F1", ""), ...rows);
  byId("lines").replaceChildren(...lines.map((line) => element("p", {}, line)));
  byId("search").hidden = !canSearch;
  byId("save").hidden = !actions.includes("save");
  setup.canWithdraw = actions.includes("withdraw");
}

function show(answer) {
  passage = answer.passage;
  [marks, undone, redone] = [passage?.marks, [], []];
  anchor = head = current = typed = null;
  isUnsaved = false;
  byId("passage").hidden = !passage;
  byId("finished").hidden = Boolean(passage);
  byId("error").textContent = answer.conflict ?? "";
  history.replaceState(null, "", passage ? `#${passage.key}` : location.pathname);
  if (!passage) return;
  for (const name of ["place", "note", "before", "after"]) byId(name).textContent = passage[name];
  passage.letters = [...passage.text];
  box.innerHTML = passage.html;
  if (passage.focus) {
    const [start, end] = passage.focus;
    current = marks.find((mark) => mark.start === start && mark.end === end) ?? null;
    if (!current) [anchor, head] = wordsOf({ start, end });
  } else if (seek?.words) {
    selectSought();
  }
  if (document.activeElement !== byId("words")) box.focus({ preventScroll: true });
  scrollTo(0, 0);
}

const wordsOf = ({ start, end }) => [
  passage.words.findIndex((word) => word[1] > start),
  passage.words.findLastIndex((word) => word[0] < end),
];
const spanOf = (one, other) => ({
  start: passage.words[Math.min(one, other)][0],
  end: passage.words[Math.max(one, other)][1],
});
const quoted = ({ start, end }) => element("bdi", {}, `“${passage.letters.slice(start, end).join("")}”`);
const wordElement = (number) => box.querySelector(`[data-word="${number}"]`);
const labelOf = (mark) => setup.labels.find((label) => label.id === mark.label);

function description() {
  if (typed !== null) return [`Jump to a word: ${typed}_`];
  if (current) {
    const source = current.suggested_by ? `, suggested by ${current.suggested_by}` : "";
    return [quoted(current), " is ", element("bdi", {}, labelOf(current).name), source];
  }
  if (head !== null) return [quoted(spanOf(anchor, head)), " is selected. Press a label's key."];
  const sources = new Set(marks.map((mark) => mark.suggested_by).filter(Boolean));
  return [sources.size ? `Dashed entities are suggested by ${[...sources].join(" and ")}. Accept keeps them.` : ""];
}

function drawSelection() {
  for (const each of document.querySelectorAll("#tools button")) each.disabled = !passage && each.dataset.action !== "back";
  byId("propose").hidden = !passage?.proposal;
  byId("withdraw").hidden = !(passage?.is_accepted && setup.canWithdraw);
  for (const each of byId("found").querySelectorAll("button")) {
    each.ariaCurrent = each.value === `${passage?.key}` ? "true" : null;
  }
  if (!passage) return;
  const [first, last] = current ? wordsOf(current) : [anchor ?? -1, head ?? -1].sort((a, b) => a - b);
  for (const each of box.querySelectorAll("[data-word], [data-before]")) {
    const { word, before } = each.dataset;
    const isInside = word ? first <= word && word <= last : first < before && before <= last;
    each.classList.toggle("selected", isInside && !current);
    each.classList.toggle("in-current", isInside && Boolean(current));
  }
  for (const each of box.querySelectorAll("[data-mark]")) {
    each.removeAttribute("tabindex");
    each.classList.toggle("current", marks[each.dataset.mark] === current);
  }
  if (first >= 0 && !isDragging) wordElement(head ?? first)?.scrollIntoView({ block: "nearest" });
  byId("selected").replaceChildren(...description());
  const state = passage.is_accepted ? "Accepted" : passage.is_skipped ? "Skipped" : "";
  byId("state").textContent = state + (passage.is_accepted && passage.is_changed ? ", but not these changes" : "");
  byId("undo").disabled = !undone.length;
  byId("remove").disabled = !current && head === null;
  for (const { button, attribute, value } of setup.values) {
    button.ariaPressed = String(current?.attributes?.[attribute] === value);
    button.disabled = !current;
  }
}

// Changing marks

const about = () => ({ key: passage.key, version: passage.version, marks, seek });
const isSame = (one, other) =>
  one.start === other.start && one.end === other.end && one.label === other.label &&
  `${one.fragments ?? ""}` === `${other.fragments ?? ""}`;

async function setMarks(changed, selected = null, history = undone) {
  history.push(marks);
  [marks, current, anchor, head] = [changed, selected, null, null];
  passage.is_changed = isUnsaved = true;
  const answer = await ask("edit", about());
  if (answer.conflict) return show(answer);
  [passage.version, box.innerHTML, isUnsaved] = [answer.version, answer.html, false];
}

// `mark` takes the place of `old`, and of any mark that it now equals.
function put(mark, old) {
  redone = [];
  mark = { ...mark, suggested_by: "" };
  return setMarks([...marks.filter((each) => each !== old && !isSame(each, mark)), mark], mark);
}

// The other places of the same words in the passage get the same label.
function markRepeats() {
  if (!current) throw new Error("Select an entity first.");
  const words = plainWords(), [first, last] = wordsOf(current);
  const own = words.slice(first, last + 1);
  const repeats = [...words.keys()]
    .filter((at) => own.every((word, more) => words[at + more] === word))
    .map((at) => ({ ...spanOf(at, at + last - first), label: current.label }))
    .filter((repeat) => !marks.some((each) => isSame(each, repeat)));
  redone = [];
  return setMarks([...marks, ...repeats], current);
}

function giveLabel({ id: label }, isSecond) {
  if (current) {
    const { start, end, fragments } = current;
    return isSecond ? put({ start, end, fragments, label }) : put({ ...current, label }, current);
  }
  if (head === null) throw new Error("Select some words first.");
  const mark = { ...spanOf(anchor, head), label };
  return put(marks.find((each) => isSame(each, mark)) ?? mark);
}

function toggleValue({ attribute, value }) {
  if (!current) throw new Error("Select an entity first.");
  const { [attribute]: old, ...others } = current.attributes ?? {};
  return put({ ...current, attributes: old === value ? others : { ...others, [attribute]: value } }, current);
}

function resize(first, last) {
  if (first < 0 || first > last || last >= passage.words.length) return;
  const span = spanOf(first, last);
  // Passing over another entity with this label must not swallow it.
  if (marks.some((each) => each !== current && isSame(each, { ...span, label: current.label }))) {
    throw new Error("Those words have this label already.");
  }
  return put({ ...current, ...span, fragments: [] }, current);
}

// Selecting

const inOrder = () => [...marks].sort((one, other) => one.start - other.start || other.end - one.end);

function select(word, keepsAnchor = false) {
  if (word < 0 || word >= passage.words.length) return;
  [anchor, head, current] = [keepsAnchor ? (anchor ?? word) : word, word, null];
}

function moveSideways(step, { shiftKey, altKey }) {
  if (box.matches(":dir(rtl)")) step = -step;
  if (!current) return select(head === null ? (step > 0 ? 0 : passage.words.length - 1) : head + step, shiftKey);
  const [first, last] = wordsOf(current);
  if (!shiftKey) return select(step > 0 ? Math.min(last + 1, passage.words.length - 1) : Math.max(first - 1, 0));
  return altKey ? resize(first + step, last) : resize(first, last + step);
}

function moveByLine(step, { shiftKey }) {
  const from = current ? wordsOf(current)[0] : head;
  if (from === null) return select(0);
  const here = wordElement(from).getBoundingClientRect();
  const distance = (word) => {
    const { top, left } = wordElement(word).getBoundingClientRect();
    const lines = (top - here.top) * step;
    return lines < here.height / 2 ? Infinity : 1000 * Math.round(lines / 10) + Math.abs(left - here.left);
  };
  const distances = passage.words.map((_, word) => distance(word));
  const least = Math.min(...distances);
  if (least < Infinity) select(distances.indexOf(least), shiftKey);
}

function nextMark(step) {
  const order = inOrder();
  let at = order.indexOf(current) + step;
  if (!current) {
    const position = head === null ? (step > 0 ? 0 : Infinity) : passage.words[head][0];
    at = step > 0 ? order.findIndex((mark) => mark.end > position) : order.findLastIndex((mark) => mark.start <= position);
  }
  [current, anchor, head] = [order[at] ?? null, null, null];
}

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

const plainWords = () => passage.words.map(([start, end]) => plain(passage.letters.slice(start, end).join("")));

// One key then marks what was searched for.
function selectSought() {
  const words = plainWords();
  for (const phrase of seek.words.split(",")) {
    const wanted = plain(phrase).match(/[\p{L}\p{N}]+\*?/gu) ?? [];
    const fits = (word, at) => (word.endsWith("*") ? words[at]?.startsWith(word.slice(0, -1)) : words[at] === word);
    const first = words.findIndex((_, at) => wanted.every((word, more) => fits(word, at + more)));
    if (wanted.length && first >= 0) return ([anchor, head] = [first, first + wanted.length - 1]);
  }
}

function jump(from) {
  const fits = plainWords().map((word) => word.startsWith(plain(typed)));
  select(fits.includes(true, from) ? fits.indexOf(true, from) : fits.indexOf(true));
}

// Going from passage to passage

async function decide(route) {
  show(await ask(route, about()));
  if (seek) await listFound();
}

async function listFound() {
  const { count, found } = await ask("search", { seek });
  const name = seek.label ? `more of ${labelOf(seek).name}` : `“${seek.words}”`;
  const left = seek.label ? "" : `: ${count.toLocaleString("en")}${count < 1000 ? "" : " or more"} left`;
  byId("seeking").hidden = false;
  byId("seeking").firstChild.textContent = count ? `Seeking ${name}${left}.` : `No passage is left for ${name}.`;
  byId("found").replaceChildren(...found.map(([key, excerpt]) => {
    const onclick = () => run(async () => show(await ask("open", { key })));
    return element("li", {}, element("button", { type: "button", dir: "auto", value: key, onclick }, excerpt));
  }));
  if (!count) seek = null;
}

async function startSeeking(wanted) {
  await ask("search", { seek: wanted });
  seek = wanted;
  await listFound();
  if (seek) show(await ask("open", { seek }));
}

const actions = {
  accept: () => decide("accept"),
  skip: () => decide("skip"),
  withdraw: () => !byId("withdraw").hidden && decide("withdraw"),
  back: async () => show(await ask("back", { key: passage?.key })),
  save: () => ask("save"),
  propose: () => passage.proposal && setMarks(passage.proposal),
  undo: () => undone.length && setMarks(undone.pop(), null, redone),
  redo: () => redone.length && setMarks(redone.pop()),
  clear: () => setMarks(marks.filter((mark) => !mark.suggested_by)),
  remove() {
    const words = head === null ? null : spanOf(anchor, head);
    const gone = current ?? inOrder().findLast((mark) => words && mark.start < words.end && words.start < mark.end);
    if (!gone) throw new Error("Select an entity first.");
    redone = [];
    return setMarks(marks.filter((mark) => mark !== gone)).then(() => passage && select(wordsOf(gone)[0]));
  },
  more() {
    const label = current?.label ?? (setup.labels.length === 1 && setup.labels[0].id);
    if (!label) throw new Error("Select an entity first, or press More beside a label.");
    return startSeeking({ label });
  },
  stopSeeking() {
    seek = null;
    byId("seeking").hidden = true;
    byId("found").replaceChildren();
  },
};

// Keys and the pointer

// A digit is known by its place, since with Shift, or on a French keyboard, it types a sign.
const nameOf = ({ code, key }) =>
  /^(?:Digit|Numpad)(\d)$/.exec(key.length === 1 && key !== "/" || code.startsWith("Digit") ? code : "")?.[1] ??
  (/^\p{L}$/u.test(key) ? (/[a-z]/i.test(key) ? key.toUpperCase() : code.replace("Key", "")) : key);

function whileJumping({ key }) {
  if (/^\p{L}$/u.test(key) || key === "Backspace") {
    typed = key === "Backspace" ? typed.slice(0, -1) : typed + key;
    if (typed) jump(0);
  } else if (key === "Tab") {
    jump((head ?? -1) + 1);
  } else {
    typed = null;
    return [" ", "Escape", "Enter"].includes(key);
  }
  return true;
}

function press(event) {
  if (passage && typed !== null && whileJumping(event)) return;
  const { shiftKey } = event, name = nameOf(event);
  if (name === "B") return actions.back();
  if (!passage) return;
  const label = setup.labels.find((each) => each.key === name);
  const value = setup.values.find((each) => each.key === name);
  if (label) return giveLabel(label, shiftKey);
  if (value) return toggleValue(value);
  switch (name) {
    case "Enter": return actions.accept();
    case "S": return shiftKey ? actions.withdraw() : actions.skip();
    case "A": return actions.propose();
    case "M": return actions.more();
    case "Z": return shiftKey ? actions.redo() : actions.undo();
    case "X": case "Delete": case "Backspace": return shiftKey ? actions.clear() : actions.remove();
    case "R": return markRepeats();
    case "F": return (typed = "");
    case "Tab": return nextMark(shiftKey ? -1 : 1);
    case "ArrowLeft": return moveSideways(-1, event);
    case "ArrowRight": return moveSideways(1, event);
    case "ArrowUp": return moveByLine(-1, event);
    case "ArrowDown": return moveByLine(1, event);
    case "Home": return select(0, shiftKey);
    case "End": return select(passage.words.length - 1, shiftKey);
    case "Escape":
      if (!current && head === null) actions.stopSeeking();
      anchor = head = current = null;
  }
}

let lastKey;
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target === byId("words")) return key === "Escape" && box.focus();
  if (!setup || ["Shift", "Alt", "Control", "Meta"].includes(key)) return;
  const leavesPassage = key === "Tab" && (![box, document.body].includes(target) || lastKey === "Escape");
  const isButtons = target.matches("button, summary") && ["Enter", " "].includes(key);
  const isBrowsers = ((event.ctrlKey || event.metaKey) && nameOf(event) !== "Z") || (event.altKey && !event.shiftKey) || /^(F\d|Page)/.test(key);
  lastKey = key;
  if (leavesPassage || isButtons || isBrowsers) return;
  event.preventDefault();
  if (key === "/") return byId("words").select();
  if (key === "?") return (byId("keys").open = !byId("keys").open);
  // A key that is held down must not accept passages unseen.
  if (!event.repeat || key.startsWith("Arrow")) run(() => press(event));
});

const wordAt = ({ clientX, clientY }) => Number(document.elementFromPoint(clientX, clientY)?.dataset.word ?? -1);

box.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  const word = wordAt(event), tag = event.target.closest(".nn-tag");
  isDragging = !tag && !event.shiftKey;
  run(() => {
    typed = null;
    if (tag) return ([current, anchor, head] = [marks[tag.dataset.mark], null, null]);
    if (word < 0) return (anchor = head = current = null);
    // A finger cannot drag without scrolling, so its second tap ends the selection.
    const isSecondTap = event.pointerType === "touch" && head !== null && anchor === head;
    if (!(event.shiftKey && current)) return select(word, event.shiftKey || isSecondTap);
    const [first, last] = wordsOf(current);
    return word - first < last - word || word < first ? resize(word, last) : resize(first, word);
  });
});
box.addEventListener("pointermove", (event) => {
  const word = wordAt(event);
  if (isDragging && event.pointerType !== "touch" && word >= 0 && word !== head) run(() => select(word, true));
});
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (isDragging = false));

addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.action) run(actions[button.dataset.action]);
  // Enter then accepts the passage, and does not press that button again.
  if (event.detail && event.target.closest("button, summary")) box.focus({ preventScroll: true });
});
byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const words = byId("words").value.trim();
  byId("words").blur();
  run(words ? () => startSeeking({ words }) : actions.stopSeeking);
});
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());

function addButton(id, item, key, command) {
  item.key = key;
  item.button = element("button", {}, element("kbd", {}, key ?? ""), " ", element("bdi", {}, item.name));
  item.button.onclick = (event) => run(() => command(item, event.shiftKey));
  byId(id).append(item.button);
}

run(async () => {
  setup = await ask("start");
  document.title = `${(byId("title").textContent = setup.title)} - nestner label`;
  const letters = [...LETTER_KEYS];
  const sheet = document.styleSheets[0];
  for (const value of setup.values) addButton("values", value, letters.shift(), toggleValue);
  for (const [at, label] of setup.labels.entries()) {
    addButton("labels", label, LABEL_KEYS[at] ?? letters.shift(), giveLabel);
    label.button.className = `nn-${label.number}`;
    sheet.insertRule(`.nn-${label.number}{--colour:${label.colour}}`);
  }
  setInterval(() => ask("status").catch(() => {}), STATUS_MS);
  const key = location.hash ? Number(location.hash.slice(1)) : null;
  const answer = await ask("open", { key }).catch(() => ask("open"));
  byId("keys").open = !answer.status.counts.some(Boolean);
  show(answer);
});
