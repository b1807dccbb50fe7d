// The tree of a run's steps. Its rows are a flat list, in which a row's level says what lies under it.
"use strict";

const tree = one("#tree");
const level = (row) => Number(row.getAttribute("aria-level"));
const stepRows = () => all("[role=treeitem]", tree);
const openRow = () => one("[aria-selected]", tree);

function applyFolds() {
  let foldedAt = Infinity;
  for (const row of stepRows()) {
    const isUnder = level(row) > foldedAt;
    if (row.hidden !== isUnder) row.hidden = isUnder;
    if (!isUnder) foldedAt = row.getAttribute("aria-expanded") === "false" ? level(row) : Infinity;
  }
  for (const chunk of all(".rows:not([hx-get])", tree)) chunk.style.setProperty("--rows", all(":scope > :not([hidden])", chunk).length);
}

function setExpanded(rows, expanded) {
  rows.forEach((row) => row.setAttribute("aria-expanded", expanded));
  applyFolds();
}

function ancestors(row) {
  const rows = stepRows(), found = [];
  for (let at = rows.indexOf(row), depth = level(row); at >= 0; at--) {
    if (level(rows[at]) >= depth) continue;
    found.push(rows[at]);
    depth = level(rows[at]);
  }
  return found;
}

// One request at a time, and then only the row that is open by then.
let loadingStep;
function loadStep() {
  if (loadingStep) return;
  const number = (loadingStep = openRow().dataset.step), pane = one("#step");
  const address = new URL(location);
  address.searchParams.set("at", number);
  history.replaceState(history.state, "", address);
  pane.setAttribute("aria-busy", "true");
  const done = () => {
    loadingStep = null;
    pane.removeAttribute("aria-busy");
    pane.scrollTop = 0;
    if (openRow().dataset.step !== number) loadStep();
  };
  htmx.ajax("GET", `${tree.dataset.address}${number}/`, { source: pane, target: pane, swap: "innerHTML" }).then(done, done);
}

function openStep(row) {
  if (!row) return;
  if (row.hidden) setExpanded(ancestors(row), true);
  const before = openRow();
  before.removeAttribute("aria-selected");
  before.tabIndex = -1;
  row.setAttribute("aria-selected", "true");
  row.tabIndex = 0;
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
  if (row !== before) loadStep();
}

function showStep(row) {
  openStep(row);
  one("#steps").scrollIntoView({ block: "nearest" });
}

on("click", "[role=treeitem]", (row, event) => {
  if (!isPlainClick(event)) return;
  event.preventDefault();
  const expanded = row.getAttribute("aria-expanded");
  if (expanded && (event.target.matches("i") || !event.detail)) setExpanded([row], expanded === "false");
  openStep(row);
});
on("keydown", "[role=treeitem]", (row, event) => {
  const rows = stepRows().filter((each) => !each.hidden), at = rows.indexOf(row);
  const expanded = row.getAttribute("aria-expanded");
  const move = (by) => openStep(rows[Math.max(0, Math.min(rows.length - 1, at + by))]);
  const act = {
    ArrowDown: () => move(1),
    ArrowUp: () => move(-1),
    PageDown: () => move(15),
    PageUp: () => move(-15),
    Home: () => move(-at),
    End: () => move(rows.length),
    ArrowRight: () => (expanded === "false" ? setExpanded([row], true) : expanded && move(1)),
    ArrowLeft: () => (expanded === "true" ? setExpanded([row], false) : openStep(ancestors(row)[0])),
  }[event.key];
  if (!act || !isPlainClick(event)) return;
  event.preventDefault();
  act();
});
on("click", "[data-opens-step]", (link, event) => {
  const row = one(`[data-step="${link.dataset.opensStep}"]`, tree);
  if (!row || !isPlainClick(event)) return;
  event.preventDefault();
  showStep(row);
});
on("click", "[data-focus-tree]", () => showStep(openRow()));
on("click", "[data-next-failed]", () => {
  const failed = all(".failed", tree), current = openRow();
  showStep(failed.find((row) => current.compareDocumentPosition(row) & Node.DOCUMENT_POSITION_FOLLOWING) ?? failed[0]);
});
// htmx's own swap would search each of thousands of rows for attributes that none has.
tree.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.shouldSwap || detail.isError) return;
  detail.shouldSwap = false;
  detail.target.outerHTML = detail.serverResponse;
  if (one("[aria-expanded=false]", tree)) applyFolds();
});
tree.scrollTop = openRow().getBoundingClientRect().top - tree.getBoundingClientRect().top - tree.clientHeight / 2;
