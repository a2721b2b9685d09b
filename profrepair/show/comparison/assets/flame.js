// The flame graph of one run, in which each frame has the colour of its change.

const FULL_COLOUR_RATIO = 2;
const shade = (colour, strength) => `color-mix(in srgb, var(--${colour}) ${Math.round(22 + 48 * strength)}%, var(--card))`;

function flameCard(profile, view, redraw) {
  const flame = profile.flames.find(({ side }) => side === (view.side ?? profile.sides[0].side)) ?? profile.flames[0];
  const amount = amountIn(flame.unit);
  const rootName = profile.isScaling ? "mean of all" : "all";
  const trees = Object.fromEntries(["baseline", "new"].map((run) => [run, flameTree(rootName, flame.frames, flame.stacks, flame[run])]));
  const twin = (node, tree) => (node.parent ? twin(node.parent, tree)?.children.get(node.frame) : tree);
  const bothRuns = (node, key) => [trees.baseline, trees.new].map((tree) => twin(node, tree)?.[key] ?? 0);

  function describe(node) {
    const [old, now] = bothRuns(node, "value");
    const change = !old ? "added" : !now ? "removed" : `${now >= old ? "+" : ""}${oneDecimal((now / old - 1) * 100)}%`;
    const self = node.parent ? `; self ${fromTo(bothRuns(node, "self"), amount)}` : "";
    return `${node.name}: ${amount(old)} → ${amount(now)} (${change})${self}`;
  }

  // A quarter of the table's thresholds, so that the way down to a slower row has its colour too.
  function colourOf(node) {
    const [old, now] = bothRuns(node, "value");
    const ratio = Math.max(old, now) / Math.min(old, now);
    const isClear = ratio > 1 + profile.maxSlowdown / 4 && Math.abs(now - old) >= (trees.baseline.value * profile.minChange) / 4;
    return isClear && shade(now > old ? "hot" : "cold", Math.min(Math.log(ratio) / Math.log(FULL_COLOUR_RATIO), 1));
  }

  const options = {
    describe,
    amount,
    colourOf,
    classOf: ({ frame }) => (flame.gaps.includes(frame) ? "gap" : null),
    zoom: view.frames,
    onZoom: (frames) => (view.frames = frames),
  };
  const swatch = (background, text) => element("span", null, element("span.swatch", { style: `background: ${background}` }), text);
  const widths = [["new", "New run"], ["baseline", "Baseline"]];
  return element(
    "div.card",
    null,
    element(
      "div.row",
      null,
      element("h2", null, `Call paths: ${SIDE_NAMES[flame.side].toLowerCase()}`),
      element("span.quiet.last", null, "Widths from"),
      segments("widths", widths, view.widths, (chosen) => redraw({ widths: chosen })),
    ),
    flame.note && element("p.caution", null, sentence(flame.note)),
    flameGraph(trees[view.widths], options),
    element(
      "div.legend",
      null,
      swatch(shade("hot", 1), "twice as long, or added"),
      swatch(shade("hot", 0.1), "longer"),
      swatch("var(--even)", "about the same"),
      swatch(shade("cold", 0.1), "shorter"),
      swatch(shade("cold", 1), "half as long, or removed"),
    ),
    element("p.caption", null, "A frame's colour is the change of its time with all that it calls. Removed code shows with the baseline's widths. A click or Enter zooms in, and Escape zooms out."),
  );
}
