// Positions on the grid as coordinates, and typed coordinates as positions.
const DEGREE = Math.PI / 180;
const isOnGrid = ({ row, col }) => row >= 0 && col >= 0 && row < rows && col < cols;
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

function toMap({ row, col }) {
  const [a, b, c, d, e, f] = data.transform;
  return [a * col + b * row + c, d * col + e * row + f];
}

function fromMap(x, y) {
  const [a, b, c, d, e, f] = data.transform, area = a * e - b * d;
  return { col: (e * (x - c) - b * (y - f)) / area, row: (a * (y - f) - d * (x - c)) / area };
}

function unitVector({ row, col }) {
  const count = Math.sqrt(data.globe[0].length);
  const [down, across] = [2 * row / rows - 1, 2 * col / cols - 1].map(at => {
    const terms = [1, at];
    while (terms.length < count) terms.push(2 * at * terms.at(-1) - terms.at(-2));
    return terms;
  });
  return data.globe.map(series => series.reduce((sum, one, at) => sum + one * down[Math.floor(at / count)] * across[at % count], 0));
}

function toDegrees(position) {
  const [x, y, z] = unitVector(position);
  return [Math.atan2(z, Math.hypot(x, y)) / DEGREE, Math.atan2(y, x) / DEGREE];
}

// By Gauss-Newton steps, which stay on the grid, where the series hold. Null for a place that is off it.
function fromDegrees(lat, lon) {
  const wanted = [Math.cos(lat * DEGREE) * Math.cos(lon * DEGREE), Math.cos(lat * DEGREE) * Math.sin(lon * DEGREE), Math.sin(lat * DEGREE)];
  let row = rows / 2, col = cols / 2;
  for (let step = 0; step < 20; step++) {
    const here = unitVector({ row, col }), from = there => there.map((one, at) => one - here[at]);
    const down = from(unitVector({ row: row + 1, col })), across = from(unitVector({ row, col: col + 1 })), miss = from(wanted);
    const area = dot(down, down) * dot(across, across) - dot(down, across) ** 2;
    const fall = (dot(down, miss) * dot(across, across) - dot(across, miss) * dot(down, across)) / area;
    const run = (dot(across, miss) * dot(down, down) - dot(down, miss) * dot(down, across)) / area;
    if (Math.hypot(fall, run) < 1e-4) return dot(here, wanted) > 0 ? { row, col } : null;
    row = Math.min(Math.max(row + fall, 0), rows);
    col = Math.min(Math.max(col + run, 0), cols);
  }
  return null;
}

// One coordinate as { value, axis }, where the axis is "x", "y" or not said. Null if the text is none.
function coordinate(text) {
  const found = text.trim().match(/^(LAT\w*|LON\w*|[XYNSEW])?[\s:=]*(-?)([\d.,\s°º'′’"″”]+?)\s*M?\s*([NSEW])?$/);
  if (!found) return null;
  const [, before = "", minus, digits, after = ""] = found, side = after || before;
  if (after && /^[NSEW]$/.test(before)) return null;
  const isGrouped = /^([4-9]\d\d|3[7-9]\d)[, ]\d{3}(\.\d+)?$|^\d{1,3}([, ]\d{3}){2}(\.\d+)?$/.test(digits);
  const parts = (isGrouped ? digits.replace(/[, ]/g, "") : digits.replaceAll(",", ".")).split(/[\s°º'′’"″”]+/).filter(Boolean).map(Number);
  const isAngle = parts.length <= 3 && parts.slice(1).every(one => one < 60) && parts.slice(0, -1).every(Number.isInteger);
  if (!parts.length || parts.some(Number.isNaN) || !isAngle) return null;
  const value = parts.reduce((sum, one, at) => sum + one / 60 ** at, 0) * (minus || /^[SW]$/.test(side) ? -1 : 1);
  return { value, axis: side && (/^(LAT|[YNS])/.test(side) ? "y" : "x") };
}

// The position that a typed place has on the grid. It throws the words to show if there is none.
function positionOfText(typed) {
  const text = typed.toUpperCase().replace(/[()[\]]/g, "").replaceAll("\u2212", "-").trim(), words = text.split(/\s+/);
  const separators = [/[;\t/]/, /,\s+/, /(?<=[\d°'"″”]\s*[NSEW])[\s,]*(?=[-\d])/, /[\s,]+(?=LAT|LON|[XYNSEW][\s:=]*-?\d)/];
  const halves = words.length % 2 ? [] : [words.splice(0, words.length / 2).join(" "), words.join(" ")];
  const pair = [...separators.map(one => text.split(one)), halves, text.split(",")]
    .map(parts => parts.map(coordinate)).find(parts => parts.length === 2 && parts.every(Boolean) && !(parts[0].axis && parts[0].axis === parts[1].axis));
  if (!pair) throw "That is not a place. Give x and y, or latitude and longitude, with a comma and a space between them.";
  const [first, second] = pair, isYFirst = first.axis === "y" || second.axis === "x", isSaid = first.axis || second.axis;
  const orders = (isSaid ? [isYFirst] : [true, false]).map(isSwapped => isSwapped ? [second.value, first.value] : [first.value, second.value]);
  const onGrid = positions => positions.filter(one => one && isOnGrid(one));
  let found = data.isGeographic ? [] : onGrid(orders.map(([x, y]) => fromMap(x, y))).slice(-1);
  if (!found.length && data.globe) found = onGrid(orders.map(([x, y]) => Math.abs(y) <= 90 && Math.abs(x) <= 360 && fromDegrees(y, x)));
  if (!found.length) throw "That place is off the map, so its level is not known.";
  if (found.length > 1 && first.value !== second.value) throw "That is on the map whichever number is the latitude. Add N or S to the one that is.";
  return found[0];
}
