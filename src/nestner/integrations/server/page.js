"use strict";
const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((part) => [part.id, part]));
const TYPING_PAUSE_MS = 150;
const MOST_ROWS = 1000;
const PROXY_CAUSES = {
  413: "It allows less text than the server does. Send less, or raise the proxy's limit.",
  502: "It cannot reach the server, which may have stopped.",
  503: "It cannot reach the server, which may have stopped.",
  504: "It gave up waiting for the server. Send less text, or raise the proxy's time limit.",
};

const hiddenLabels = new Set();
// Kept apart from the text box, which would change a file's line ends and so its offsets.
let source = { text: "" };
// What the person had typed when an example or a file took its place, newest last.
let typedBefore = [];
let unreadFile = null;
let server = null;
let result = null;
// Until the slider moves, the model's own threshold holds, which may lie between two steps.
let chosenThreshold = null;
let showsScores = false;
let patienceSeconds = 60;
let current = new AbortController();

const counted = (number) => number.toLocaleString("en");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const isolated = (textContent) => element("bdi", { textContent });

// Talking to the server. Each error's message is for the person to read.

// Sending the same again would not help.
class Unusable extends Error {}

async function call(route, options) {
  let response, content;
  try {
    response = await fetch(`page/${route}`, { cache: "no-store", ...options });
    content = await response.text();
  } catch {
    throw new Error("The server does not answer. It may have stopped, or the network is down.");
  }
  const isJson = response.headers.get("Content-Type") === "application/json";
  const answer = isJson ? JSON.parse(content) : {};
  if (response.ok && isJson) return answer;
  if (typeof answer.detail !== "string") {
    const cause = PROXY_CAUSES[response.status] ?? "It may want you to sign in: reload the page.";
    throw new Error(`A proxy answered in the server's place, with ${response.status}. ${cause}`);
  }
  if (response.status === 422) throw new Unusable(answer.detail);
  if (response.status !== 401) throw new Error(`Refused: ${answer.detail}`);
  throw new Error(ui.key.value ? "The API key is wrong." : "Enter the API key.");
}

function post(route, content, signal) {
  const key = ui.key.value.trim();
  if (/[^!-~]/.test(key)) {
    throw new Error("The API key is wrong: a key has only ASCII characters, and no space.");
  }
  const body = new Blob([JSON.stringify(content)], { type: "application/json" });
  // Checked here, since a browser may report an upload that is refused midway as no answer.
  if (body.size > server.max_bytes) {
    throw new Error(
      `This is too much text: the server takes ${counted(server.max_bytes)} bytes a request. ` +
        "Send less, or use nestner predict.",
    );
  }
  // Any other Authorization header is left to the browser, for a proxy in front.
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  return call(route, { method: "POST", headers, body, signal });
}

async function decoded(file, signal) {
  // In Base64, three bytes become four.
  const limit = 3 * Math.floor((server.max_bytes - JSON.stringify({ content: "" }).length) / 4);
  if (file.size > limit) {
    throw new Unusable(`a file may have ${counted(limit)} bytes at most. Use nestner predict.`);
  }
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Unusable("the browser cannot read it.");
  });
  const content = btoa(Array.from(new Uint8Array(bytes), (b) => String.fromCharCode(b)).join(""));
  return post("file", { content }, signal);
}

// After any other failure, such as a missing key, the file waits for the next try.
async function readFile(file, signal) {
  try {
    const { text, note } = await decoded(file, signal);
    replaceSource({ text, file_name: file.name });
    if (note) showFileNote(file, `: ${note}`);
  } catch (error) {
    if (!(error instanceof Unusable) || signal.aborted) throw error;
    unreadFile = null;
    showFileNote(file, ` was not opened: ${error.message}`, { failed: true });
  }
}

// Showing.

function meet(found) {
  const isSame = found.version === server?.version && found.needs_key === server.needs_key;
  if (server && !isSame) {
    ui.notice.textContent = "The server has changed, so the threshold and the key are reset.";
    ui.notice.hidden = false;
    ui.key.value = "";
    chosenThreshold = null;
    hiddenLabels.clear();
  }
  server = found;
  ui.model.textContent = server.model;
  ui.labels.replaceChildren(...server.labels.flatMap((label) => [", ", isolated(label)]).slice(1));
  ui.about.hidden = false;
  ui.keyField.hidden = !server.needs_key;
  showThreshold();
}

function showFileNote(file, message, { failed = false } = {}) {
  ui.fileNote.replaceChildren(isolated(file.name), message);
  ui.fileNote.classList.toggle("failed", failed);
  ui.fileNote.hidden = false;
}

function showThreshold() {
  ui.threshold.value = chosenThreshold ?? server.threshold;
  ui.level.value = (chosenThreshold ?? server.threshold).toFixed(2);
}

function showStatus(message, { working = false, failed = false } = {}) {
  ui.status.textContent = message;
  ui.status.classList.toggle("failed", failed);
  ui.working.hidden = !working;
  ui.retry.hidden = !failed;
}

// The entities on show are then those of an earlier text, and must not be downloaded as this one's.
function showBusy(isBusy) {
  ui.results.ariaBusy = String(isBusy);
  ui.csv.disabled = ui.json.disabled = isBusy;
}

