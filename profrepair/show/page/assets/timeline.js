// The timeline: a track for each stream or host thread, with a lane for each depth of nesting. Only what is in view is
// painted, and at most one slice for each pixel, so a million slices cost no more than a few thousand.

const AXIS_HEIGHT = 24;
const TRACK_HEIGHT = 22;
const LANE_HEIGHT = 20;
const LEAST_BAR_HEIGHT = 4;
const POINTING_PIXELS = 3;
const NARROWEST_RANGE = 20;
const LEGEND_NAMES = 6;

/** Gives each lane its `start` and `end` times and the busy time `before` each slice, and each name its rank by time, once. */
function unpackTimeline(timeline) {
  if (timeline.lanes) return timeline;
  const busy = timeline.names.map(() => ({ device: 0, host: 0 }));
  timeline.lanes = timeline.tracks.flatMap((track) => track.lanes.map((lane) => Object.assign(lane, { track })));
  timeline.lanes.forEach((lane, index) => {
    const numbers = (more = 0) => new Float64Array(lane.gap.length + more);
    Object.assign(lane, { index, start: numbers(), end: numbers(), before: numbers(1) });
    for (let at = 0, time = 0; at < lane.gap.length; at++) {
      lane.start[at] = time += lane.gap[at];
      lane.end[at] = time += lane.length[at];
      lane.before[at + 1] = lane.before[at] + lane.length[at];
      busy[lane.name[at]][lane.track.side] += lane.length[at];
    }
  });
  timeline.end = Math.max(greatest(timeline.lanes.map(({ end }) => end.at(-1))), NARROWEST_RANGE);
  timeline.deviceNames = busy.filter(({ device }) => device > 0).length;
  timeline.leaders = [...busy.keys()].sort((a, b) => busy[b].device - busy[a].device || busy[b].host - busy[a].host);
  return timeline;
}

/** The index of the first slice that ends after `time`; the lane's length if there is none. */
function firstEndingAfter({ end }, time) {
  let [low, high] = [0, end.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    end[middle] > time ? (high = middle) : (low = middle + 1);
  }
  return low;
}

/** For how long the lane was busy before `time`. */
function busyUntil(lane, time) {
  const next = firstEndingAfter(lane, time);
  return lane.before[next] + Math.max(time - (lane.start[next] ?? Infinity), 0);
}

/** The slice that runs at `time`, or else the nearest within `reach`; null if there is none. */
function sliceAt(lane, time, reach) {
  const next = firstEndingAfter(lane, time);
  const [before, after] = [time - (lane.end[next - 1] ?? -Infinity), (lane.start[next] ?? Infinity) - time];
  if (Math.min(before, after) > reach) return null;
  return after <= before ? next : next - 1;
}

function describeSlice(timeline, lane, at) {
  const metric = state.view.metrics[lane.track.side] ?? Object.values(state.view.metrics)[0];
  const [{ name, role } = {}, length] = [state.profile.metrics[metric], duration(lane.length[at] / 1000)];
  const value = lane.values[metric]?.[at];
  const isLength = !name || (!lane.values[metric] && ["device-time", "wall-time"].includes(role));
  const size = isLength ? length : `${name} ${isKnown(value) ? amount(value, metric) : "not recorded"}; it ran for ${length}`;
  return `${timeline.names[lane.name[at]]}: ${size}, from ${duration(lane.start[at] / 1000)}`;
}

/** Beside a device's work the host's is paler, so that the legend's colours are found only on the device. */
function sliceColours({ leaders, waiting, deviceNames }) {
  const isDark = document.documentElement.dataset.theme === "dark";
  const [strong, pale, grey] = isDark ? ["58% 48%", "22% 36%", "8% 30%"] : ["72% 64%", "42% 83%", "8% 78%"];
  const colours = [];
  // Each turn of the golden angle gives the hue that is furthest from those before it.
  leaders.forEach((name, rank) => (colours[name] = `hsl(${Math.round(215 + rank * 137.5) % 360} ${deviceNames && rank >= deviceNames ? pale : strong})`));
  for (const name of waiting) colours[name] = `hsl(220 ${grey})`;
  return colours;
}

