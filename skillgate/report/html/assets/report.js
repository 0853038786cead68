"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];

// What this browser remembers. Each key carries the format's version.
const kept = {
  fallback: new Map(), // for a browser whose storage is switched off or full
  get(key) {
    if (this.fallback.has(key)) return this.fallback.get(key);
    try {
      return JSON.parse(localStorage.getItem(`skillgate 1 ${key}`)) ?? undefined;
    } catch {
      return undefined;
    }
  },
  set(key, value) {
    try {
      if (value === undefined) localStorage.removeItem(`skillgate 1 ${key}`);
      else localStorage.setItem(`skillgate 1 ${key}`, JSON.stringify(value));
    } catch {
      this.fallback.set(key, value);
    }
  },
};

let lastStop = null; // The focus cannot stand for it, because pressing a button takes the focus.

function reveal(element) {
  lastStop = element;
  const fold = element.closest("details.file");
  if (fold && fold !== element) fold.open = true;
  element.scrollIntoView();
  (element.querySelector(":scope > summary") ?? element).focus({ preventScroll: true });
}

// Steps from the focused element or the last stop if it is on screen, and otherwise from the top of the window.
function step(selector, forward) {
  const targets = all(selector);
  const top = (element) =>
    (element.closest("details.file:not([open])") ?? element).getBoundingClientRect().top;
  const current = document.activeElement.closest(selector) ?? lastStop?.closest(selector);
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

addEventListener("click", (event) => {
  const link = event.target.closest?.('a[href^="#"]');
  const target = link && document.getElementById(link.hash.slice(1));
  const file = target?.closest("details.file");
  if (file) [file.open, lastStop] = [true, target];
});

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
  // Only the list is scrolled. scrollIntoView would also move the page, under the reader's hand.
  const link = current && entry(current);
  if (link) link.closest("nav").scrollTop = link.offsetTop - innerHeight / 2;
}
addEventListener("scroll", showPlace, { passive: true });

// A mark is kept under a hash of the file's change, so it is gone once the content moves.
const marksIn = (place) => [...place.querySelectorAll(".mark input")];
const marks = marksIn(document);

function showProgress() {
  for (const mark of marks) {
    mark.checked = Boolean(kept.get(`read ${mark.dataset.content}`));
    entry(mark.closest(".file"))?.classList.toggle("read", mark.checked);
  }
  for (const change of changes.filter((each) => marksIn(each).length)) {
    const isRead = marksIn(change).every((mark) => mark.checked);
    entry(change)?.classList.toggle("read", isRead);
    for (const whole of change.querySelectorAll("input.read")) whole.checked = isRead;
  }
  const read = marks.filter((mark) => mark.checked).length;
  document.getElementById("read").textContent = `${read} of ${marks.length} read`;
  Object.assign(document.querySelector(".tools progress"), { max: marks.length, value: read, hidden: false });
}
for (const box of [...marks, ...all("input.read")]) {
  box.parentElement.hidden = false;
  box.addEventListener("change", () => {
    for (const mark of box.dataset.content ? [box] : marksIn(box.closest(".change"))) {
      kept.set(`read ${mark.dataset.content}`, box.checked || undefined);
    }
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
