// The note that goes with a label. What is typed is kept for its run until it is sent, whatever is opened meanwhile.
"use strict";

const draftKey = (note) => `evalsite-note ${note.dataset.note}`;

function restoreDrafts() {
  for (const note of document.querySelectorAll("[data-note]")) {
    note.value = sessionStorage.getItem(draftKey(note)) ?? note.value;
  }
}
restoreDrafts();
document.addEventListener("htmx:afterSwap", restoreDrafts);
document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-note]")) sessionStorage.setItem(draftKey(target), target.value);
});
document.addEventListener("submit", ({ target }) => {
  for (const note of target.querySelectorAll("[data-note]")) sessionStorage.removeItem(draftKey(note));
});

// Enter would press the first answer. It saves the note of a labelled run, and else hands the keys back to the page.
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("[data-aside]") || !["Enter", "Escape"].includes(event.key) || event.isComposing) return;
  event.preventDefault();
  event.target.blur();
  if (event.key === "Enter") event.target.form.querySelector("[data-save-note]")?.click();
});
