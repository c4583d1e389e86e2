// Draws the map. The view is the grid position at the canvas's centre, and the magnification over a view that just fits.
const canvas = byId("map"), context = canvas.getContext("2d"), tall = data.cell[1] / data.cell[0];
const view = { col: cols / 2, row: rows / 2, zoom: 1 };
const shade = layerOf("shade");
// Screen pixels to one column.
const scale = () => view.zoom * Math.min(canvas.clientWidth / cols, canvas.clientHeight / (rows * tall));
const toScreen = (row, col) => [canvas.clientWidth / 2 + (col - view.col) * scale(), canvas.clientHeight / 2 + (row - view.row) * scale() * tall];
const isZoomedOut = layer => scale() * Math.min(tall, 1) * layer.stride * devicePixelRatio < 1;

// For each pixel along one side, the first of the squares whose centres it holds; or else the one under it.
function spans(pixels, middle, size, stride) {
  const at = pixel => (middle + (pixel - pixels / 2) / size) / stride;
  return Array.from({ length: pixels }, (_, pixel) => {
    const first = Math.round(at(pixel)), stop = Math.round(at(pixel + 1)), under = Math.floor(at(pixel + 0.5));
    return size * stride < 1 ? [first, stop] : [under, under + 1];
  });
}

// Where a pixel covers several cells of a graded layer, it takes the worst.
function drawCells(layer) {
  const { width, height } = canvas, size = scale() * width / canvas.clientWidth, image = new ImageData(width, height);
  const inside = (all, count) => all.map(([first, stop]) => [Math.max(first, 0), Math.min(layer.isGraded ? stop : first + 1, count)]);
  const across = inside(spans(width, view.col, size, layer.stride), layer.width);
  const down = inside(spans(height, view.row, size * tall, layer.stride), layer.codes.length / layer.width);
  const lit = shade && layer !== shade ? layer.shadeDepth : 0, { codes, colours } = layer;
  const shadeCols = lit && spans(width, view.col, size, shade.stride), shadeRows = lit && spans(height, view.row, size * tall, shade.stride);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      let code = 0;
      for (let row = down[y][0]; row < down[y][1]; row++) {
        for (let col = across[x][0]; col < across[x][1]; col++) code = Math.max(code, codes[row * layer.width + col]);
      }
      if (!code) continue;
      const grey = lit && shade.colours[3 * shade.codes[shadeRows[y][0] * shade.width + shadeCols[x][0]] - 3];
      const light = 1 - lit * Math.max(1 - (grey ?? 255) / 255 / data.levelLight, 0), at = 4 * (y * width + x);
      for (let band = 0; band < 3; band++) image.data[at + band] = colours[3 * code - 3 + band] * light;
      image.data[at + 3] = 255;
    }
  }
  context.putImageData(image, 0, 0);
}

function stroke(path, ...pens) {
  for (const [strokeStyle, lineWidth] of pens) Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round", lineCap: "round" }).stroke(path);
}

function drawShapes({ counts, positions, colour, areLandslides }) {
  const radius = Math.min(Math.max((areLandslides ? 45 : 100) * Math.sqrt(view.zoom / counts.length), 1), 4);
  const lines = new Path2D(), dots = new Path2D(), half = positions.length / 2;
  const [left, top] = toScreen(0, 0), size = scale() / data.partsOfACell;
  let at = 0;
  for (const count of counts) {
    for (let vertex = 0; vertex < count; vertex++, at++) {
      const x = left + positions[half + at] * size, y = top + positions[at] * size * tall;
      if (count > 1) lines[vertex ? "lineTo" : "moveTo"](x, y);
      else dots.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, areLandslides ? radius : 0);
    }
  }
  const casing = areLandslides ? "#06233d" : "#fff";
  stroke(lines, [casing, radius * 0.5 + 1], [colour, radius * 0.3 + 0.5]);
  stroke(dots, [casing, radius / 1.5]);
  Object.assign(context, { fillStyle: colour }).fill(dots);
}

// A name that would cover another waits until the map is zoomed in.
function drawLabels({ labels, colour }, taken) {
  Object.assign(context, { font: "12px sans-serif", textAlign: "center", fillStyle: colour, strokeStyle: "#fff", lineWidth: 3 });
  for (const [row, col, text] of labels) {
    const [x, y] = toScreen(row, col);
    if (x < 0 || y < 0 || x > canvas.clientWidth || y > canvas.clientHeight || taken.length > 150) continue;
    const half = context.measureText(text).width / 2 + 3;
    if (taken.some(other => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 16)) continue;
    taken.push({ x, y, half });
    const place = [Math.min(Math.max(x, half), canvas.clientWidth - half), Math.max(y - 8, 12)];
    context.strokeText(text, ...place);
    context.fillText(text, ...place);
  }
}

function drawPin({ row, col }) {
  const [x, y] = toScreen(row + 0.5, col + 0.5), across = Math.max(scale() / 2, 5), down = Math.max(scale() * tall / 2, 5), path = new Path2D();
  path.rect(x - across, y - down, 2 * across, 2 * down);
  for (const [east, south] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    path.moveTo(x + east * across, y + south * down);
    path.lineTo(x + east * (across + 8), y + south * (down + 8));
  }
  stroke(path, ["#fff", 4], ["#000", 2]);
}

function drawScaleBar() {
  const most = 110 / scale() * data.cell[0], power = 10 ** Math.floor(Math.log10(most)), bottom = canvas.clientHeight;
  const metres = power * [5, 2, 1].find(lead => lead * power <= most), length = metres / data.cell[0] * scale();
  Object.assign(context, { fillStyle: "#fffd", font: "12px sans-serif", textAlign: "left" }).fillRect(6, bottom - 32, length + 12, 26);
  Object.assign(context, { fillStyle: "#1f2933" }).fillRect(12, bottom - 13, length, 3);
  context.fillText(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, 12, bottom - 18);
}

// The map is drawn along its grid, which may be turned.
function drawNorth() {
  if (Math.abs(data.north) < 0.03) return;
  context.translate(canvas.clientWidth - 30, 30);
  context.rotate(data.north);
  stroke(new Path2D("M0 14V-8M-4 -2L0 -8L4 -2M-3 -13V-22L3 -13V-22"), ["#fff", 5], ["#1f2933", 1.5]);
}

function drawMap(layer, shapes, pin) {
  if (!canvas.clientWidth) return;
  if (view.zoom === 1) Object.assign(view, { col: cols / 2, row: rows / 2 });
  view.col = Math.min(Math.max(view.col, 0), cols);
  view.row = Math.min(Math.max(view.row, 0), rows);
  Object.assign(canvas, { width: Math.round(canvas.clientWidth * devicePixelRatio), height: Math.round(canvas.clientHeight * devicePixelRatio) });
  drawCells(layer);
  context.scale(devicePixelRatio, devicePixelRatio);
  const taken = [];
  shapes.forEach(drawShapes);
  shapes.forEach(one => drawLabels(one, taken));
  if (pin) drawPin(pin);
  drawScaleBar();
  drawNorth();
}
