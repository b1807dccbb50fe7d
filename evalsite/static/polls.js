// A click may replace a polled region while its poll is under way. That answer is then for an address that is gone.
"use strict";

document.addEventListener("htmx:beforeRequest", ({ detail: { elt } }) => {
  if (!elt.matches("[data-poll]")) return;
  // The event of a detached element never reaches the document.
  elt.addEventListener("htmx:beforeSwap", (event) => elt.isConnected || event.preventDefault(), { once: true });
});
