// The pointer, the keyboard and the form. What is shown is always read from the form, which a browser may restore.
const chosenLayer = () => data.layers[byId("layer").value];
let pin = null, pointedAt = null, isWaiting = false;

function draw() {
  drawMap(chosenLayer(), data.shapes.filter((_, at) => byId(`shapes-${at}`).checked), pin);
  showReduction(chosenLayer());
}

function drawSoon() {
  if (!isWaiting) requestAnimationFrame(() => { isWaiting = false; draw(); });
  isWaiting = true;
}

function showAll() {
  showLegend(chosenLayer());
  showReadout(chosenLayer(), pointedAt ?? pin);
  showPin(chosenLayer(), pin);
  draw();
}

function positionOf({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  return {
    col: view.col + (clientX - box.left - box.width / 2) / scale(),
    row: view.row + (clientY - box.top - box.height / 2) / (scale() * tall),
  };
}

const cellOf = position => position && isOnGrid(position) ? { row: Math.floor(position.row), col: Math.floor(position.col) } : null;

function zoom(factor, about = pin ? centreOf(pin) : view) {
  const next = Math.min(Math.max(view.zoom * factor, 1), Math.max(rows, cols) / 4 + 1), share = view.zoom / next;
  Object.assign(view, { col: about.col + (view.col - about.col) * share, row: about.row + (view.row - about.row) * share, zoom: next });
}

function setPin(position) {
  [pin, pointedAt] = [cellOf(position), null];
  byId("place-fault").textContent = "";
  showAll();
}

// One finger scrolls the page, and two move the map.
const pointers = new Map();
let dragged = 0;
canvas.onpointerdown = event => {
  canvas.setPointerCapture(event.pointerId);
  dragged = pointers.size ? Infinity : 0;
  pointers.set(event.pointerId, event);
};
canvas.onpointerup = canvas.onpointercancel = event => {
  if (pointers.delete(event.pointerId) && event.type === "pointerup" && !event.button && dragged < 6) setPin(positionOf(event));
};
canvas.onpointerleave = () => showReadout(chosenLayer(), (pointedAt = null) ?? pin);
canvas.onpointermove = event => {
  const before = pointers.get(event.pointerId);
  if (!before) return showReadout(chosenLayer(), (pointedAt = cellOf(positionOf(event))) ?? pin);
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find(one => one !== event), across = event.clientX - before.clientX, down = event.clientY - before.clientY;
  const gap = one => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
  dragged += Math.hypot(across, down);
  view.col -= across / scale() / pointers.size;
  view.row -= down / (scale() * tall) / pointers.size;
  if (other) zoom(gap(event) / gap(before), positionOf({ clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 }));
  drawSoon();
};
canvas.addEventListener("touchmove", event => event.touches.length > 1 && event.preventDefault(), { passive: false });
canvas.addEventListener("wheel", event => {
  if (!(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  zoom(1.3 ** -Math.max(-1, Math.min(event.deltaY / 25, 1)), positionOf(event));
  drawSoon();
}, { passive: false });
canvas.ondblclick = event => { zoom(2, positionOf(event)); draw(); };

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const ZOOMS = { "+": 2, "=": 2, "-": 0.5, "0": 0 };
canvas.onkeydown = event => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in ZOOMS) {
    zoom(ZOOMS[event.key]);
    draw();
  } else if (event.key in ARROWS && pin) {
    const step = event.shiftKey ? Math.max(Math.round(60 / scale()), 2) : 1, [down, across] = ARROWS[event.key];
    const next = { row: Math.min(Math.max(pin.row + down * step, 0), rows - 1), col: Math.min(Math.max(pin.col + across * step, 0), cols - 1) };
    const [x, y] = toScreen(next.row + 0.5, next.col + 0.5);
    if (x < 10 || y < 10 || x > canvas.clientWidth - 10 || y > canvas.clientHeight - 10) Object.assign(view, centreOf(next));
    setPin(next);
  } else if (event.key in ARROWS || event.key === "Enter") setPin(view);
  else if (event.key === "Escape") setPin(null);
  else return;
  event.preventDefault();
};

for (const [id, factor] of [["zoom-in", 2], ["zoom-out", 0.5], ["zoom-reset", 0]]) byId(id).onclick = () => { zoom(factor); draw(); };
byId("unpin").onclick = () => { setPin(null); canvas.focus(); };
byId("layer").onchange = byId("shapes").onchange = showAll;
byId("go").onsubmit = event => {
  event.preventDefault();
  try {
    const position = positionOfText(byId("place").value);
    zoom(Math.max(4 / scale(), 2 / view.zoom, 1));
    Object.assign(view, position);
    setPin(position);
  } catch (words) {
    setPin(null);
    byId("place-fault").textContent = words;
  }
};
addEventListener("pageshow", () => setTimeout(showAll));

canvas.style.aspectRatio = Math.min(Math.max(cols / (rows * tall), 0.8), 2.2);
new ResizeObserver(draw).observe(canvas);
showAll();
canvas.dataset.ready = "yes";
