// One routine from inside: its lines, regions and kernels, its callers and callees, its ranks and its source.

const MOST_BARS = 128;

function drawDetail(panel) {
  const row = state.row;
  if (!row) return fill(panel, element("p.quiet", null, "Choose a row to look inside it."));
  const own = figuresOf(row, row.byThread ? state.thread : null);
  const isSampled = state.side === "samples";
  const large = [
    ["Self", amount(own.self)],
    ["Total", own.total === own.self ? MISSING : amount(own.total)],
    [isSampled ? "Samples" : "Calls", count(own.calls)],
    ["Mean per call", isSampled ? MISSING : amount(own.mean)],
  ];
  return fill(
    panel,
    element("h2", null, row.name),
    element("p.quiet", null, [row.kind, row.place, row.group].filter(Boolean).join(" · ")),
    definitions("dl.large", large.filter(([, text]) => text !== MISSING)),
    definitions("dl", Object.entries(row.fields ?? {})),
    row.source && [element("h3", null, "Source"), sourceListing(row)],
    spreadChart(row),
    Object.entries(row.around ?? {}).map(([title, related]) => relatedTable(title, related)),
  );
}

function relatedTable(title, { rows, more, isNested }) {
  const figures = rows.map((row) => figuresOf(row));
  if (!isNested) figures.sort((a, b) => (b.total ?? 0) - (a.total ?? 0));
  const columns = columnsFor(figures, 0, title.startsWith("Sampled")).filter(([key]) => key !== "mean");
  const heads = ["Name", ...columns.map((column) => column[1])].map((text) => element("th", { scope: "col" }, text));
  const body = figures.flatMap((each) => {
    const target = title.startsWith("Call") && currentSide().rows.find((row) => row.name === each.name);
    const name = target ? element("button.plain", { onclick: () => openRow(state.side, target) }, each.name) : each.name;
    const indent = `padding-left: ${7 + 14 * Math.min(each.row.depth, 6)}px`;
    const fields = fieldsText(each.row);
    return [
      element("tr", null, element("td.code", { title: each.name, style: indent }, name), columns.map((column) => column[3](each))),
      fields && element("tr", null, element("td.quiet.wide", { colspan: heads.length, style: indent }, fields)),
    ];
  });
  return [
    element("h3", null, title, state.thread !== null && element("span.quiet", null, ", on all threads")),
    element("div.scroller", null, element("table", null, element("thead", null, element("tr", null, heads)), element("tbody", null, body))),
    more > 0 && element("p.caption", null, `And ${count(more)} smaller.`),
  ];
}

function sourceListing(row) {
  const costs = new Map();
  for (const part of [...(row.around?.["Inside it"]?.rows ?? []), ...(row.around?.["Sampled lines"]?.rows ?? [])]) {
    costs.set(part.line, (costs.get(part.line) ?? 0) + (figuresOf(part).self ?? 0));
  }
  const longest = greatest([...costs.values()]);
  const listing = element("div.source.scroller", { tabindex: 0, role: "region", "aria-label": "Source" });
  const lines = row.source.lines.map((text, at) => {
    const number = row.source.first + at;
    const cost = costs.get(number);
    const line = element(
      "div",
      { style: cost > 0 ? `--heat: ${5 + (30 * cost) / longest}%` : null },
      longest > 0 && element("span.cost", null, cost ? amount(cost) : ""),
      element("span", null, String(number)),
      text,
    );
    if (cost && cost === longest) requestAnimationFrame(() => (listing.scrollTop = line.offsetTop - listing.clientHeight / 2));
    return line;
  });
  return fill(listing, lines);
}

function spreadChart(row) {
  const peers = state.profile.peers[state.side];
  if (!peers || !row.byThread || !isKnown(currentMetric())) return null;
  const { values, mean } = byPeer(row);
  const most = greatest(values);
  if (!most) return null;
  // Of more ranks than bars, each bar shows the slowest of its own.
  const step = Math.ceil(values.length / MOST_BARS);
  const bars = Array.from({ length: Math.ceil(values.length / step) }, (_, at) => {
    const own = values.slice(at * step, (at + 1) * step);
    const value = greatest(own);
    const title = `${peers.noun} ${peers.labels[at * step + Math.max(own.indexOf(value), 0)]}: ${amount(value)}`;
    return element("span", { title, style: `height: ${(100 * value) / most}%` });
  });
  const summary = `Mean ${amount(mean)}; at most ${amount(most)}, on ${peers.noun} ${peers.labels[values.indexOf(most)]}.`;
  const labels = values.length <= 8 ? peers.labels : [peers.labels[0], step > 1 ? `the slowest of each ${step}` : "", peers.labels.at(-1)];
  return [
    element("h3", null, `Self by ${peers.noun}`),
    element("p.quiet", null, summary),
    element(`div.bars.${bars.length > 32 ? "dense" : ""}`, { "aria-hidden": true }, bars, element("i", { style: `bottom: ${(100 * mean) / most}%` })),
    element(`div.ticks.${values.length <= 8 ? "each" : ""}`, { "aria-hidden": true }, labels.map((label) => element("span", null, label))),
  ];
}