const legendBoxes = () => [...ui.drawing.querySelectorAll(".nn-legend input")];
// The box for scores is no label, though a label could have its name.
const nameOf = (box) => (box.closest(".nn-scores") ? null : box.nextElementSibling.textContent);

function showResult(found) {
  result = found;
  ui.results.hidden = !result;
  ui.drawing.innerHTML = result?.html ?? ""; // The server has escaped the text and the labels.
  for (const box of legendBoxes()) {
    box.checked = nameOf(box) === null ? showsScores : !hiddenLabels.has(nameOf(box));
  }
  showRows();
}

function showRows() {
  const all = result?.rows ?? [];
  const listed = all.filter(({ label }) => !hiddenLabels.has(label)).slice(0, MOST_ROWS);
  ui.rows.replaceChildren();
  const isFilled = (column) => all.some(({ names }) => names[column]);
  const columns = all.length ? Object.keys(all[0].names).filter(isFilled) : ["Entity", "Label"];
  ui.header.replaceChildren(
    ...columns.map((textContent) => element("th", { textContent, className: "name" })),
    ...["Score", "Start", "End"].map((textContent) => element("th", { textContent })),
  );
  for (const { names, numbers } of listed) {
    const row = ui.rows.appendChild(element("tr"));
    for (const column of columns) {
      row.appendChild(element("td", { className: "name" })).append(isolated(names[column]));
    }
    for (const number of numbers) row.insertCell().append(number);
  }
  const note = `${counted(listed.length)} of ${counted(all.length)} are listed. A download has all.`;
  ui.unlisted.textContent = listed.length < all.length ? note : "";
}

function download(suffix, type) {
  const href = URL.createObjectURL(new Blob([result[suffix]], { type }));
  element("a", { href, download: `entities.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Acting. A new request ends the one before, so the server drops it and no stale answer shows.

async function refresh(pause = 0) {
  current.abort();
  const own = (current = new AbortController());
  showBusy(true);
  await new Promise((resume) => setTimeout(resume, pause));
  if (own !== current) return;
  const { signal } = own;
  const timers = [
    setTimeout(() => showStatus("Working…", { working: true }), 200),
    setTimeout(() => own.abort(), patienceSeconds * 1000),
  ];
  try {
    meet(await call("server", { signal }));
    if (unreadFile) await readFile(unreadFile, signal);
    const request = { text: source.text, file_name: source.file_name, threshold: chosenThreshold };
    showResult(source.text ? await post("drawing", request, signal) : null);
    const count = result?.rows.length;
    const found = result ? `${counted(count)} ${count === 1 ? "entity" : "entities"}` : "";
    showStatus(found && source.file_name ? `${found} in ${source.file_name}` : found);
  } catch (error) {
    if (own !== current) return;
    showResult(null);
    const late = `No answer within ${patienceSeconds} seconds. The next try waits twice as long.`;
    showStatus(signal.aborted ? late : error.message, { failed: true });
    if (signal.aborted) patienceSeconds *= 2;
  } finally {
    timers.forEach(clearTimeout);
  }
  showBusy(false);
}

function replaceSource(other) {
  if (source.isTyped && source.text) typedBefore.push(source);
  setSource(other);
}

function setSource(other) {
  source = other;
  unreadFile = null;
  ui.fileNote.hidden = true;
  ui.undo.hidden = !typedBefore.length;
  if (ui.text.value !== source.text) ui.text.value = source.text;
  try {
    // An older text must not come back if this one is too large to keep.
    sessionStorage.removeItem("nestner");
    sessionStorage.setItem("nestner", JSON.stringify({ source, typedBefore }));
  } catch {
    // Storage is full or forbidden, and the page works without it.
  }
}

ui.text.oninput = () => {
  setSource({ text: ui.text.value, isTyped: true });
  ui.notice.hidden = true;
  refresh(TYPING_PAUSE_MS);
};
ui.key.oninput = () => refresh(TYPING_PAUSE_MS);
ui.threshold.oninput = () => {
  chosenThreshold = ui.threshold.valueAsNumber;
  showThreshold();
  refresh(TYPING_PAUSE_MS);
};
ui.example.onclick = () => {
  if (server) replaceSource({ text: server.example });
  refresh();
};
ui.undo.onclick = () => {
  if (source.isTyped && source.text) typedBefore.unshift(source);
  setSource(typedBefore.pop());
  ui.text.focus();
  refresh();
};
ui.open.onclick = () => ui.file.click();
ui.file.onchange = () => {
  [unreadFile] = ui.file.files;
  ui.file.value = ""; // or the same file could not be opened again
  refresh();
};
ui.retry.onclick = () => refresh();
ui.csv.onclick = () => download("csv", "text/csv");
ui.json.onclick = () => download("json", "application/json");
ui.drawing.onchange = ({ target }) => {
  if (nameOf(target) === null) showsScores = target.checked;
  else hiddenLabels[target.checked ? "delete" : "add"](nameOf(target));
  showRows();
};

try {
  const kept = JSON.parse(sessionStorage.getItem("nestner"));
  if (kept?.source) {
    typedBefore = kept.typedBefore;
    setSource(kept.source);
  }
} catch {
  // Storage is forbidden.
}
refresh();
