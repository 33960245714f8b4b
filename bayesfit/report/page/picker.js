"use strict";

// Draws the stored contours of any two coefficients. report/pairs.py describes the packing.
const stored = JSON.parse(document.getElementById("pair-data").textContent);
const element = (id) => document.getElementById(id);
const [chooseX, chooseY, plane] = ["choose-x", "choose-y", "plane"].map(element);
const entries = [...element("key").children];
const LEFT = 80, RIGHT = 545, TOP = 10, BOTTOM = 440;
let view = null; // [low, high] for x and for y

// For each level, a list of paths; or null if the fit has no contours for this pair.
function regions(fit, x, y) {
  const packed = fit.pairs[`${Math.min(x, y)} ${Math.max(x, y)}`];
  if (!packed) return null;
  const [x0, y0, width, height] = packed.box;
  const unpack = (text) => {
    const data = new DataView(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer);
    return Array.from({ length: data.byteLength / 4 }, (_, i) => {
      const point = [x0 + (data.getUint16(4 * i) / 65535) * width, y0 + (data.getUint16(4 * i + 2) / 65535) * height];
      return x < y ? point : point.reverse();
    });
  };
  return packed.levels.map((paths) => paths.map(unpack));
}

const chosenPair = () => [chooseX.selectedIndex, chooseY.selectedIndex];

function shownFits() {
  const fits = stored.fits.map((fit) => ({ colour: fit.colour, regions: regions(fit, ...chosenPair()) }));
  return fits.filter((fit, index) => fit.regions && entries[index].querySelector("input").checked);
}

// As in the figures, a fit that is far wider than another runs off the axis.
function wholeRange(fits, axis) {
  const ranges = fits.map((fit) => {
    const values = fit.regions.flat(2).map((point) => point[axis]);
    return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  });
  const narrowest = Math.min(...ranges.map(([low, high]) => high - low || Infinity));
  const ends = ranges.filter(([low, high]) => high - low <= stored.wider * narrowest).flat();
  let [low, high] = [Math.min(...ends), Math.max(...ends)];
  const size = high - low || Math.abs(high) || 1;
  const sm = stored.sm[chosenPair()[axis]];
  if (Math.max(low - sm, sm - high) < 3 * size) [low, high] = [Math.min(low, sm), Math.max(high, sm)];
  const margin = 0.08 * (high - low || size);
  return [low - margin, high + margin];
}

function add(parent, tag, attributes, text = "") {
  const child = parent.appendChild(document.createElementNS(plane.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return child;
}

function scale([low, high], from, to) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => (high - low) / step <= 6);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(Number((i * step).toPrecision(12)));
  return { ticks, at: (value) => from + ((value - low) / (high - low)) * (to - from) };
}

// The name ends where its symbol starts.
function addTitle(index, transform) {
  const [group, symbol] = [add(plane, "g", { transform }), stored.symbols[index]];
  add(group, "text", { class: "title", "text-anchor": symbol ? "end" : "middle" }, stored.names[index]);
  if (symbol) add(group, "use", { href: `#${symbol[0]}`, transform: "translate(8 0) scale(0.17)" });
}

function describeFits() {
  const pair = chosenPair();
  stored.fits.forEach((fit, index) => {
    const marked = pair.filter((own) => fit.marks[own].length);
    const said = marked.map((own) => `${stored.names[own]}: ${fit.marks[own].join(", ")}.`);
    if (!regions(fit, ...pair)) said.unshift("has no contours for this pair.");
    entries[index].querySelector(".note").textContent = pair[0] === pair[1] ? "" : said.join(" ");
  });
}

function draw() {
  const [x, y] = chosenPair();
  const fits = shownFits();
  plane.replaceChildren();
  describeFits();
  element("problem").textContent = x === y ? "Choose two different coefficients." : fits.length ? "" : "There is nothing to draw.";
  if (!fits.length) return;
  view ??= [wholeRange(fits, 0), wholeRange(fits, 1)];
  const [across, up] = [scale(view[0], LEFT, RIGHT), scale(view[1], BOTTOM, TOP)];
  for (const tick of across.ticks) {
    add(plane, "path", { d: `M${across.at(tick)} ${TOP}V${BOTTOM}`, stroke: "#e8ebee" });
    add(plane, "text", { x: across.at(tick), y: BOTTOM + 18, "text-anchor": "middle" }, tick);
  }
  for (const tick of up.ticks) {
    add(plane, "path", { d: `M${LEFT} ${up.at(tick)}H${RIGHT}`, stroke: "#e8ebee" });
    add(plane, "text", { x: LEFT - 6, y: up.at(tick) + 4, "text-anchor": "end" }, tick);
  }
  const box = { x: LEFT, y: TOP, width: RIGHT - LEFT, height: BOTTOM - TOP };
  const inside = add(plane, "svg", { ...box, viewBox: Object.values(box).join(" ") }); // which clips
  for (const fit of fits) {
    for (const paths of fit.regions) {
      const d = paths.map((path) => `M${path.map(([u, v]) => `${across.at(u)} ${up.at(v)}`).join("L")}Z`).join("");
      add(inside, "path", { class: "region", d, fill: fit.colour, stroke: fit.colour, "fill-opacity": 0.25 });
    }
  }
  const cross = `M${across.at(stored.sm[x]) - 6} ${up.at(stored.sm[y])}h12m-6 -6v12`;
  add(inside, "path", { class: "sm", d: cross, stroke: "black", "stroke-width": 1.5 });
  add(plane, "rect", { ...box, fill: "none", stroke: "black" });
  addTitle(x, `translate(${(LEFT + RIGHT) / 2} ${BOTTOM + 41})`);
  addTitle(y, `translate(16 ${(TOP + BOTTOM) / 2}) rotate(-90)`);
}

function reset() {
  view = null;
  draw();
}

// `centre` is the point to put in the middle, in fractions of the present view.
function move(factor, centre = [0.5, 0.5]) {
  if (!view) return;
  const moved = view.map(([low, high], axis) => [-0.5, 0.5].map((side) => low + (centre[axis] + side * factor) * (high - low)));
  if (moved.every(([low, high]) => high - low > 1e-9 * Math.abs(high))) view = moved; // or ticks would have no digits left
  draw();
}

plane.addEventListener("click", (event) => {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(plane.getScreenCTM().inverse());
  move(1, [(x - LEFT) / (RIGHT - LEFT), (BOTTOM - y) / (BOTTOM - TOP)]);
});
element("zoom-in").addEventListener("click", () => move(0.5));
element("zoom-out").addEventListener("click", () => move(2));
element("zoom-reset").addEventListener("click", reset);
element("pairs").addEventListener("change", reset);
onReturn(reset);
draw();
