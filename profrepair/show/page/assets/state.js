// The data, and what the reader has chosen. The choices stand in the address, so they survive a reload and going back.

const data = JSON.parse(byId("data").textContent);
const TOO_LOW = "*";
const ALL_THREADS = "all threads";

const state = {
  profile: null,
  view: null, // The metric of each side, with its cards.
  side: null,
  scope: null, // The index of a thread or a rank; null for all.
  tab: "Routines",
  row: null,
  filter: "",
  sort: data.order,
  isAscending: data.order === "name",
  scale: "relative",
  cell: [], // In the heat map: the row, and the rank or thread.
  frames: [], // In the flame graph: from the root to the frame that fills the width.
  range: [], // In the timeline: the first and last nanosecond in view.
  slice: [], // In the timeline: the lane, and the index in it.
  theme: null, // null follows the system.
  isDetailRaised: false,
};
const LISTS = ["cell", "frames", "range", "slice"];

const currentMetric = () => state.view.metrics[state.side];
const currentSide = () => state.profile.sides[state.side];
const scopeName = () => state.profile.scopes[state.scope]?.name ?? ALL_THREADS;
const findRow = (side, symbol) => state.profile.sides[side]?.rows.find((row) => row.symbol === symbol) ?? null;
const addsUp = (metric) => state.profile.metrics[metric]?.addsUp ?? false;
const amount = (value, metric = currentMetric()) => (state.profile.metrics[metric]?.unit === "us" ? duration(value) : count(value));

/** Whatever does not follow the chosen thread says so with this. */
const coversAll = () => state.scope !== null && element("span.covers", null, ALL_THREADS);

/** A row's figures in the chosen metric: over all threads, or in one scope. Null where the page does not hold them. */
function figuresOf(row, scope = null) {
  const metric = currentMetric();
  const [full, single] = scope === null ? [null, row] : [row.byScope?.[metric], row.inScope?.[scope]];
  if (!full && !single) return null;
  const [calls, self, total] = full
    ? [row.scopeCalls[scope], full.self?.[scope], full.total?.[scope]]
    : [single.calls, single.self[metric], single.total[metric]];
  const isTooLow = scope === null ? row.tooLow?.includes(metric) : (full?.lost ?? currentSide().damagedScopes).includes(scope);
  const whole = total ?? self;
  const hasValues = [calls, self, total].some(isKnown);
  const mean = calls && isKnown(whole) && addsUp(metric) ? whole / calls : null;
  return { row, name: row.name, calls, self, total, mean, isTooLow, hasValues };
}

/** A row's self value on each rank or thread. The mean leaves lost values out. Null where the page does not hold them. */
function byPeer(row) {
  const [{ peers }, metric] = [currentSide(), currentMetric()];
  const full = row.byScope?.[metric];
  if (!peers || !full?.self) return null;
  const lost = new Set(full.lost);
  return { values: peers.scopes.map((scope) => full.self[scope]), isLost: peers.scopes.map((scope) => lost.has(scope)), ...row.spread?.[metric] };
}

function describePeer({ values, isLost, mean }, at) {
  if (isLost[at]) return values[at] > 0 ? `at least ${amount(values[at])}; rows were lost` : "lost, so not known";
  if (values[at] === null) return "never ran";
  return amount(values[at]) + (mean > 0 ? `, ${factor(values[at] / mean)} × the mean` : "");
}

function sideChooser(sides) {
  const options = sides.map((side) => [side, state.profile.sides[side].heading, side]);
  return segments("side", options, state.side, (side) => update({ side, row: null, cell: [], frames: [] }));
}

/** What must be done once a view is in the page and has a size. */
const afterDrawing = [];

function address() {
  const { profile, view, side, scope, tab, row, filter, sort, isAscending, scale, theme } = state;
  const entries = {
    profile: data.profiles.indexOf(profile) || null,
    metric: profile.views.indexOf(view),
    ...{ tab, side, scope, row: row?.symbol, filter, sort, ascending: isAscending || null, scale, theme },
    ...Object.fromEntries(LISTS.map((name) => [name, state[name].join("_")])),
  };
  return `#${new URLSearchParams(Object.entries(entries).filter(([, value]) => (value ?? "") !== ""))}`;
}

/** The state that an address stands for. It may be old or mistyped, so whatever does not fit the data is dropped. */
function stateOfAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const number = (name) => (/^\d+$/.test(given.get(name)) ? Number(given.get(name)) : null);
  const oneOf = (name, values, usual) => (values.includes(given.get(name)) ? given.get(name) : usual);
  const list = (name) => (/^\d+(_\d+)*$/.test(given.get(name)) ? given.get(name).split("_").map(Number) : []);
  const profile = data.profiles[number("profile")] ?? data.profiles[0];
  const view = profile.views[number("metric")] ?? profile.views[profile.firstView];
  const side = oneOf("side", Object.keys(view.metrics), view.highlights[0]?.side);
  const symbol = number("row") ?? view.highlights[0]?.symbol;
  const sort = oneOf("sort", ["name", "self", "total", "calls", "mean", "ratio"], null);
  return {
    ...{ profile, view, side, tab: given.get("tab"), filter: given.get("filter") ?? "", isDetailRaised: false },
    scope: profile.scopes.length > 1 && profile.scopes[number("scope")] ? number("scope") : null,
    row: profile.sides[side]?.rows.find((row) => row.symbol === symbol) ?? null,
    sort: sort ?? data.order,
    isAscending: sort ? given.has("ascending") : data.order === "name",
    scale: oneOf("scale", ["absolute"], "relative"),
    theme: state.theme ?? oneOf("theme", ["light", "dark"], null),
    ...Object.fromEntries(LISTS.map((name) => [name, list(name)])),
  };
}

// Browsers refuse more than about 100 changes of the address in 10 seconds, which a held key would make.
const MOST_ADDRESS_CHANGES = 60;
let addressChanges = [];
let lateChange = null;

/** A step is what the browser's Back button takes back. */
function saveAddress(isStep = false) {
  clearTimeout(lateChange);
  if (address() === location.hash) return;
  addressChanges = addressChanges.filter((time) => performance.now() - time < 10_000);
  if (addressChanges.length >= MOST_ADDRESS_CHANGES) return void (lateChange = setTimeout(writeAddress, 500, isStep));
  writeAddress(isStep);
}

function writeAddress(isStep) {
  addressChanges.push(performance.now());
  // A preview that shows the page in a sandboxed frame allows no history. The page works without.
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", address());
  } catch (error) {
    if (error.name !== "SecurityError") throw error;
  }
}

/** For a change that the view has drawn itself. */
function remember(changes) {
  Object.assign(state, changes);
  saveAddress();
}
