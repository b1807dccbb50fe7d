// The playground's page. Requests go one at a time, and each reads the editor as it is sent, so none undoes another.
"use strict";

const SETS_TERMS = ["terms", "run", "afresh", "save"];
const draft = one("#draft");
const address = () => `${location.pathname}?try=${one("#held").dataset.try}`;
let queue = Promise.resolve();
let edits = 0, keptEdits = 0, keeping, looking;

function showKept() {
  one("#kept").textContent = edits === keptEdits ? "Draft kept" : "";
}

function request(verb, values) {
  queue = queue.then(async () => {
    clearTimeout(looking);
    const sent = edits, held = one("#held"), board = one("#board");
    const opened = all("details[open]", board).map((fold) => fold.id);
    const source = verb === "POST" ? draft : one("#kept");
    values.drawn = board.dataset.drawn;
    // htmx has shown the failure already.
    await htmx.ajax(verb, address(), { source, target: "#kept", swap: "none", values }).catch(() => {});
    if (held !== one("#held")) {
      keptEdits = sent;
      history.replaceState(history.state, "", address());
      showKept();
    }
    if (board !== one("#board")) {
      for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
      if (!SETS_TERMS.includes(values.do)) followTerms(board.dataset, one("#board").dataset);
      showCurrentTry();
      settle();
    }
    // Another tab may run a try too, and a draft that could not be kept is sent again.
    looking = setTimeout(look, one("#board[data-busy]") ? 200 : 3000);
  });
  return queue;
}

function act(what, more = {}) {
  if (what === "keep" || SETS_TERMS.includes(what)) clearTimeout(keeping);
  return request("POST", { do: what, ...more });
}

function look() {
  const selection = getSelection();
  if (edits !== keptEdits) act("keep");
  else if (document.hidden || (!selection.isCollapsed && one("#board").contains(selection.anchorNode))) looking = setTimeout(look, 500);
  else request("GET", {});
}

// Run sends the fields, so when another tab changes the terms they must say what the board says.
function followTerms(was, now) {
  if (was.cap !== now.cap) one("#cap").value = now.cap;
  if (was.paid !== now.paid) for (const box of all("[name=paid]", draft)) box.checked = now.paid.split(" ").includes(box.value);
}

function showCurrentTry() {
  const current = one("#board .segments [aria-current]");
  if (current) current.parentElement.scrollLeft = current.offsetLeft - current.parentElement.offsetLeft - 200;
}

on("input", "#draft :is(input, textarea):not([data-term])", () => {
  edits += 1;
  showKept();
  clearTimeout(keeping);
  keeping = setTimeout(act, 400, "keep");
});
on("change", "[data-term]", () => act("terms"));
// The second half of a double click would pay for a second fresh try, or remove the next case.
on("click", "[data-do]", (button, event) => event.detail > 1 || act(button.dataset.do));
on("submit", "#draft", (form, event) => event.preventDefault());
on("submit", "#adding", async (form, event) => {
  event.preventDefault();
  const board = one("#board");
  await act("add", { case: form.elements.case.value });
  if (board !== one("#board")) form.reset();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.repeat) return;
  event.preventDefault();
  act("run");
});

// Leaving within a moment of the last key must not lose it.
addEventListener("pagehide", () => {
  if (edits === keptEdits) return;
  const body = new URLSearchParams(new FormData(draft));
  body.set("do", "keep");
  fetch(address(), { method: "POST", body, keepalive: true, headers: { "X-CSRFToken": document.body.dataset.csrf } });
});

if (/Mac/.test(navigator.platform)) one("#draft kbd").textContent = "⌘ ↵";
history.replaceState(history.state, "", address());
showCurrentTry();
looking = setTimeout(look, 200);
