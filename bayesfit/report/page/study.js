
// The table holds only the fits that have the chosen coefficient, with its bounds in their cells.
const bounds = JSON.parse(document.getElementById("bounds").textContent);
const choice = document.getElementById("coefficient");
const fits = document.getElementById("fits");
const everyRow = [...fits.tBodies[0].rows];

function showCoefficient() {
  const rows = Object.entries(bounds[choice.value]).map(([index, texts]) => {
    texts.forEach((text, column) => {
      const cell = everyRow[index].cells[column + 1];
      cell.textContent = text;
      if (text && column < 3) cell.dataset.value = text;
      else delete cell.dataset.value;
    });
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
