// The charts that Plotly draws: the heat map and the timeline.

const HEAT_ROWS = 30;
const TIMELINE_COLOURS = ["#3d7fe8", "#f08c35", "#22a884", "#d9557a", "#9b6fd6", "#c5a416", "#2fb1cf", "#a5704c", "#8b95a5"];
let heatScale = "relative";

// Starting Plotly takes longer than all the rest of the page, so its text waits until a chart is wanted.
const isParsed = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
async function startPlotly() {
  await isParsed;
  if (window.Plotly) return;
  await new Promise((resolve) => setTimeout(resolve, 30));
  if (!window.Plotly) document.head.append(element("script", null, byId("plotly").textContent));
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
/** Plotly reads tags in its labels. */
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const cut = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const drawnCharts = new Set();

function chart(description, height, traces, layout, listeners = {}) {
  const node = element("div.chart", { role: "img", "aria-label": description, style: `height: ${height}px` });
  const axis = { gridcolor: colour("rule"), zeroline: false, automargin: true };
  startPlotly().then(async () => {
    for (const old of drawnCharts) if (!old.isConnected && drawnCharts.delete(old)) Plotly.purge(old);
    if (!node.isConnected) return;
    drawnCharts.add(node);
    const style = {
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("quiet") },
      hoverlabel: { bgcolor: colour("card"), bordercolor: colour("rule"), font: { color: colour("ink") }, align: "left" },
      margin: { l: 8, r: 8, t: 6, b: 8 },
    };
    const axes = { xaxis: { ...axis, ...layout.xaxis }, yaxis: { ...axis, ...layout.yaxis } };
    await Plotly.newPlot(node, traces, { ...style, ...layout, ...axes }, { displayModeBar: false, responsive: true, showTips: false });
    for (const [name, listener] of Object.entries(listeners)) node.on?.(name, listener);
  });
  return node;
}

/** The unit that suits an axis whose greatest value is `most`: [suffix, size]. */
function axisUnit(most, isTime = state.profile.metrics[currentMetric()].unit === "us") {
  const [unit, size] = TIME_UNITS.find(([, size, least]) => most >= size * least);
  return isTime ? [` ${unit}`, size] : ["", 1];
}

/** A row's own values for each rank, or thread, and their mean. A rank that never ran it counts as zero. */
function byPeer(row) {
  const peers = state.profile.peers[state.side];
  const values = peers.labels.map(() => null);
  row.byThread.self[currentMetric()].forEach((value, thread) => {
    if (value !== null) values[peers.of_thread[thread]] += value;
  });
  return { values, mean: sum(values) / (peers.noun === "rank" ? values : values.filter(isKnown)).length };
}

function peerAxis({ noun, labels }, most) {
  const step = 2 ** Math.max(Math.ceil(Math.log2(labels.length / most)), 0);
  const tickvals = [...labels.keys()].filter((at) => at % step === 0);
  return { tickvals, ticktext: tickvals.map((at) => labels[at]), title: { text: noun, standoff: 6 }, fixedrange: true, showgrid: false };
}

