// What every page does in the browser. Markup opts in through data- attributes, since the policy forbids inline script.
"use strict";

const root = document.documentElement;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const chartsUrl = document.currentScript.dataset.charts;

function on(type, selector, handle, capture = false) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  }, capture);
}

// Zone and theme are cookies, so that the server draws the page right the first time.

function remember(name, value) {
  document.cookie = `evalsite-${name}=${value}; path=/; max-age=31536000; samesite=lax`;
}

const zoneCookie = () => document.cookie.match(/(?:^|; )evalsite-zone=([^;]*)/)?.[1];
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && zoneCookie() !== zone) {
  remember("zone", zone);
  if (zoneCookie() === zone && root.dataset.zone !== zone) location.reload();
}

const systemDark = matchMedia("(prefers-color-scheme: dark)");
on("click", "[data-toggle-theme]", () => {
  const system = systemDark.matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  remember("theme", root.dataset.theme);
  drawCharts(true);
});
systemDark.addEventListener("change", () => drawCharts(true));

function drawCharts(again = false) {
  if (!one("[data-chart]")) return;
  import(chartsUrl).then((charts) => charts.draw(again)).catch(() => toast("A chart could not be drawn.", "bad"));
}

// Messages

function toast(text, tone = "good") {
  const shelf = one("#toasts");
  all(".notice", shelf).find((shown) => one(".message", shown).textContent === text)?.remove();
  const notice = one(`#toast-${tone}`).content.firstElementChild.cloneNode(true);
  one(".message", notice).textContent = text;
  shelf.append(notice);
  if (tone === "good") setTimeout(() => notice.remove(), 4000);
  return notice;
}

let unreachable;
on("click", "[data-dismiss]", (button) => button.closest(".notice").remove());
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain") && xhr.responseText;
  toast(explained || `The request failed with status ${xhr.status}.`, "bad");
});
document.addEventListener("htmx:sendError", () => {
  unreachable = toast("evalsite does not answer. Check that `evalsite up` is still running.", "bad");
});
document.addEventListener("htmx:afterOnLoad", () => unreachable?.remove());
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb !== "get") detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
});

on("click", "[data-copy]", async (button) => {
  const source = one("pre", button.parentElement);
  try {
    await navigator.clipboard.writeText(source.textContent);
    toast("Copied.");
  } catch {
    // Only a secure origin has a clipboard.
    getSelection().selectAllChildren(source);
    toast("The text is selected. Copy it with the keyboard.");
  }
});

// Asking first, and sending a form only once

function ask(question, proceed) {
  const dialog = one("#confirm");
  one("p", dialog).textContent = question;
  dialog.returnValue = "";
  dialog.addEventListener("close", () => dialog.returnValue === "yes" && proceed(), { once: true });
  dialog.showModal();
}

