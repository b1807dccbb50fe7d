// A word of ours shows its meaning on hover, focus and tap. It names its entry of the glossary in aria-describedby.
"use strict";

const TERM = '[aria-describedby^="term-"]', CONTROL = "a, button, summary, label, input, select";
const tip = one("#tip");
let explained, tipTimer;

function explain(term) {
  clearTimeout(tipTimer);
  explained = term?.isConnected ? term : null;
  tip.togglePopover(Boolean(explained));
  if (!explained) return;
  const meaning = document.getElementById(term.getAttribute("aria-describedby")).textContent;
  tip.textContent = [meaning, term.dataset.detail].filter(Boolean).join("\n");
  tip.style.left = "0";
  const word = term.getBoundingClientRect(), { width, height } = tip.getBoundingClientRect(), gap = 6;
  tip.style.left = `${Math.max(gap, Math.min(word.left, root.clientWidth - width - gap))}px`;
  tip.style.top = `${word.top > height + 2 * gap ? word.top - height - gap : word.bottom + gap}px`;
}

// The delay lets the pointer pass over a word, and cross from a word to its tip.
let pointedAt;
document.addEventListener("pointermove", ({ target, pointerType }) => {
  const term = tip.contains(target) ? explained : target.closest?.(TERM);
  if (pointerType === "touch" || term === pointedAt) return;
  pointedAt = term;
  clearTimeout(tipTimer);
  tipTimer = setTimeout(explain, 250, term);
});
document.addEventListener("click", (event) => {
  if (tip.contains(event.target)) return;
  const term = event.target.closest?.(TERM), isTap = event.pointerType === "touch" || matchMedia("(hover: none)").matches;
  explain(isTap && term);
  // A tap on a word does not open its row.
  if (isTap && term && !term.closest(CONTROL)) event.stopPropagation();
}, true);
on("focusin", TERM, (term) => term.matches(":focus-visible") && explain(term));
on("focusout", TERM, () => explain(null));
document.addEventListener("keydown", ({ key }) => key === "Escape" && explain(null));
document.addEventListener("scroll", () => explained && explain(explained === document.activeElement && explained), true);

// Each word is one tab stop, where it first stands, however many rows repeat it.
function placeTabStops() {
  const reached = new Set();
  for (const term of all(TERM).filter((each) => !each.closest(CONTROL) && each.checkVisibility())) {
    const word = term.getAttribute("aria-describedby");
    if (!reached.has(word)) term.tabIndex = 0;
    else if (term !== document.activeElement) term.removeAttribute("tabindex");
    reached.add(word);
  }
}
document.addEventListener("htmx:afterSettle", placeTabStops);
document.addEventListener("toggle", ({ target }) => target === tip || placeTabStops(), true);
placeTabStops();
