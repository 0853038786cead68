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
  if (!(event.ctrlKey || event.metaKey || event.altKey)) actions.get(event.key)?.();
});
for (const button of all("button[data-key]")) {
  button.addEventListener("click", actions.get(button.dataset.key));
}
for (const tools of all(".tools")) tools.hidden = false;

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = all("details:not([open])");
  for (const fold of folded) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of folded) fold.open = false;
});
