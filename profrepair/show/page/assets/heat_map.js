// The heat map: a row for each routine, and a cell of its own for every rank or thread. Where they do not fit side by
// side, neighbours are stacked in a column, so that each can still be seen and pointed at.

const HEAT_ROWS = 30;
const NARROWEST_CELL = 3;
const HEAT_SCALES = [["relative", "Against each row's mean"], ["absolute", "Absolute"]];

const heatSides = () => Object.keys(state.view.metrics).filter((side) => state.profile.sides[side].peers && addsUp(state.view.metrics[side]));

/** The hottest rows, and those that a card names or that are most uneven. */
function heatRows() {
  const named = [...state.view.highlights, ...state.view.uneven].filter(({ side }) => side === state.side).map(({ symbol }) => symbol);
  return currentSide()
    .rows.filter((row) => row.byScope?.[currentMetric()] && figuresOf(row).self > 0)
    .sort((a, b) => figuresOf(b).self - figuresOf(a).self)
    .filter((row, at) => at < HEAT_ROWS || named.includes(row.symbol));
}

function heatView() {
  const { peers, wholes } = currentSide();
  const rows = heatRows();
  const spreads = rows.map(byPeer);
  const scale = heatScale(spreads);
  const strips = rows.map(() => element("div.strip", null, element("canvas")));
  const axis = element("div.strip");
  const cursor = element("i.cursor");
  const readout = element("p.readout.code", { "aria-live": "polite" }, "Point at a cell, tap it, or use the arrow keys.");
  const describe = (y, x) => `${rows[y].short ?? rows[y].name} on ${peers.noun} ${peers.labels[x]}: ${describePeer(spreads[y], x)}`;
  const open = (y, x) => openRow(state.side, rows[y], peers.scopes[x]);
  const chosen = () => [clamp(state.cell[0] ?? 0, 0, rows.length - 1), clamp(state.cell[1] ?? Math.max(peers.scopes.indexOf(state.scope), 0), 0, peers.labels.length - 1)];
  let grid;

  function select(y, x) {
    remember({ cell: [clamp(y, 0, rows.length - 1), clamp(x, 0, peers.labels.length - 1)] });
    [y, x] = state.cell;
    cursor.style.cssText = grid.boxOf(x);
    strips[y].append(cursor);
    fill(readout, describe(y, x));
  }

  function move(down, right) {
    const [y, x] = chosen();
    select(y + down, x + right);
    cursor.scrollIntoView({ block: "nearest" });
  }

  function steer(event) {
    const [y, x] = chosen();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [step, all] = [event.shiftKey ? 16 : 1, peers.labels.length];
    const moves = { ArrowLeft: [0, -step], ArrowRight: [0, step], ArrowUp: [-1, 0], ArrowDown: [1, 0], Home: [0, -all], End: [0, all], s: [0, (spreads[y].slowest ?? x) - x] };
    if (event.key !== "Enter" && !moves[event.key]) return;
    event.preventDefault();
    event.key === "Enter" ? open(y, x) : move(...moves[event.key]);
  }

  const lines = rows.map((row, y) => {
    const peerAt = (event) => grid.peerAt(event, strips[y]);
    let isTouch = false;
    strips[y].onpointermove = (event) => {
      const text = peerAt(event) !== null && describe(y, peerAt(event));
      if (text) fill(readout, text);
      showTip(event, text);
    };
    strips[y].onpointerleave = (event) => {
      showTip(event, null);
      if (cursor.isConnected) fill(readout, describe(...chosen()));
    };
    strips[y].onpointerdown = (event) => (isTouch = event.pointerType === "touch");
    // A finger cannot point without pressing, so a tap only reads the cell.
    strips[y].onclick = (event) => {
      if (peerAt(event) === null) return;
      select(y, peerAt(event));
      if (!isTouch) open(y, peerAt(event));
    };
    const { slowest, ratio } = spreads[y];
    const slowestText = isKnown(ratio) && `${factor(ratio)} × on ${peers.labels[slowest]}`;
    return element(
      `div.heat-row.${row.idle ? "idle" : ""}`,
      null,
      element("button.plain.code.name", { tabindex: -1, title: row.name, onclick: () => openRow(state.side, row, null) }, row.short ?? row.name, tooLowMark(figuresOf(row))),
      element("span.share", null, percent(figuresOf(row).self / wholes[currentMetric()])),
      strips[y],
      slowestText && element("button.plain.peak", { tabindex: -1, onclick: () => select(y, slowest) }, slowestText),
    );
  });
  const stacking = element("span");
  const heads = element("div.heat-row.axis", { "aria-hidden": true }, element("span", null, `Self by ${peers.noun}`), element("span.share", null, "Share"), axis, element("span", null, "Slowest"));

  afterDrawing.push(() => {
    if (!rows.length) return;
    grid = heatGrid(peers.labels.length, strips[0].clientWidth);
    strips.forEach((strip, y) => paintStrip(strip, spreads[y], grid, scale));
    fill(axis, grid.ticks(peers.labels));
    if (grid.lines > 1) fill(stacking, ` Each column holds ${grid.lines} ${peers.noun}s, from top to bottom.`);
    if (state.cell.length || peers.scopes.includes(state.scope)) select(...chosen());
  });
  const steps = [["‹", -1, "Previous"], ["›", 1, "Next"]].map(([sign, right, word]) =>
    element("button", { tabindex: -1, "aria-label": `${word} ${peers.noun}`, onclick: () => move(0, right) }, sign),
  );
  const controls = element("div.pinned", null, readout, steps, element("button", { tabindex: -1, onclick: () => open(...chosen()) }, "Open"));
  return element(
    "div.card",
    null,
    element("div.row", null, sideChooser(heatSides()), segments("scale", HEAT_SCALES, state.scale, (scale) => update({ scale })), coversAll()),
    rows.length > 0 && [controls, element("div", { id: "heat", tabindex: 0, role: "application", "aria-label": "Heat map", onkeydown: steer }, heads, lines), heatLegend(scale, spreads)],
    element("p.caption", null, `${count(rows.length)} of ${plural(currentSide().count, "name")}: the hottest and the most uneven.`, stacking,
      ` The arrow keys move, S goes to the slowest, and a click or Enter opens the routine on that ${peers.noun}.`),
  );
}

