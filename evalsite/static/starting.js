// Back may fetch a form again. With its stamp in the address it is still the same form, and starts nothing twice.
"use strict";

document.addEventListener("submit", ({ target: form }) => {
  if (!form.matches(".starting")) return;
  const values = new URLSearchParams(new FormData(form));
  values.delete("csrfmiddlewaretoken");
  history.replaceState(history.state, "", `${location.pathname}?${values}`);
});
