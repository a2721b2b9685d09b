// One routine from inside: its lines, regions and kernels, its callers and callees, its ranks and its source.

function drawDetail(panel) {
  const row = state.row;
  if (!row) return fill(panel, element("p.quiet", null, "Choose a row to look inside it."));
  const own = figuresOf(row, row.byThread ? state.thread : null);
  const isSampled = state.side === "samples";
  const large = [
    ["Self", amount(own.self)],
    ["Total", own.total === own.self ? MISSING : amount(own.total)],
    [isSampled ? "Samples" : "Calls", count(own.calls)],
    ["Mean", isSampled ? MISSING : amount(own.mean)],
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

function relatedTable(title, { rows, more }) {
  const figures = rows.map((row) => figuresOf(row));
  if (title !== "Inside it") figures.sort((a, b) => (b.total ?? 0) - (a.total ?? 0));
  const columns = columnsFor(figures, 0, title.startsWith("Sampled")).filter(([key]) => key !== "mean");
  const heads = ["Name", ...columns.map((column) => column[1])].map((text) => element("th", { scope: "col" }, text));
  const body = figures.flatMap((each) => {
    const target = title.startsWith("Call") && currentSide().rows.find((row) => row.name === each.name);
    const name = target ? element("button.plain", { onclick: () => openRow(state.side, target) }, each.name) : each.name;
    const indent = `padding-left: ${7 + 14 * Math.min(each.row.depth, 6)}px`;
    const fields = Object.entries(each.row.fields).map(([key, value]) => `${key}=${value}`).join("  ");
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
