// The gauge form shows the fields that its choices call for. Hidden ones keep what was typed.
"use strict";

// data-when="kind=exec labels" shows an element while that field has one of those values.
function followChoices() {
  for (const part of document.querySelectorAll("[data-when]")) {
    const [name, values] = part.dataset.when.split("=");
    part.hidden = !values.split(" ").includes(part.closest("form").elements[name].value);
  }
}
document.addEventListener("input", followChoices);
document.addEventListener("htmx:afterSwap", ({ target }) => {
  followChoices();
  target.querySelector('[aria-invalid="true"]')?.focus();
});
addEventListener("pageshow", followChoices);
followChoices();

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-fill]")) return;
  const input = document.getElementById(target.dataset.fill);
  input.value = target.value;
  input.dispatchEvent(new Event("input", { bubbles: true }));
});
