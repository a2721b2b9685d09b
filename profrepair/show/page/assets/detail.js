// One routine from inside: its lines, regions and kernels, its callers and callees, its ranks and its source.

const MOST_BARS = 128;

function drawDetail(panel) {
  const row = state.row;
  panel.classList.toggle("raised", state.isDetailRaised);
  if (!row) return fill(panel, element("p.quiet", null, "Choose a row to look inside it."));
  const scoped = figuresOf(row, state.scope);
  const own = scoped ?? figuresOf(row);
  const isSampled = state.side === "samples";
  const large = [
    [selfHeading([own])[0], amount(own.self)],
    ["Total", own.total === own.self ? MISSING : amount(own.total)],
    [isSampled ? "Samples" : "Calls", count(own.calls)],
    ["Mean per call", isSampled ? MISSING : amount(own.mean)],
  ];
  return fill(
    panel,
    element("button.close", { onclick: lowerDetail }, "Close"),
    element("h2", null, row.name),
    element("p.quiet", null, [row.kind, row.place, row.group].filter(Boolean).join(" · ")),
    state.scope !== null && element("p", null, scoped ? `On ${scopeName()}` : ["This page holds its figures only for", coversAll()], scoped && !own.hasValues && (own.isTooLow ? ": lost, so not known." : ": never ran.")),
    own.isTooLow && own.hasValues && element("p.caution", null, "Rows were lost, so these figures may be too low."),
    definitions("dl.large", large.filter(([, text]) => text !== MISSING)),
    row.fields && [state.scope !== null && element("h3", null, "Fields", coversAll()), definitions("dl", Object.entries(row.fields))],
    row.source && [element("h3", null, "Source", coversAll()), sourceListing(row)],
    spreadChart(row),
    Object.entries(row.around ?? {}).map(([title, related]) => relatedTable(title, related)),
  );
}

function lowerDetail() {
  state.isDetailRaised = false;
  byId("detail")?.classList.remove("raised");
}

function relatedTable(title, { rows, more, isNested, remark }) {
  const figures = rows.map((row) => figuresOf(row));
  if (!isNested) figures.sort((a, b) => (b.total ?? 0) - (a.total ?? 0));
  const columns = columnsFor(figures, 0, title.startsWith("Sampled")).filter(([key]) => key !== "mean");
  const heads = ["Name", ...columns.map((column) => column[1])].map((text) => element(text ? "th" : "th.meter", { scope: "col" }, text));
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
    element("h3", null, title, coversAll()),
    remark && element("p.quiet", null, sentence(remark)),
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
  const spread = addsUp(currentMetric()) && byPeer(row);
  if (!spread) return null;
  const [{ peers }, { values, isLost, mean, slowest }] = [currentSide(), spread];
  const known = values.map((value, at) => (isLost[at] ? null : value));
  const most = greatest(known);
  if (!most) return null;
  const open = (at) => openRow(state.side, row, peers.scopes[at]);
  // Of more ranks than bars, each bar shows the slowest of its own.
  const step = Math.ceil(values.length / MOST_BARS);
  const bars = Array.from({ length: Math.ceil(values.length / step) }, (_, bar) => {
    const own = known.slice(bar * step, (bar + 1) * step);
    const at = bar * step + Math.max(own.indexOf(greatest(own)), 0);
    const title = `${peers.noun} ${peers.labels[at]}: ${describePeer(spread, at)}`;
    return element(isLost[at] ? "span.lost" : "span", { title, style: `height: ${isLost[at] ? 100 : (100 * known[at]) / most}%`, onclick: () => open(at) });
  });
  const lost = isLost.filter(Boolean).length;
  const labels = values.length <= 8 ? peers.labels : [peers.labels[0], step > 1 ? `the slowest of each ${step}` : "", peers.labels.at(-1)];
  const slowestButton = () => element("button.plain.link", { id: "slowest", onclick: () => open(slowest) }, `${peers.noun} ${peers.labels[slowest]}`);
  return [
    element("h3", null, `${selfHeading([figuresOf(row)])[0]} by ${peers.noun}`),
    element("p.quiet", null, isKnown(mean) && [`Mean ${amount(mean)}; at most ${amount(most)}, on `, slowestButton(), ". "], lost > 0 && `The ${plural(lost, "lost value")} ${lost > 1 ? "are" : "is"} left out.`),
    element(`div.bars.${bars.length > 32 ? "dense" : ""}`, { "aria-hidden": true }, bars, isKnown(mean) && element("i", { style: `bottom: ${(100 * mean) / most}%` })),
    element(`div.ticks.${values.length <= 8 ? "each" : ""}`, { "aria-hidden": true }, labels.map((label) => element("span", null, label))),
  ];
}
