// The data, the state, and small helpers. Text from a profile only ever goes into text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const state = { profile: null, view: null, side: null, thread: null, tab: "Routines", row: null, filter: "" };
const MISSING = "–";

const byId = (id) => document.getElementById(id);
const isKnown = (value) => value !== null && value !== undefined && Number.isFinite(value);
const greatest = (values) => values.reduce((most, value) => (value > most ? value : most), 0);
const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const sentence = (text) => text && text[0].toUpperCase() + text.slice(1) + ".";

/** `element("p.quiet", {title: "x"}, ...children)`. A child that is null, false or "" is left out. */
function element(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(Boolean));
  return node;
}

const FOUR_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4, roundingMode: "halfEven" });
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const TIME_UNITS = [["days", 864e8, 2], ["h", 36e8, 2], ["min", 6e7, 5], ["s", 1e6, 1], ["ms", 1e3, 1], ["µs", 1, 0]];

function count(value) {
  if (!isKnown(value)) return MISSING;
  const size = Math.abs(value);
  if (size >= 1e15) return value.toExponential(3);
  if (size >= 1e9) return size >= 1e12 ? `${FOUR_DIGITS.format(value / 1e12)} T` : `${FOUR_DIGITS.format(value / 1e9)} G`;
  return (size >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
}

function duration(microseconds) {
  if (microseconds && Math.abs(microseconds) < 1) return `${FOUR_DIGITS.format(microseconds * 1000)} ns`;
  const [unit, size] = TIME_UNITS.find(([, size, least]) => Math.abs(microseconds) >= size * least);
  return `${FOUR_DIGITS.format(microseconds / size)} ${unit}`;
}

function amount(value, metric = currentMetric()) {
  return isKnown(value) && value && state.profile.metrics[metric]?.unit === "us" ? duration(value) : count(value);
}

function percent(share) {
  if (!isKnown(share)) return MISSING;
  if (share >= 0.9995 && share < 1 - 1e-6) return "99.9%";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1).replace("100.0", "100")}%`;
}

const currentMetric = () => state.view.metrics[state.side];
const currentSide = () => state.profile.sides[state.side];

/** A row's figures in the chosen metric: over all threads, or for one. */
function figuresOf(row, thread = null) {
  const metric = currentMetric();
  const [calls, self, total] =
    thread === null
      ? [row.calls, row.self[metric], row.total[metric]]
      : [row.byThread.calls[thread], row.byThread.self[metric]?.[thread], row.byThread.total[metric]?.[thread]];
  const whole = total ?? self;
  return { row, name: row.name, calls, self, total, mean: calls && isKnown(whole) ? whole / calls : null };
}

function bar(share) {
  const width = share > 0 ? `max(1px, ${Math.min(share, 1) * 100}%)` : "0";
  return element("span.bar", { style: `width: ${width}`, "aria-hidden": true });
}

/** Buttons of which one is pressed. `options` holds [value, label, class] for each. */
function segments(name, options, current, choose) {
  const buttons = options.map(([value, label, tone], at) =>
    element(`button.${tone ?? ""}`, { id: `${name}-${at}`, "aria-pressed": value === current, onclick: () => choose(value) }, label),
  );
  return options.length > 1 && element("div.segments", { role: "group", "aria-label": name }, buttons);
}

function sideChooser(sides) {
  const options = sides.map((side) => [side, state.profile.sides[side]?.heading ?? sentence(side).slice(0, -1), side]);
  return segments("side", options, state.side, (side) => update({ side, row: null }));
}

function definitions(selector, pairs) {
  const items = pairs.map(([name, value]) => element("div", null, element("dt", null, name), element("dd", null, value)));
  return items.length > 0 && element(selector, null, items);
}
