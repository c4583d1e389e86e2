// Unpacks what slipmap/report/viewer packs, and reads one cell of it.
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("viewer-data").textContent);
const [rows, cols] = data.shape;
const layerOf = key => data.layers.find(layer => layer.key === key);

async function unpack({ text, planes, isSmooth }) {
  const letters = atob(text), packed = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) packed[at] = letters.charCodeAt(at);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer()), count = bytes.length / planes;
  if (planes === 1 && !isSmooth) return bytes;
  const numbers = new Int32Array(count);
  for (let at = 0, last = 0; at < count; at++) {
    let number = 0;
    for (let plane = 0; plane < planes; plane++) number |= bytes[at + plane * count] << 8 * plane;
    numbers[at] = last = isSmooth ? last + (number >>> 1 ^ -(number & 1)) : number;
  }
  return numbers;
}

for (const layer of data.layers) [layer.codes, layer.colours] = await Promise.all([layer.codes, layer.colours].map(unpack));
for (const one of data.shapes) [one.counts, one.positions] = await Promise.all([one.counts, one.positions].map(unpack));
if (data.reasons) data.reasons.slots = await Promise.all(data.reasons.slots.map(unpack));

const codeAt = (layer, { row, col }) => layer.codes[Math.floor(row / layer.stride) * layer.width + Math.floor(col / layer.stride)];

// Null where the page has only a picture, whose colour may be another cell's.
function valueAt(layer, cell) {
  if (layer.holds === "picture") return null;
  const code = codeAt(layer, cell), label = layer.labels[code - 1];
  if (!code) return "no data";
  if (layer.holds === "worst") return `${label} (the worst of ${layer.stride} × ${layer.stride} cells)`;
  return label === "flat" ? label : layer.units === "degrees" ? `${label}°` : `${label} ${layer.units}`.trim();
}

// The factors that move a cell's score most, each with its value where the page has it.
function reasonsAt(cell) {
  const { factors, multiples, stepsToDouble, slots } = data.reasons;
  return slots.map(slot => slot[cell.row * cols + cell.col]).filter(Boolean).map(code => {
    const name = factors[Math.floor(code / multiples) - 1], layer = layerOf(`factor ${name}`);
    return { name, value: layer && valueAt(layer, cell), multiple: 2 ** ((code % multiples - multiples / 2) / stepsToDouble) };
  });
}
