// The legend, the readout and the pinned place. Users' text goes in only as text.
function element(tag, className, ...content) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...content);
  return made;
}

function coloured(className, background) {
  const made = element("span", className);
  made.style.background = background;
  return made;
}

function showLegend(layer) {
  const keys = layer.keys?.map(([colour, label]) => element("span", "", coloured("swatch", colour), label));
  const ticks = layer.ticks?.map(tick => element("span", "", tick));
  const bar = ticks && element("div", "bar", coloured("ramp", `linear-gradient(to right, ${layer.ramp})`), element("div", "ticks", ...ticks));
  byId("legend").replaceChildren(...layer.key === "shade" ? [] : keys ?? [bar, layer.units]);
  byId("layer-name").textContent = layer.title;
  byId("about").textContent = layer.about + (ticks && !layer.isEven ? " The bar's scale is not even, so go by its marks." : "");
  canvas.setAttribute("aria-label", `Map: ${layer.title}`);
}

function showReduction(layer) {
  const square = `${layer.stride} × ${layer.stride}`, words = [];
  if (layer.holds === "worst") words.push(`Shown reduced: each square has the worst of its ${square} cells. The raster files hold every cell.`);
  if (layer.holds === "picture" && layer !== shade) {
    words.push(`Shown reduced, as a picture${layer.stride > 1 ? ` of one cell in each ${square}` : ""}, so no values are read from it.`);
  }
  if (layer.isGraded && isZoomedOut(layer)) words.push("From this far, each pixel shows its worst cell. Zoom in to see them all.");
  byId("reduced").textContent = words.join(" ");
}

const centreOf = ({ row, col }) => ({ row: row + 0.5, col: col + 0.5 });
const mapCoordinates = cell => toMap(centreOf(cell)).map(value => value.toFixed(data.decimals));
const described = (layers, cell) => [...new Set(layers.filter(Boolean))].map(one => [one.title, valueAt(one, cell) ?? "not held in this page"]);
const besideLevels = layer => [layer === shade ? null : layer, layerOf("level"), layerOf("reach")];

function showReadout(layer, cell) {
  if (!cell) return byId("readout").textContent = "Click or tap the map to see a place's levels, and why it has them.";
  const [x, y] = mapCoordinates(cell);
  byId("readout").textContent = [...described(besideLevels(layer), cell).map(pair => pair.join(": ")), `x ${x}, y ${y}`].join(" · ");
}

// These two mean little without their legends, so they come only with their layers.
const isPlain = one => one.group === "Result" && !["reach_score", "uncertainty"].includes(one.key);

function showPin(layer, cell) {
  byId("pin").hidden = !cell;
  if (!cell) return;
  const held = data.layers.filter(one => one.holds !== "picture"), [x, y] = mapCoordinates(cell);
  const isMapped = !layerOf("level") || codeAt(layerOf("level"), cell), levels = [layerOf("level"), layerOf("reach")];
  const results = described([...levels, ...isMapped ? held.filter(isPlain) : [], besideLevels(layer)[0]], cell);
  const degrees = data.globe ? [["Latitude, longitude", toDegrees(centreOf(cell)).map(one => one.toFixed(6)).join(", ")]] : [];
  const factors = described(held.filter(one => one.group === "Factors" && one !== layer), cell);
  const listed = pairs => pairs.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
  byId("pin-values").replaceChildren(...listed([...results, ...isMapped ? why(cell) : [], ["x, y", `${x}, ${y}`], ...degrees]));
  byId("pin-factors").replaceChildren(...listed(factors));
  byId("pin-more").hidden = !factors.length;
  byId("pin-command").hidden = !(isMapped && data.canBeAssessed);
  byId("pin-lead").textContent = data.reasons || data.signatures ? "For every factor, and where landslides come from, run this in the result's folder:"
    : "This map is too large for the page to hold its reasons. For this cell's levels and why, run this in the result's folder:";
  byId("pin-code").textContent = `slipmap assess . --at "x ${x}, y ${y}"`;
}

function why(cell) {
  const cluster = layerOf("cluster");
  if (data.signatures && cluster?.holds === "each") return [["Why", data.signatures[codeAt(cluster, cell) - 1]]];
  if (!data.reasons) return data.canBeAssessed ? [] : [["Why", "not known: this method gives the page no reasons"]];
  const words = isRaised => reasonsAt(cell).filter(one => one.multiple > 1 === isRaised)
    .map(({ name, value, multiple }) => `${name}${value ? ` ${value}` : ""} (×${multiple.toPrecision(2)})`).join(", ");
  const found = [["Score raised by", words(true)], ["Score lowered by", words(false)]].filter(([, text]) => text);
  const basis = data.isOnFixedScale ? [["Level set by", "its slope and any declared effects, and not by its score"]] : [];
  return [...basis, ...found.length ? found : [["Why", "no factor moves its score much"]]];
}