let confirmed;
on("submit", "form", (form, event) => {
  const question = event.submitter?.dataset.confirm || form.dataset.confirm;
  if (!question || confirmed === form) return;
  event.preventDefault();
  event.stopPropagation();
  ask(question, () => {
    confirmed = form;
    form.requestSubmit(event.submitter);
    confirmed = null;
  });
}, true);
document.addEventListener("htmx:confirm", (event) => {
  if (!event.detail.question) return;
  event.preventDefault();
  ask(event.detail.question, () => event.detail.issueRequest(true));
});
on("submit", "form[method=post]", (form, event) => {
  if (event.defaultPrevented) return;
  if (form.hasAttribute("aria-busy")) event.preventDefault();
  form.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => all("form[aria-busy]").forEach((form) => form.removeAttribute("aria-busy")));
on("change", "[data-submit]", (control) => control.form.requestSubmit());

// Regions: a link or a filter replaces one part of the page, and the address follows.

// One at a time, and only the last that was asked for meanwhile: htmx reports an aborted request as an error.
let swapping, nextSwap;
function swap(region, url) {
  nextSwap = swapping && [region.id, url];
  if (swapping) return;
  swapping = true;
  region.setAttribute("aria-busy", "true");
  const done = () => {
    swapping = false;
    region.removeAttribute("aria-busy");
    if (nextSwap && one(`#${nextSwap[0]}`)) swap(one(`#${nextSwap[0]}`), nextSwap[1]);
  };
  htmx.ajax("GET", url, { source: "#swapper", target: region, select: `#${region.id}`, swap: "outerHTML" }).then(done, done);
}

const isPlainClick = (event) => !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
on("click", "a[data-swap]", (link, event) => {
  const region = link.dataset.swap ? one(link.dataset.swap) : link.closest("[data-region]");
  if (!region || !isPlainClick(event)) return;
  event.preventDefault();
  // The links of a region that is about to be replaced would undo what was just asked for.
  if (!link.closest("[data-region][aria-busy]")) swap(region, link.getAttribute("href"));
});

let typing;
function filter(form) {
  clearTimeout(typing);
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== "")).toString();
  swap(one(form.dataset.filter), location.pathname + (query && `?${query}`));
}
on("input", "form[data-filter]", (form, event) => {
  clearTimeout(typing);
  one(form.dataset.filter).setAttribute("aria-busy", "true");
  typing = setTimeout(filter, event.target.matches("select, [type=radio], [type=checkbox]") ? 0 : 250, form);
});
on("submit", "form[data-filter]", (form, event) => {
  event.preventDefault();
  filter(form);
});
document.addEventListener("htmx:pushedIntoHistory", () => all("a[data-with-filter]").forEach((link) => (link.search = location.search)));
// A target may be replaced while its request is under way, and then its events no longer reach the document.
// A link's answer goes to the region that took its place. Any other is for something that is gone.
document.addEventListener("htmx:beforeSend", ({ detail: { xhr, target } }) => {
  const follow = (event) => {
    if (event.detail.xhr !== xhr || target.isConnected) return;
    const successor = event.detail.requestConfig.elt.isConnected && document.getElementById(target.id);
    if (successor) event.detail.target = successor;
    else event.preventDefault();
  };
  target.addEventListener("htmx:beforeSwap", follow);
  xhr.addEventListener("loadend", () => target.removeEventListener("htmx:beforeSwap", follow));
});

function isInUse(element) {
  const selection = getSelection();
  const selecting = !selection.isCollapsed && element.contains(selection.anchorNode);
  return selecting || one("dialog[open]") || one(".menu[open], [data-tick]:checked, span:focus-visible", element);
}
function holdPoll(event) {
  const element = event.detail.requestConfig.elt;
  // A busy region is about to be drawn for another address.
  if (element.matches("[data-poll]") && (document.hidden || element.matches("[aria-busy]") || isInUse(element))) event.preventDefault();
}
document.addEventListener("htmx:beforeRequest", holdPoll);
document.addEventListener("htmx:beforeSwap", holdPoll);

// What a poll draws again stays scrolled to where the reader had it.
document.addEventListener("htmx:beforeSwap", ({ detail: { requestConfig: { elt }, target } }) => {
  if (!elt.matches("[data-poll]") || !target.id) return;
  const boxes = (region) => all(".scroll, .value", region);
  const places = boxes(target).map((box) => [box.scrollLeft, box.scrollTop]);
  // The swap itself follows this event at once.
  queueMicrotask(() => {
    const drawn = document.getElementById(target.id);
    if (drawn) boxes(drawn).forEach((box, index) => places[index] && box.scrollTo(...places[index]));
  });
});

// Tables

on("click", "tr[data-href]", (row, event) => {
  if (event.target.closest("a, button, input, label, summary, td:has(> input)") || !getSelection().isCollapsed) return;
  if (isPlainClick(event)) location.assign(row.dataset.href);
  else open(row.dataset.href);
});

