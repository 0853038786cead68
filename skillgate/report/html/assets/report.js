"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];

function reveal(element) {
  const fold = element.closest("details.file");
  if (fold && fold !== element) fold.open = true;
  element.scrollIntoView();
  (element.querySelector(":scope > summary") ?? element).focus({ preventScroll: true });
}

// Steps from the focused element if it is on screen, and otherwise from the top of the window.
function step(selector, forward) {
  const targets = all(selector);
  const top = (element) =>
    (element.closest("details.file:not([open])") ?? element).getBoundingClientRect().top;
  const current = document.activeElement.closest(selector);
  const box = current?.getBoundingClientRect();
  let next;
  if (current && box.bottom > 0 && box.top < innerHeight) {
    next = targets[targets.indexOf(current) + (forward ? 1 : -1)];
  } else {
    next = forward ? targets.find((t) => top(t) >= 0) : targets.findLast((t) => top(t) < 0);
  }
  if (next) reveal(next);
}

const actions = new Map(Object.entries({
  n: () => step(".flagged", true),
  p: () => step(".flagged", false),
  j: () => step(".file", true),
  k: () => step(".file", false),
  f() {
    const open = !document.querySelector(".file[open]");
    for (const file of all(".file")) file.open = open;
  },
  t() {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  },
}));

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches?.("textarea, input:not([type=checkbox], [type=radio])");
  if (!(isTyping || event.ctrlKey || event.metaKey || event.altKey)) actions.get(event.key)?.();
});
for (const button of all("button[data-key]")) {
  button.addEventListener("click", actions.get(button.dataset.key));
  button.hidden = false;
}

const changes = all("section.change[data-changes]");
const entry = (change) => document.querySelector(`nav [href="#${change.id}"]`);

function showPlace() {
  const current = changes.findLast((change) => change.getBoundingClientRect().top < innerHeight / 3);
  const place = current && changes.length > 1
    ? `${changes.indexOf(current) + 1}/${changes.length} ${current.querySelector(".name").textContent}` : "";
  const here = document.getElementById("here");
  if (!here || here.textContent === place) return;
  here.textContent = place;
  for (const change of changes) {
    if (change === current) entry(change)?.setAttribute("aria-current", "true");
    else entry(change)?.removeAttribute("aria-current");
  }
  if (current) entry(current)?.scrollIntoView({ block: "nearest" });
}
addEventListener("scroll", showPlace, { passive: true });

// A mark is kept under the ids of the changes, so it is gone once their content moves.
function remembered(change, isRead) {
  const key = `skillgate read ${change.dataset.changes}`;
  try {
    if (isRead) localStorage.setItem(key, "1");
    else if (isRead === false) localStorage.removeItem(key);
    return key in localStorage;
  } catch {
    return isRead ?? false; // Storage is switched off.
  }
}

const marks = all(".end input.read");
function showProgress() {
  const read = marks.filter((mark) => mark.checked).length;
  document.getElementById("read").textContent = `${read} of ${marks.length} read`;
  Object.assign(document.querySelector(".tools progress"), { max: marks.length, value: read, hidden: false });
  for (const mark of marks) entry(mark.closest(".change"))?.classList.toggle("read", mark.checked);
}
for (const mark of marks) {
  mark.checked = remembered(mark.closest(".change"));
  mark.parentElement.hidden = false;
  mark.addEventListener("change", () => {
    remembered(mark.closest(".change"), mark.checked);
    showProgress();
  });
}
if (marks.length) showProgress();

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = all("details:not([open], .rest)");
  for (const fold of folded) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of folded) fold.open = false;
});