function timelineView() {
  const timeline = unpackTimeline(state.profile.timeline);
  const tracks = timeline.tracks.filter(({ scopes }) => state.scope === null || scopes.includes(state.scope));
  if (!tracks.length) return element("p.card.quiet", null, `The timeline holds nothing of ${scopeName()}.`);
  const lanes = tracks.flatMap((track) => track.lanes);
  let height = AXIS_HEIGHT;
  for (const track of tracks) {
    track.top = height;
    track.lanes.forEach((lane, depth) => (lane.top = height + TRACK_HEIGHT + depth * LANE_HEIGHT));
    height += TRACK_HEIGHT + track.lanes.length * LANE_HEIGHT + 4;
  }
  const colours = sliceColours(timeline);
  const canvas = element("canvas");
  const readout = element("p.readout.code", { "aria-live": "polite" }, "Point at a bar, tap it, or use the arrow keys.");
  const frame = element("div", { id: "timeline", tabindex: 0, role: "application", "aria-label": "Timeline" }, element("div", { style: `height: ${height}px` }, canvas));
  const openButton = element("button", { disabled: "", onclick: () => openRow(...rowOf(chosen())) }, "Open");
  let drag = null;

  const range = () => (state.range[0] < state.range[1] && state.range[1] <= timeline.end ? state.range : [0, timeline.end]);
  const span = () => range()[1] - range()[0];
  const timeAt = (clientX) => range()[0] + ((clientX - canvas.getBoundingClientRect().left) / canvas.clientWidth) * span();
  const paint = () => paintTimeline(canvas, frame, { timeline, tracks, colours, range: range(), chosen: chosen(), drag });

  function chosen() {
    const lane = timeline.lanes[state.slice[0]];
    return lanes.includes(lane) && state.slice[1] < lane.start.length ? [lane, state.slice[1]] : null;
  }

  function rowOf([lane, at]) {
    const symbol = timeline.symbols[lane.name[at]];
    const side = [lane.track.side, ...Object.keys(state.view.metrics)].find((each) => each in state.view.metrics && findRow(each, symbol));
    return side && [side, findRow(side, symbol)];
  }

  function show(start, length) {
    length = clamp(Math.round(length), NARROWEST_RANGE, timeline.end);
    start = clamp(Math.round(start), 0, timeline.end - length);
    remember({ range: length < timeline.end ? [start, start + length] : [] });
    paint();
  }

  function zoom(by, around = null) {
    const [lane, at] = chosen() ?? [];
    const middle = lane && (lane.start[at] + lane.end[at]) / 2;
    around ??= middle > range()[0] && middle < range()[1] ? middle : range()[0] + span() / 2;
    show(around - (around - range()[0]) * by, span() * by);
  }

  const pan = (part) => show(range()[0] + part * span(), span());

  function tellChosen() {
    if (chosen()) fill(readout, describeSlice(timeline, ...chosen()));
    openButton.disabled = !chosen() || !rowOf(chosen());
  }

  function reveal(lane) {
    frame.scrollTop = clamp(frame.scrollTop, lane.top + LANE_HEIGHT - frame.clientHeight, lane.top - AXIS_HEIGHT - TRACK_HEIGHT);
  }

  function select(lane, at) {
    remember({ slice: [lane.index, (at = clamp(at, 0, lane.start.length - 1))] });
    tellChosen();
    const isInView = lane.end[at] >= range()[0] && lane.start[at] <= range()[1];
    isInView ? paint() : show(lane.start[at] - span() / 2, span());
  }

  function pointedAt(event) {
    const y = event.clientY - canvas.getBoundingClientRect().top;
    const lane = y > AXIS_HEIGHT && lanes.find(({ top }) => top <= y + frame.scrollTop && y + frame.scrollTop < top + LANE_HEIGHT);
    const pixels = POINTING_PIXELS * (event.pointerType === "touch" ? 4 : 1);
    const at = lane ? sliceAt(lane, timeAt(event.clientX), (pixels * span()) / canvas.clientWidth) : null;
    return at === null ? null : [lane, at];
  }

  function zoomToChosen() {
    const [lane, at] = chosen() ?? [];
    if (lane) show(lane.start[at] - lane.length[at] / 10, lane.length[at] * 1.2);
  }

  function walk(key) {
    const [lane, at] = chosen() ?? [lanes[0], firstEndingAfter(lanes[0], range()[0])];
    const other = lanes[lanes.indexOf(lane) + { ArrowUp: -1, ArrowDown: 1 }[key]];
    if (!chosen()) select(lane, at);
    else if (other) select(other, sliceAt(other, clamp(lane.start[at], ...range()), Infinity));
    else select(lane, { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity }[key] ?? at);
    reveal(chosen()[0]);
  }

  frame.onkeydown = (event) => {
    const moves = { "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), Enter: zoomToChosen, Escape: () => show(0, Infinity) };
    const move = /^(Arrow|Home$|End$)/.test(event.key) ? walk : moves[event.key];
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move(event.key);
  };
  frame.onscroll = paint;
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    drag = { x: event.clientX, from: timeAt(event.clientX), to: null };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (drag && (drag.to !== null || Math.abs(event.clientX - drag.x) > 6)) {
      drag.to = clamp(timeAt(event.clientX), ...range());
      showTip(event, duration(Math.abs(drag.to - drag.from) / 1000));
      return paint();
    }
    const text = pointedAt(event) && describeSlice(timeline, ...pointedAt(event));
    text ? fill(readout, text) : chosen() ? tellChosen() : fill(readout, "No bar is here.");
    showTip(event, text);
  };
  canvas.onpointerup = (event) => {
    if (!drag) return;
    const { from, to } = drag;
    drag = null;
    if (to !== null) show(Math.min(from, to), Math.abs(to - from));
    else if (pointedAt(event)) select(...pointedAt(event));
  };
  canvas.onpointercancel = () => {
    drag = null;
    paint();
  };
  canvas.onpointerleave = (event) => {
    showTip(event, null);
    tellChosen();
  };
  canvas.ondblclick = zoomToChosen;
  canvas.onwheel = (event) => {
    const [isZoom, sideways] = [event.ctrlKey || event.metaKey, event.shiftKey ? event.deltaX || event.deltaY : event.deltaX];
    if (!isZoom && !event.shiftKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    isZoom ? zoom(2 ** clamp(event.deltaY / 100, -1, 1), timeAt(event.clientX)) : pan(sideways / canvas.clientWidth);
  };
  afterDrawing.push(() => {
    if (chosen()) reveal(chosen()[0]);
    tellChosen();
    paint();
  });

  const moves = { "Zoom in": () => zoom(0.5), "Zoom out": () => zoom(2), Earlier: () => pan(-0.4), Later: () => pan(0.4), "Show all": () => show(0, Infinity) };
  const key = (name) => element("span.code", null, element("span.swatch", { style: `background: ${colours[name]}` }), timeline.names[name]);
  return element(
    "div.card",
    null,
    element("div.row", null, element("div.segments", null, Object.entries(moves).map(([label, onclick]) => element("button", { onclick }, label)))),
    timelineCautions(timeline, tracks).map((text) => element("p.caution", null, text)),
    element("div.pinned", null, readout, openButton),
    frame,
    element("div.legend", null, timeline.leaders.slice(0, LEGEND_NAMES).map(key)),
    element("p.caption", null, `${plural(sum(lanes.map(({ start }) => start.length)), "bar")} of ${scopeName()}, at their recorded times. Where bars are narrower than a pixel, their height shows how busy that time was. `,
      "Drag, or turn the wheel with Ctrl, to zoom. The arrow keys pick a bar, Enter zooms to it, + and - zoom, and Escape shows all."),
  );
}

function timelineCautions({ held, count: recorded, cutAt }, tracks) {
  const cause = cutAt === null ? "The others have no usable time, or lie on too many lanes." : `Those that start after ${duration(cutAt / 1000)} are left out; convert --to perfetto holds them all.`;
  return [
    held < recorded && `This page holds ${count(held)} of ${count(recorded)} bars. ${cause}`,
    tracks.some(({ isDamaged }) => isDamaged) && "Rows were lost, so a gap may be no idle time.",
  ].filter(Boolean);
}

function paintTimeline(canvas, frame, { timeline, tracks, colours, range: [first, last], chosen, drag }) {
  const [width, height, top] = [frame.clientWidth, frame.clientHeight, frame.scrollTop];
  const context = canvasContext(canvas, width, height);
  const theme = Object.fromEntries(["ink", "quiet", "rule", "card", "hover", "host", "lost"].map((name) => [name, themeColour(name)]));
  const perPixel = (last - first) / width;
  const xOf = (time) => clamp((time - first) / perPixel, -2, width + 2);
  const box = (colour, ...sizes) => {
    context.fillStyle = colour;
    context.fillRect(...sizes);
  };
  const write = (colour, text, x, y) => {
    context.fillStyle = colour;
    context.fillText(text, x, y);
  };
  context.font = `11px ${themeColour("mono")}`;
  context.textBaseline = "middle";
  const letter = context.measureText("m").width;
  const ticks = timeTicks(first, last, width, letter);
  for (const [time] of ticks) box(theme.rule, Math.round(xOf(time)), 0, 1, height);

  function paintLane(lane, y) {
    for (let at = firstEndingAfter(lane, first - 1); at < lane.start.length && lane.start[at] <= last; ) {
      const [left, right] = [xOf(lane.start[at]), xOf(lane.end[at])];
      const isThin = right - left < 1;
      // Thousands of short slices would fill a lane that is mostly idle, so their pixel is as tall as it is busy.
      const from = first + Math.floor(left) * perPixel;
      const busy = isThin ? (busyUntil(lane, from + perPixel) - busyUntil(lane, from)) / perPixel : 1;
      const tall = Math.max(Math.round(busy * (LANE_HEIGHT - 2)), LEAST_BAR_HEIGHT);
      box(colours[lane.name[at]], isThin ? Math.floor(left) : left, y + LANE_HEIGHT - 1 - tall, isThin ? 1 : right - left - (right - left > 4 ? 0.6 : 0), tall);
      const [name, letters] = [timeline.names[lane.name[at]], Math.floor((right - Math.max(left, 0) - 8) / letter)];
      if (letters > 3) write(theme.ink, name.length > letters ? `${name.slice(0, letters - 1)}…` : name, Math.max(left, 0) + 4, y + LANE_HEIGHT / 2 + 1);
      at = isThin ? Math.max(at + 1, firstEndingAfter(lane, first + (Math.floor(left) + 1) * perPixel)) : at + 1;
    }
  }

  const isInView = (y) => y > -TRACK_HEIGHT && y < height;
  for (const track of tracks) {
    if (isInView(track.top - top)) write(theme.quiet, track.label + (track.isDamaged ? ", lost rows" : ""), 6, track.top - top + TRACK_HEIGHT / 2 + 2);
    for (const lane of track.lanes) if (isInView(lane.top - top)) paintLane(lane, lane.top - top);
  }
  if (timeline.cutAt !== null) box(hatching(context, theme.lost), xOf(timeline.cutAt), 0, width, height);
  if (chosen) {
    const [lane, at] = chosen;
    Object.assign(context, { strokeStyle: theme.ink, lineWidth: 2 });
    context.strokeRect(xOf(lane.start[at]), lane.top - top + 1, Math.max(xOf(lane.end[at]) - xOf(lane.start[at]), 1), LANE_HEIGHT - 2);
  }
  box(theme.hover, 0, 0, width, AXIS_HEIGHT);
  for (const [time, label] of ticks) {
    box(theme.quiet, Math.round(xOf(time)), AXIS_HEIGHT - 6, 1, 6);
    if (xOf(time) + 3 + label.length * letter < width) write(theme.quiet, label, xOf(time) + 3, AXIS_HEIGHT / 2);
  }
  context.globalAlpha = 0.2;
  if (isKnown(drag?.to)) box(theme.host, xOf(drag.from), 0, xOf(drag.to) - xOf(drag.from), height);
}

/** Round times between `first` and `last`, each with a label that has enough digits to tell it from the next. */
function timeTicks(first, last, width, letter) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3], ["ns", 1]].find(([, size]) => last >= size);
  const letters = 8 + Math.max(Math.log10(last / (last - first)), 0);
  const least = ((last - first) * (letters * letter + 24)) / width;
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.max(Math.floor(Math.log10(least)), 0)).find((each) => each >= least);
  const decimals = Math.max(Math.ceil(Math.log10(size / step) - 1e-9), 0);
  const times = Array.from({ length: Math.ceil((last - first) / step) + 1 }, (_, at) => (Math.ceil(first / step) + at) * step);
  return times.filter((time) => time <= last).map((time) => [time, `${(time / size).toFixed(decimals)} ${unit}`]);
}
