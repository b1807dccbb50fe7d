// The gauge form. It shows the fields that its choices call for, and hidden ones keep what was typed.
"use strict";

const gaugeForm = document.getElementById("gauge-form");
const checkOfGoal = new Map(), chosenFields = new Set();
let lastGoal;

// A goal sets the kind of judge and narrows the checks. It proposes a field until that has once held anything else.
function followGoal() {
  const goal = gaugeForm.querySelector("[name=goal]:checked");
  if (!goal) return;
  const fields = gaugeForm.elements, checks = goal.dataset.checks.split(" ").filter(Boolean);
  fields.kind.value = goal.dataset.kind;
  for (const name of lastGoal?.isConnected ? ["candidate", "reference"] : []) {
    if (fields[name].value !== lastGoal.dataset[name]) chosenFields.add(name);
    if (!chosenFields.has(name)) fields[name].value = goal.dataset[name];
  }
  lastGoal = goal;
  if (!checks.length) return;
  for (const option of fields.check.options) option.hidden = option.disabled = !checks.includes(option.value);
  if (!checks.includes(fields.check.value)) fields.check.value = checkOfGoal.get(goal.value) ?? checks[0];
  checkOfGoal.set(goal.value, fields.check.value);
}

// data-when="kind=exec labels" shows an element while that field has one of those values.
function followChoices() {
  followGoal();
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

// The datasets follow the judge, and then what it was tried on, until someone ticks them by hand.
gaugeForm.addEventListener("input", ({ target }) => {
  if (target.name === "datasets") gaugeForm.elements.follows.value = "";
}, true);
document.addEventListener("htmx:afterSwap", ({ target }) => {
  const { follows, near } = gaugeForm.elements;
  if (!follows.value) return;
  const proposed = target.querySelector("[data-datasets]")?.dataset.datasets.split(" ");
  if (proposed) gaugeForm.querySelectorAll("[name=datasets]").forEach((box) => (box.checked = proposed.includes(box.value)));
  const tried = target.querySelector("[data-tried-on]")?.dataset.triedOn;
  if (tried && !new URLSearchParams(location.search).get("dataset")) {
    near.value = tried;
    near.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

on("click", "[data-fill]", (button) => {
  const input = document.getElementById(button.dataset.fill);
  input.value = button.value;
  input.dispatchEvent(new Event("input", { bubbles: true }));
});
