// Enter in a note would press the first answer. It hands the keys back to the page instead, as Escape does.
"use strict";

document.addEventListener("keydown", (event) => {
  if (!event.target.matches("[data-aside]") || !["Enter", "Escape"].includes(event.key) || event.isComposing) return;
  event.preventDefault();
  event.target.blur();
});
