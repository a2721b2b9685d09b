// The table of routines and kernels.

const ROWS_AT_FIRST = 200;
const UNEVEN = 1.25;
const sorting = { key: data.order, isAscending: data.order === "name" };

function routinesView() {
  const list = element("div");
  const filter = element("input", {
    id: "filter",
    type: "search",
    placeholder: "Filter by name or file  ( / )",
    "aria-label": "Filter by name or file",
    value: state.filter,
    oninput: () => {
      state.filter = filter.value;
      drawTable(list);
    },
  });
  const detail = element("aside.card", { id: "detail", "aria-label": "The chosen routine" });
  const controls = element("div.row", null, sideChooser(Object.keys(state.view.metrics)), filter);
  const listed = listedRows();
  state.row ??= listed.find(({ row }) => !row.idle)?.row ?? listed[0]?.row ?? null;
  drawTable(list);
  drawDetail(detail);
  return element(`div.split.${state.side}`, null, element("div.card", null, controls, list), detail);
}

const fieldsText = (row) => Object.entries(row.fields ?? {}).map(([key, value]) => `${key}=${value}`).join("  ");

function passesFilter(row) {
  const text = `${row.name} ${row.place ?? ""} ${row.group ?? ""}`.toLowerCase();
  return state.filter.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function nothingMatches() {
  const others = Object.keys(state.view.metrics).filter((side) => side !== state.side).map((side) => state.profile.sides[side]);
  const hints = others.filter(({ rows }) => rows.some(passesFilter)).map(({ heading }) => ` Try ${heading}.`);
  return element("p.quiet", null, "Nothing matches here.", state.filter && hints);
}

function listedRows() {
  const metric = currentMetric();
  const rows = currentSide()
    .rows.filter((row) => state.thread === null || row.byThread)
    .filter(passesFilter)
    .map((row) => ({ ...figuresOf(row, state.thread), ratio: state.thread === null ? row.ratio?.[metric] : null }))
    .filter((each) => state.thread === null || [each.calls, each.self, each.total].some(isKnown));
  const { key, isAscending } = sorting;
  const compare =
    key === "name"
      ? (a, b) => a.name.localeCompare(b.name, "en", { numeric: true })
      : (a, b) => (a[key] ?? -Number.MAX_VALUE) - (b[key] ?? -Number.MAX_VALUE);
  return rows.sort((a, b) => (isAscending ? compare(a, b) : compare(b, a)));
}

/** Each column is [key, heading, meaning, cell]. One that would be empty, or repeat another, is left out. */
function columnsFor(rows, whole, isSampled) {
  const longest = greatest(rows.map((each) => each.self));
  const has = (key) => rows.some((each) => isKnown(each[key]));
  const cell = (text) => element("td", null, text);
  const ratio = (each) => element(each.ratio >= UNEVEN && each.self >= whole / 100 && !each.row.idle ? "td.uneven" : "td", null, each.ratio?.toFixed(2) ?? MISSING);
  return [
    has("self") && ["self", "Self", "Without what it calls", (each) => cell(amount(each.self))],
    longest > 0 && [null, "", null, (each) => element("td.meter", null, bar(each.self / longest))],
    whole > 0 && has("self") && [null, "Share", null, (each) => cell(percent((each.self ?? NaN) / whole))],
    rows.some((each) => isKnown(each.total) && each.total !== each.self) &&
      ["total", "Total", "With what it calls", (each) => cell(amount(each.total))],
    has("calls") && ["calls", isSampled ? "Samples" : "Calls", null, (each) => cell(count(each.calls))],
    has("mean") && !isSampled && ["mean", "Mean", "The total for one call", (each) => cell(amount(each.mean))],
    has("ratio") && ["ratio", "Max/mean", "The slowest rank or thread against the mean", ratio],
  ].filter(Boolean);
}

function drawTable(list, most = ROWS_AT_FIRST) {
  const [side, rows, metric] = [currentSide(), listedRows(), currentMetric()];
  const whole = state.thread === null ? side.wholes[metric] : side.threadWholes[metric]?.[state.thread];
  const columns = columnsFor(rows, whole, state.side === "samples");
  if (!columns.length && rows.some(({ row }) => row.fields)) {
    columns.push([null, "Raw fields", null, ({ row }) => element("td.code", null, fieldsText(row))]);
  }
  const heads = [["name", "Name"], ...columns].map((column) => tableHead(column, list));
  const shown = rows.slice(0, Math.max(most, rows.findIndex(({ row }) => row === state.row) + 1));
  const tabStop = shown.find(({ row }) => row === state.row) ?? shown[0];
  const body = shown.map((each) => tableRow(each, columns, each === tabStop));
  const table = element("table", { id: "routines" }, element("thead", null, element("tr", null, heads)), element("tbody", null, body));
  const showMore = () => {
    drawTable(list, Infinity);
    list.querySelectorAll("tbody tr")[shown.length].focus();
  };
  fill(
    list,
    rows.length ? element("div.scroller", null, table) : nothingMatches(),
    element(
      "p.caption",
      { "aria-live": "polite" },
      tableCaption(side, rows, whole),
      shown.length < rows.length && element("button.plain", { onclick: showMore }, ` The first ${shown.length} are listed: list them all.`),
    ),
  );
}

function tableHead([key, heading, meaning], list) {
  const sort = () => {
    Object.assign(sorting, { key, isAscending: sorting.key === key ? !sorting.isAscending : key === "name" });
    drawTable(list);
    byId(`sort-${key}`).focus();
  };
  const direction = key === sorting.key ? (sorting.isAscending ? "ascending" : "descending") : null;
  const label = key ? element("button.plain", { id: `sort-${key}`, onclick: sort }, heading) : heading;
  return element("th", { scope: "col", "aria-sort": direction, title: meaning }, label);
}

function tableRow(each, columns, isTabStop) {
  const choose = () => {
    for (const other of node.parentNode.children) {
      other.setAttribute("aria-current", other === node);
      other.tabIndex = other === node ? 0 : -1;
    }
    state.row = each.row;
    drawDetail(byId("detail"));
  };
  const move = (event) => {
    const rows = node.parentNode;
    const moves = { ArrowDown: node.nextSibling, ArrowUp: node.previousSibling, Home: rows.firstChild, End: rows.lastChild };
    const target = { ...moves, Enter: node, " ": node }[event.key];
    if (!target) return;
    event.preventDefault();
    target.focus();
    target.click();
  };
  const node = element(
    each.row.idle ? "tr.idle" : "tr",
    { tabindex: isTabStop ? 0 : -1, "aria-current": each.row === state.row, onclick: choose, onkeydown: move },
    element("td.code", { title: [each.name, each.row.place].filter(Boolean).join("\n") }, each.row.short ?? each.name),
    columns.map((column) => column[3](each)),
  );
  return node;
}

function tableCaption(side, rows, whole) {
  const part = amount(sum(rows.map((each) => each.self)));
  const held = state.thread === null ? side.rows.length : side.rows.filter((row) => row.byThread).length;
  return [
    `${plural(rows.length, "name")}${whole ? ` with ${part === amount(whole) ? `${part} in all` : `${part} of ${amount(whole)}`}` : ""}.`,
    held < side.count && `This page holds ${state.thread === null ? "" : "single threads for "}the hottest ${count(held)} of ${count(side.count)}.`,
    state.side === "samples" && "The timers count the same time.",
    rows.some(({ row }) => row.idle) && "Grey rows only wait.",
  ]
    .filter(Boolean)
    .join(" ");
}

function eventsView() {
  const { events, eventCount } = state.profile;
  const heads = ["Event", "Samples", "Min", "Mean", "Max"].map((text) => element("th", { scope: "col" }, text));
  const body = events.map(([name, ...values]) =>
    element("tr", null, element("td.code", { title: name }, name), values.map((value) => element("td", null, count(value)))),
  );
  const table = element("table", null, element("thead", null, element("tr", null, heads)), element("tbody", null, body));
  const extent = events.length < eventCount ? `The first ${count(events.length)} of ` : "";
  return element("div.card", null, element("div.scroller", null, table), element("p.caption", null, `${extent}${plural(eventCount, "event")}, over all threads.`));
}
