"use strict";

// The browser puts back what was typed or chosen when one returns to the page, and fires no event for that.
function onReturn(update) {
  addEventListener("pageshow", () => setTimeout(update));
}

// Numbers sort as numbers, before any text; empty cells stay last in either direction.
function compareCells(a, b, direction) {
  const rank = (cell) => ("value" in cell.dataset ? 0 : cell.textContent ? 1 : 2);
  if (rank(a) !== rank(b)) return rank(a) - rank(b);
  if (rank(a) === 0) return direction * (a.dataset.value - b.dataset.value);
  return direction * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
}

// A total is in the table's foot, and so takes no part in sorting or filtering.
function makeSortable(table) {
  const body = table.tBodies[0];
  const headings = [...table.tHead.lastElementChild.cells];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = direction > 0 ? "ascending" : "descending";
      body.append(...[...body.rows].sort((a, b) => compareCells(a.cells[column], b.cells[column], direction)));
    });
  });
}

function makeFilterable(table) {
  const article = table.closest("article");
  const [box, status] = [article.querySelector("input"), article.querySelector("[role=status]")];
  function filter() {
    const wanted = box.value.trim().toLowerCase();
    if (!wanted && !status.textContent) return;
    const rows = [...table.tBodies[0].rows];
    for (const row of rows) row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
    const shown = rows.filter((row) => !row.hidden).length;
    if (!wanted) status.textContent = "";
    else if (shown) status.textContent = `${shown} of ${rows.length} rows have "${wanted}".`;
    else status.textContent = `No row has "${wanted}".`;
  }
  box.addEventListener("input", filter);
  onReturn(filter);
}

for (const table of document.querySelectorAll("table")) {
  makeSortable(table);
  makeFilterable(table);
}