function countTicks() {
  for (const form of all("form:has([data-tick])")) {
    const count = all("[data-tick]:checked", form).length;
    all("[data-tick-count]", form).forEach((label) => (label.textContent = count));
    for (const control of all("[data-needs-ticks]", form)) {
      const wanted = control.dataset.needsTicks || "1+";
      control.disabled = wanted.endsWith("+") ? count < parseInt(wanted) : count !== Number(wanted);
    }
  }
}
on("change", "[data-tick-all]", (box) => all("[data-tick]", box.form).forEach((tick) => (tick.checked = box.checked)));
on("change", "[data-tick], [data-tick-all]", countTicks);

// Menus and keys

document.addEventListener("click", (event) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target) && !event.target.closest("a");
});
on("toggle", ".menu[open]", (menu) => {
  const panel = one(":scope > div", menu);
  panel.style.translate = "";
  panel.style.translate = `${Math.max(0, 12 - panel.getBoundingClientRect().left)}px`;
}, true);

const shortcuts = () => all("[data-key]").filter((element) => element.checkVisibility() && !element.disabled);
const TAKES_KEYS = "textarea, select, input:not([type=checkbox], [type=radio])";
let prefix = "";
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    for (const menu of all(".menu[open]")) {
      menu.open = false;
      one("summary", menu).focus();
    }
  }
  // A select keeps the focus after a choice, and a letter would choose again.
  const yields = event.target.matches("[data-keys-first] select");
  const writing = !yields && event.target.closest(TAKES_KEYS);
  if (writing || event.metaKey || event.ctrlKey || event.altKey || event.repeat || one("dialog[open]")) return;
  const pressed = prefix + event.key;
  prefix = pressed === "g" ? "g " : "";
  const element = shortcuts().find((candidate) => candidate.dataset.key === pressed);
  if (element || (yields && /^\S$/.test(event.key))) event.preventDefault();
  if (!element) return;
  if (element.matches(TAKES_KEYS)) element.focus();
  else element.click();
});
on("click", "[data-shortcuts]", () => {
  one("#keys").replaceChildren(...shortcuts().reverse().flatMap((element) => {
    const [term, key, meaning] = ["dt", "kbd", "dd"].map((name) => document.createElement(name));
    const words = element.cloneNode(true);
    one("kbd", words)?.remove();
    key.textContent = element.dataset.key;
    meaning.textContent = element.getAttribute("aria-label") || words.textContent || element.labels?.[0]?.textContent;
    term.append(key);
    return [term, meaning];
  }));
  one("#shortcuts").showModal();
});

// See narrow.css. A table whose meaning is in its grid keeps it, and scrolls.
function stackWideTables() {
  if (!matchMedia("(max-width: 600px)").matches) return;
  for (const table of all(".scroll table:not(.stacked, .matrix, .confusion, .grid, .prose *)")) {
    if (!table.tHead || table.offsetWidth <= table.parentElement.clientWidth + 1) continue;
    const columns = [...table.tHead.rows[0].cells].flatMap((head) => [columnName(head), ...Array(head.colSpan - 1)]);
    for (const cell of all(":scope > tbody > tr:not(.detail) > td:not([colspan])", table)) {
      if (!cell.childElementCount && !cell.textContent.trim()) cell.dataset.blank = "";
      else if (cell.cellIndex && columns[cell.cellIndex]) cell.dataset.column = columns[cell.cellIndex];
    }
    table.classList.add("stacked");
  }
}
function columnName(head) {
  const words = head.cloneNode(true);
  all(".sr-only, .aim, #order-score b", words).forEach((part) => part.remove());
  const name = head.closest(".sr-only") ? "" : words.textContent.trim().replace(/,$/, "");
  return name.length > 32 ? `${name.slice(0, 31)}…` : name;
}
document.addEventListener("htmx:afterSwap", stackWideTables);

// Whatever scrolls must be within reach of the keyboard.
function settle() {
  stackWideTables();
  for (const box of all(".scroll, .value, .code pre")) {
    if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  }
  countTicks();
  drawCharts();
}
document.addEventListener("htmx:afterSettle", settle);
document.addEventListener("toggle", settle, true);
addEventListener("resize", settle);
settle();
const current = one(".side [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 3;