function heatView() {
  const peers = state.profile.peers[state.side];
  const rows = currentSide()
    .rows.filter((row) => row.byThread && figuresOf(row).self > 0)
    .sort((a, b) => figuresOf(b).self - figuresOf(a).self)
    .slice(0, HEAT_ROWS);
  const spreads = rows.map(byPeer);
  const describe = (y, x) => {
    const { values, mean } = spreads[y];
    const value = values[x] === null ? "never ran" : `${amount(values[x])}, ${(values[x] / mean).toFixed(2)} × the mean`;
    return `${rows[y].short ?? rows[y].name} on ${peers.noun} ${peers.labels[x]}: ${value}`;
  };
  const gap = peers.labels.length > 128 ? 0 : 2;
  const trace = { type: "heatmap", xgap: gap, ygap: 2, hoverinfo: "none", ...heatColours(spreads) };
  const tickfont = { family: colour("mono"), color: colour("ink") };
  const shareOf = (row) => percent(figuresOf(row).self / currentSide().wholes[currentMetric()]).padStart(6, "\u00a0");
  const ticktext = rows.map((row) => escaped(`${cut(row.short ?? row.name, innerWidth > 900 ? 60 : 16)} ${shareOf(row)}\u00a0`));
  const yaxis = { tickvals: [...rows.keys()], ticktext, tickfont, autorange: "reversed", fixedrange: true, showgrid: false, ticks: "" };
  const readout = element("p.readout.code", { "aria-live": "polite" });
  const map = chart("Heat map", Math.max(rows.length * 22 + 50, 170), [trace], { xaxis: { ...peerAxis(peers, 16), ticks: "" }, yaxis }, {
    plotly_hover: ({ points: [{ x, y }] }) => fill(readout, describe(y, x)),
    plotly_click: ({ points: [{ y }] }) => openRow(state.side, rows[y]),
  });
  const cursor = { x: 0, y: 0 };
  const steer = (event) => {
    if (event.key === "Enter") return openRow(state.side, rows[cursor.y]);
    const [right, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
    if (right === undefined) return;
    event.preventDefault();
    const x = (cursor.x = Math.min(Math.max(cursor.x + right * (event.shiftKey ? 16 : 1), 0), peers.labels.length - 1));
    const y = (cursor.y = Math.min(Math.max(cursor.y + down, 0), rows.length - 1));
    fill(readout, describe(y, x));
    Plotly.relayout(map, { shapes: [{ type: "rect", x0: x - 0.5, x1: x + 0.5, y0: y - 0.5, y1: y + 0.5, line: { color: colour("ink") } }] });
  };
  const scales = [["relative", "Against each row's mean"], ["absolute", "Absolute"]];
  const rescale = (scale) => {
    heatScale = scale;
    update();
  };
  return element(
    "div.card",
    null,
    element("div.row", null, sideChooser(heatSides()), segments("scale", scales, heatScale, rescale)),
    rows.length > 0 && element("div", { id: "heat", tabindex: 0, role: "application", "aria-label": "Heat map", onkeydown: steer }, map),
    readout,
    element("p.caption", null, `The hottest ${count(rows.length)} of ${plural(currentSide().count, "name")}, with their shares, by ${peers.noun}. A blank cell has no value. Point at a cell, or use the arrow keys; a click or Enter opens the routine.`),
  );
}

const heatSides = () => Object.keys(state.profile.peers).filter((side) => isKnown(state.view.metrics[side]));

function heatColours(spreads) {
  const colorbar = { thickness: 10, outlinewidth: 0, lenmode: "pixels", len: 150, yanchor: "top", y: 1 };
  if (heatScale === "relative") {
    return {
      z: spreads.map(({ values, mean }) => values.map((value) => (value === null ? null : value / mean))),
      zmin: 0,
      zmax: 2,
      colorscale: [[0, colour("cold")], [0.5, colour("even")], [1, colour("hot")]],
      colorbar: { ...colorbar, tickvals: [0, 1, 2], ticktext: ["0", "mean", "2 × or more"] },
    };
  }
  const most = greatest(spreads.map(({ values }) => greatest(values)));
  const [ticksuffix, size] = axisUnit(most);
  return {
    z: spreads.map(({ values }) => values.map((value) => (value === null ? null : value / size))),
    zmin: 0,
    zmax: most / size,
    colorscale: [[0, colour("even")], [1, colour("hot")]],
    colorbar: { ...colorbar, ticksuffix },
  };
}

function timelineView() {
  const { lanes, names, lane, name, start, duration: length, count: recorded } = state.profile.timeline;
  const end = greatest(start.map((begin, at) => begin + length[at])) || 1;
  const [ticksuffix, size] = axisUnit(end, true);
  const busy = names.map(() => 0);
  name.forEach((index, at) => (busy[index] += length[at]));
  const leaders = [...names.keys()].sort((a, b) => busy[b] - busy[a]).slice(0, TIMELINE_COLOURS.length - 1);
  // One outline for each colour is far quicker to draw than one shape for each launch.
  const traces = [...leaders.map((index) => escaped(names[index])), "others"].map((title, at) => {
    const fillcolor = TIMELINE_COLOURS[at];
    const line = { color: fillcolor, width: 0.7, simplify: false };
    return { type: "scatter", mode: "lines", name: title, x: [], y: [], fill: "toself", fillcolor, line, hoverinfo: "skip" };
  });
  start.forEach((begin, at) => {
    const { x, y } = traces.at(leaders.indexOf(name[at]));
    const [left, right, top, bottom] = [begin / size, (begin + length[at]) / size, lane[at] - 0.32, lane[at] + 0.32];
    x.push(left, right, right, left, left, null);
    y.push(top, top, bottom, bottom, top, null);
  });
  const tips = {
    type: "scatter",
    mode: "lines",
    line: { width: 0 },
    showlegend: false,
    x: start.map((begin, at) => (begin + length[at] / 2) / size),
    y: lane,
    hovertext: start.map((begin, at) => `${escaped(names[name[at]])}<br>${duration(length[at])}, from ${duration(begin)}`),
    hoverinfo: "text",
  };
  const ticktext = lanes.map((text) => `${escaped(text)}  `);
  const plot = chart("Timeline of launches", lanes.length * 46 + 110, [...traces.filter(({ x }) => x.length), tips], {
    xaxis: { ticksuffix, range: [0, end / size] },
    yaxis: { tickvals: [...lanes.keys()], ticktext, range: [lanes.length - 0.5, -0.5], fixedrange: true, showgrid: false },
    legend: { orientation: "h", yanchor: "bottom", y: 1.02, font: { family: colour("mono"), color: colour("ink") } },
    showlegend: true,
    hovermode: "closest",
    hoverdistance: 200,
  });
  const shift = (zoom, pan) => {
    const [left, right] = plot.layout.xaxis.range;
    const [middle, half] = [(left + right) / 2 + pan * (right - left), ((right - left) / 2) * zoom];
    Plotly.relayout(plot, { "xaxis.range": zoom ? [middle - half, middle + half] : [0, end / size] });
  };
  const moves = [["Zoom in", 0.5, 0], ["Zoom out", 2, 0], ["Earlier", 1, -0.4], ["Later", 1, 0.4], ["Show all", 0, 0]];
  const extent = start.length < recorded
    ? `The first ${count(start.length)} of ${count(recorded)} launches and copies; convert --to perfetto holds them all.`
    : `All ${count(recorded)} launches and copies, at their recorded times.`;
  return element(
    "div.card",
    null,
    element("div.row", null, element("div.segments", null, moves.map(([label, zoom, pan]) => element("button", { onclick: () => shift(zoom, pan) }, label)))),
    plot,
    element("p.caption", null, `${extent} Drag to zoom.`),
  );
}