/** Where the cells of `total` ranks lie in a row that is `width` pixels wide. */
function heatGrid(total, width) {
  const lines = Math.ceil(total / Math.max(Math.floor(width / NARROWEST_CELL), 1));
  const columns = Math.ceil(total / lines);
  const lineHeight = Math.max(Math.floor(20 / lines), lines > 16 ? 2 : 4);
  const placeOf = (at) => [Math.floor(at / lines), at % lines];
  return {
    ...{ width, lines, columns, lineHeight, placeOf },
    boxOf: (at) => `left: ${(100 * placeOf(at)[0]) / columns}%; top: ${placeOf(at)[1] * lineHeight}px; width: ${100 / columns}%; height: ${lineHeight}px`,
    centreOf: (at) => `left: ${(100 * (placeOf(at)[0] + 0.5)) / columns}%; top: ${(placeOf(at)[1] + 0.5) * lineHeight}px`,
    peerAt(event, strip) {
      const box = strip.getBoundingClientRect();
      const column = clamp(Math.floor(((event.clientX - box.left) / box.width) * columns), 0, columns - 1);
      const at = column * lines + clamp(Math.floor((event.clientY - box.top) / lineHeight), 0, lines - 1);
      return at < total ? at : null;
    },
    ticks(labels) {
      const room = 16 + 7.5 * greatest(labels.map((label) => label.length));
      const step = 2 ** Math.max(Math.ceil(Math.log2((room * (columns > 32 ? 2 : 1) * columns) / width)), 0);
      const shown = Array.from({ length: Math.ceil(columns / step) }, (_, at) => at * step);
      const style = (column) => `left: ${(100 * column) / columns}%` + (step > 1 ? "" : `; width: ${100 / columns}%; text-align: center`);
      const fits = (column) => step === 1 || ((columns - column) / columns) * width > room - 16;
      return shown.filter(fits).map((column) => element("span", { style: style(column) }, labels[column * lines]));
    },
  };
}

/** The colours reach as far as the values do, so that only the greatest has the top colour. */
function heatScale(spreads) {
  const [cold, even, hot] = ["cold", "even", "hot"].map((name) => themeColour(name).match(/\w\w/g).map((hex) => parseInt(hex, 16)));
  const towards = (end, part) => `rgb(${even.map((from, at) => Math.round(from + (end[at] - from) * clamp(part, 0, 1)))})`;
  const scale = { lost: themeColour("lost") };
  if (state.scale === "absolute") {
    const most = greatest(spreads.map(({ values }) => greatest(values)));
    return { ...scale, steps: ["0", "even", "hot", amount(most)], colourOf: (value) => towards(hot, value / most) };
  }
  const most = Math.max(greatest(spreads.map(({ ratio }) => ratio)), 2);
  const colourOf = (value, mean) =>
    !(mean > 0) ? towards(hot, 0) : value < mean ? towards(cold, 1 - value / mean) : towards(hot, Math.log(value / mean) / Math.log(most));
  return { ...scale, steps: ["0", "cold", "even", "mean", "even", "hot", `${factor(most)} × the mean`], colourOf };
}

function paintStrip(strip, { values, isLost, mean, slowest, ratio }, grid, scale) {
  const context = canvasContext(strip.firstChild, grid.width, grid.lines * grid.lineHeight);
  const edge = (column) => Math.round((column / grid.columns) * grid.width);
  const gap = grid.width / grid.columns >= 12 ? 2 : 0;
  const lost = gap ? hatching(context, scale.lost) : scale.lost;
  values.forEach((value, at) => {
    if (value === null && !isLost[at]) return;
    const [column, line] = grid.placeOf(at);
    context.fillStyle = isLost[at] ? lost : scale.colourOf(value, mean);
    context.fillRect(edge(column), line * grid.lineHeight, edge(column + 1) - edge(column) - gap, grid.lineHeight);
  });
  if (ratio > 1) strip.append(element("i.slowest", { style: grid.centreOf(slowest) }));
}

function hatching(context, colour) {
  const tile = element("canvas", { width: 6, height: 6 }).getContext("2d");
  tile.fillStyle = colour;
  for (let x = 0; x < 6; x++) for (const y of [5 - x, (6 - x) % 6]) tile.fillRect(x, y, 1, 1);
  return context.createPattern(tile.canvas, "repeat");
}

function heatLegend({ steps }, spreads) {
  const gradient = (at) => element("span.swatch.scale", { style: `background: linear-gradient(90deg, var(--${steps[at]}), var(--${steps[at + 1]}))` });
  const key = (kind, text) => element("span", null, element(`span.swatch.${kind}`), text);
  return element(
    "div.legend",
    null,
    element("span", null, steps.map((step, at) => (at % 3 === 0 ? step : at % 3 === 1 && gradient(at)))),
    key("slowest", "the slowest of its row"),
    spreads.some(({ isLost }) => isLost.includes(true)) && key("lost", "lost: not known, and left out of the mean"),
    spreads.some(({ values, isLost }) => values.some((value, at) => value === null && !isLost[at])) && key("blank", "never ran"),
  );
}
