"use strict";
// The browser lays out only the documents in view and guesses the height of the others. A place
// is therefore kept as a document and a distance into it, never as a distance down the page.

const documents = [...document.querySelectorAll(".nn-document")];
const links = [...document.querySelectorAll("nav a")];
const legend = document.querySelector(".nn-legend");
const details = document.querySelector("details");
const contents = document.getElementById("contents");
const narrow = matchMedia("(max-width: 50rem)");
const SETTLING_FRAMES = 6;
// A document is the one being read once less than a line of the one before it shows.
const NEARLY_AT_TOP = 32;
let settling, noting, place;
let filtered = "0";

const distanceInto = (each) => (legend?.offsetHeight ?? 0) - each.getBoundingClientRect().top;

function numberInView() {
  let [low, high] = [0, documents.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (distanceInto(documents[middle]) > -NEARLY_AT_TOP) low = middle;
    else high = middle - 1;
  }
  return low;
}

function markPlace() {
  const number = numberInView();
  const link = links[number];
  if (!link) return;
  document.getElementById("place").textContent = `${(number + 1).toLocaleString("en")} of `;
  contents.querySelector("[aria-current]")?.removeAttribute("aria-current");
  link.ariaCurrent = "true";
  const top = link.getBoundingClientRect().top - contents.getBoundingClientRect().top;
  if (top < 0 || top + link.offsetHeight > contents.clientHeight) {
    contents.scrollTop += top - contents.clientHeight / 3;
  }
  return documents[number];
}

function notePlace() {
  const inView = markPlace();
  if (!inView) return;
  const distance = distanceInto(inView);
  history.replaceState({ distance }, "", `#${inView.id}`);
  place = { target: inView, share: distance / inView.offsetHeight, width: innerWidth };
}

// Each move brings new documents into view, whose true heights shift the page again.
function settle(move, frames = SETTLING_FRAMES) {
  cancelAnimationFrame(settling);
  move();
  if (frames) settling = requestAnimationFrame(() => settle(move, frames - 1));
}

function goToAddress() {
  clearTimeout(noting);
  const target = document.getElementById(location.hash.slice(1));
  const distance = history.state?.distance ?? 0;
  if (target) {
    target.style.contentVisibility = "visible";
    settle(() => scrollBy(0, distance - distanceInto(target)));
  } else if (!location.hash) {
    scrollTo(0, 0);
  }
  markPlace();
}

// After a turn of the phone the lines are others, so the same share of the document is passed.
function keepPlace() {
  if (!place || place.width === innerWidth) return;
  clearTimeout(noting);
  const { target, share } = place;
  place.width = innerWidth;
  target.style.contentVisibility = "visible";
  settle(() => scrollBy(0, share * target.offsetHeight - distanceInto(target)));
}

function addControl(html) {
  const control = legend.appendChild(document.createElement("label"));
  control.innerHTML = html;
  control.addEventListener("input", filter);
  return control.firstElementChild;
}

const valuesOf = (element) => JSON.parse(element.dataset.values ?? "[]");

function addAttributeChoice(values) {
  const choice = addControl("Attribute <select><option>any</option></select>");
  for (const value of [...values].sort()) {
    choice.append(new Option(value, `+${value}`), new Option(`not ${value}`, `-${value}`));
  }
  return choice;
}

function filter() {
  const least = threshold?.valueAsNumber ?? 0;
  const choice = attribute?.selectedIndex ? attribute.value : "";
  if (filtered === `${least}${choice}`) return;
  filtered = `${least}${choice}`;
  if (threshold) threshold.nextElementSibling.textContent = least.toFixed(2);
  for (const each of document.querySelectorAll(".nn-entity, .nn-tag")) {
    const isOther = choice !== "" && valuesOf(each).includes(choice.slice(1)) !== (choice[0] === "+");
    each.classList.toggle("left-out", each.dataset.score < least || isOther);
  }
  for (const each of document.querySelectorAll(".nn-arrow")) {
    each.classList.toggle("left-out", each.dataset.score < least);
  }
  for (const count of legend.querySelectorAll("label[class] span")) {
    const shown = document.querySelectorAll(`.nn-tag.${count.parentElement.className}:not(.left-out)`);
    count.textContent = shown.length.toLocaleString("en");
  }
}

const values = new Set([...document.querySelectorAll(".nn-tag[data-values]")].flatMap(valuesOf));
const attribute = values.size ? addAttributeChoice(values) : null;
const threshold =
  document.querySelector("[data-score]") &&
  addControl('Threshold <input type="range" min="0" max="1" step="0.01" value="0"> <span>0.00</span>');
// After Back the browser restores the controls, and sends no event for it.
addEventListener("pageshow", filter);
const measureLegend = () =>
  document.documentElement.style.setProperty("--legend", `${legend?.offsetHeight ?? 0}px`);
const foldList = () => (details.open = !narrow.matches);
measureLegend();
foldList();
addEventListener("resize", measureLegend);
addEventListener("resize", keepPlace);
narrow.addEventListener("change", foldList);
details.addEventListener("toggle", markPlace);
contents.addEventListener("click", foldList);

history.scrollRestoration = "manual";
addEventListener("popstate", goToAddress);
addEventListener("scroll", () => {
  clearTimeout(noting);
  noting = setTimeout(notePlace, 100);
});
for (const name of ["wheel", "touchstart", "keydown"]) {
  addEventListener(name, () => cancelAnimationFrame(settling), { passive: true });
}
addEventListener("keydown", (event) => {
  if (!["Home", "End"].includes(event.key) || event.shiftKey || event.target.matches("select, [type=range]")) return;
  event.preventDefault();
  settle(() => scrollTo(0, event.key === "End" ? document.documentElement.scrollHeight : 0));
});
goToAddress();
