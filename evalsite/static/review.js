// The note that goes with a label. What is typed is kept for its run until it is sent, whatever is opened meanwhile.
"use strict";

const draftKey = (note) => `evalsite-note ${note.dataset.note}`;

function restoreDrafts() {
  for (const note of all("[data-note]")) {
    note.value = sessionStorage.getItem(draftKey(note)) ?? note.value;
  }
}
restoreDrafts();
document.addEventListener("htmx:afterSwap", restoreDrafts);
on("input", "[data-note]", (note) => sessionStorage.setItem(draftKey(note), note.value));
document.addEventListener("submit", ({ target }) => {
  for (const note of all("[data-note]", target)) sessionStorage.removeItem(draftKey(note));
});

// Enter would press the first answer. It saves the note of a labelled run, and else hands the keys back to the page.
on("keydown", "[data-aside]", (field, event) => {
  if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
  event.preventDefault();
  field.blur();
  if (event.key === "Enter") one("[data-save-note]", field.form)?.click();
});
