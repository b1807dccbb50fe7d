// Reading an upload in another way loads the page again, and takes along what was typed: see datasets/choices.py.
"use strict";

function typedIn(control) {
  if (control.type === "checkbox") return control.checked ? "on" : "";
  return control.matches("select") ? control.selectedOptions[0].text : control.value;
}

function addChoices(parameters) {
  for (const control of all("[data-keep]")) {
    const { keep, guess } = control.dataset;
    if (typedIn(control) !== guess || parameters.has(keep)) parameters.set(keep, typedIn(control));
  }
}

one("#layout").addEventListener("formdata", (event) => addChoices(event.formData));

// The value of data-reread starts the parameters that the link is there to replace.
on("click", "a[data-reread]", (link) => {
  const url = new URL(link.href);
  const parameters = url.searchParams;
  const here = new URLSearchParams(location.search);
  addChoices(parameters);
  for (const input of all("#layout input[type=text]")) {
    const isLinks = parameters.get(input.name) !== here.get(input.name);
    if (!isLinks && input.value !== input.defaultValue) parameters.set(input.name, input.value);
  }
  for (const name of [...parameters.keys()]) {
    if (link.dataset.reread && name.startsWith(link.dataset.reread)) parameters.delete(name);
  }
  link.href = url;
});
