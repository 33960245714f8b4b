
// The table holds only the fits that have the chosen coefficient, with its bounds in their cells.
const bounds = JSON.parse(document.getElementById("bounds").textContent);
const choice = document.getElementById("coefficient");
const fits = document.getElementById("fits");
const everyRow = [...fits.tBodies[0].rows];

function fill(cell, content, sortValue) {
  cell.replaceChildren(...content);
  if (sortValue === null) delete cell.dataset.value;
  else cell.dataset.value = sortValue;
}

// A line may break between intervals, but not within one.
function union(parts) {
  const spans = parts.map((text) => Object.assign(document.createElement("span"), { textContent: text }));
  return spans.flatMap((span) => [" \u222a ", span]).slice(1);
}

function showCoefficient() {
  const rows = Object.entries(bounds[choice.value]).map(([index, bound]) => {
    const [, intervals, width, marks] = everyRow[index].cells;
    fill(intervals, union(bound.parts), bound.low);
    fill(width, [bound.width ?? ""], bound.width);
    fill(marks, [bound.marks], null);
    everyRow[index].hidden = false;
    return everyRow[index];
  });
  fits.tBodies[0].replaceChildren(...rows);
  for (const heading of fits.tHead.rows[0].cells) heading.ariaSort = null;
  document.querySelector("#Fits input").dispatchEvent(new Event("input"));
}

choice.addEventListener("change", showCoefficient);
onReturn(showCoefficient);
showCoefficient();
