// A confusion matrix is one stop for Tab, and the arrow keys move among its cells that have runs.
(() => {
  const stopAt = (link) => {
    for (const other of link.closest("table").querySelectorAll("a:not([tabindex='-1'])")) other.tabIndex = -1;
    link.tabIndex = 0;
  };
  const prepare = () => {
    const start = document.querySelector(".matrix [aria-current]") ?? document.querySelector(".matrix a");
    if (start && !document.querySelector(".matrix a[tabindex='0']")) stopAt(start);
  };
  const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

  const neighbour = (link, [down, right]) => {
    const cell = link.parentElement;
    const row = link.closest("tbody").rows[cell.parentElement.sectionRowIndex + down];
    const distance = (other) => other.parentElement.cellIndex - cell.cellIndex;
    const links = [...(row?.querySelectorAll("a") ?? [])].filter((other) => down || distance(other) * right > 0);
    return links.sort((a, b) => Math.abs(distance(a)) - Math.abs(distance(b)))[0];
  };

  document.addEventListener("keydown", (event) => {
    const link = event.target.closest?.(".matrix a");
    if (!link || !STEPS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const next = neighbour(link, STEPS[event.key]);
    if (!next) return;
    stopAt(next);
    next.focus({ preventScroll: true });
    next.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  document.addEventListener("DOMContentLoaded", () => {
    prepare();
    const open = document.querySelector(".matrix [aria-current]");
    if (!open) return;
    const box = open.closest(".scroll");
    const [cell, frame] = [open.getBoundingClientRect(), box.getBoundingClientRect()];
    box.scrollBy(cell.left - frame.left - 0.6 * frame.width, cell.top - frame.top - 0.6 * frame.height);
  });
  document.addEventListener("htmx:afterSettle", prepare);
})();
