"use strict";

// Draws the stored contours of any two coefficients. report/pairs.py describes the packing.
const stored = JSON.parse(document.getElementById("pair-data").textContent);
const [chooseX, chooseY, plane, key] = ["choose-x", "choose-y", "plane", "key"].map((id) => document.getElementById(id));
const LEFT = 70, RIGHT = 545, TOP = 10, BOTTOM = 440;

// For each level, a list of paths; or null if the fit has no contours for this pair.
function regions(fit, x, y) {
  const packed = fit.pairs[`${Math.min(x, y)} ${Math.max(x, y)}`];
  if (!packed) return null;
  const [x0, y0, width, height] = packed.box;
  const unpack = (text) => {
    const view = new DataView(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer);
    return Array.from({ length: view.byteLength / 4 }, (_, i) => {
      const point = [x0 + (view.getUint16(4 * i) / 65535) * width, y0 + (view.getUint16(4 * i + 2) / 65535) * height];
      return x < y ? point : point.reverse();
    });
  };
  return packed.levels.map((paths) => paths.map(unpack));
}

function add(tag, attributes, text = "") {
  const element = plane.appendChild(document.createElementNS(plane.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
}

function scale(values, from, to) {
  let low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const size = high - low || Math.abs(high) || 1;
  if (low > 0 && low < 3 * size) low = 0; // show the SM unless it is far away
  if (high < 0 && -high < 3 * size) high = 0;
  const margin = 0.08 * (high - low || size);
  [low, high] = [low - margin, high + margin];
  const power = 10 ** Math.floor(Math.log10((high - low) / 7));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => (high - low) / step <= 7);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(Number((i * step).toPrecision(12)));
  return { ticks, holdsZero: low < 0 && high > 0, at: (value) => from + ((value - low) / (high - low)) * (to - from) };
}

function draw() {
  const [x, y] = [chooseX.selectedIndex, chooseY.selectedIndex];
  const fits = stored.map((fit) => ({ ...fit, regions: regions(fit, x, y) }));
  plane.replaceChildren();
  key.replaceChildren();
  if (x === y) return key.append("Choose two different coefficients.");
  for (const fit of fits) {
    const entry = key.appendChild(document.createElement("span"));
    entry.textContent = fit.regions ? `■ ${fit.name}` : `${fit.name} has no contours for this pair`;
    entry.style.color = fit.colour;
  }
  const points = fits.flatMap((fit) => fit.regions?.flat(2) ?? []);
  if (!points.length) return;
  const across = scale(points.map((point) => point[0]), LEFT, RIGHT);
  const up = scale(points.map((point) => point[1]), BOTTOM, TOP);
  for (const tick of across.ticks) {
    add("path", { d: `M${across.at(tick)} ${TOP}V${BOTTOM}`, stroke: "#e8ebee" });
    add("text", { x: across.at(tick), y: BOTTOM + 17, "text-anchor": "middle" }, tick);
  }
  for (const tick of up.ticks) {
    add("path", { d: `M${LEFT} ${up.at(tick)}H${RIGHT}`, stroke: "#e8ebee" });
    add("text", { x: LEFT - 6, y: up.at(tick) + 4, "text-anchor": "end" }, tick);
  }
  for (const fit of fits) {
    for (const paths of fit.regions ?? []) {
      const d = paths.map((path) => `M${path.map(([u, v]) => `${across.at(u)} ${up.at(v)}`).join("L")}Z`).join("");
      add("path", { class: "region", d, fill: fit.colour, stroke: fit.colour, "fill-opacity": 0.25 });
    }
  }
  if (across.holdsZero && up.holdsZero) {
    add("path", { d: `M${across.at(0) - 6} ${up.at(0)}h12m-6 -6v12`, stroke: "black", "stroke-width": 1.5 });
  }
  add("path", { d: `M${LEFT} ${TOP}H${RIGHT}V${BOTTOM}H${LEFT}Z`, fill: "none", stroke: "black" });
  add("text", { x: (LEFT + RIGHT) / 2, y: BOTTOM + 38, "text-anchor": "middle" }, chooseX.value);
  add("text", { transform: `translate(13 ${(TOP + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" }, chooseY.value);
}

chooseX.addEventListener("change", draw);
chooseY.addEventListener("change", draw);
draw();
