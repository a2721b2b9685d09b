// The table of routines and kernels.

const ROWS_AT_FIRST = 200;
const UNEVEN = 1.25;

function routinesView() {
  const list = element("div");
  const filter = element("input", {
    id: "filter",
    type: "search",
    placeholder: "Filter by name or file  ( / )",
    "aria-label": "Filter by name or file",
    value: state.filter,
    oninput: () => {
      remember({ filter: filter.value });
      drawTable(list);
    },
  });
  const detail = element("aside.card", { id: "detail", "aria-label": "The chosen routine" });
  const controls = element("div.row", null, sideChooser(Object.keys(state.view.metrics)), filter);
  const listed = listedRows();
  state.row ??= listed.find(({ row }) => !row.idle)?.row ?? listed[0]?.row ?? null;
  drawTable(list);
  drawDetail(detail);
  afterDrawing.push(() => {
    const [scroller, current] = [list.querySelector(".scroller"), list.querySelector('[aria-current="true"]')];
    if (current && current.offsetTop + current.offsetHeight > scroller.clientHeight) scroller.scrollTop = current.offsetTop - scroller.clientHeight / 2;
  });
  return element(`div.split.${state.side}`, null, element("div.card", null, controls, list), detail);
}

const tooLowMark = ({ isTooLow }) => isTooLow && element("span.too-low", { title: "May be too low: rows were lost" }, ` ${TOO_LOW}`);
const fieldsText = (row) => Object.entries(row.fields ?? {}).map(([key, value]) => `${key}=${value}`).join("  ");

function passesFilter(row) {
  const text = `${row.name} ${row.place ?? ""} ${row.group ?? ""}`.toLowerCase();
  return state.filter.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function nothingMatches() {
  const others = Object.keys(state.view.metrics).filter((side) => side !== state.side).map((side) => state.profile.sides[side]);
  const hints = others.filter(({ rows }) => rows.some(passesFilter)).map(({ heading }) => ` Try ${heading}.`);
  return element("p.quiet", null, state.filter ? "Nothing matches here." : `No rows of ${scopeName()} are here.`, state.filter && hints);
}

function listedRows() {
  const metric = currentMetric();
  const rows = currentSide()
    .rows.filter(passesFilter)
    .map((row) => ({ ...figuresOf(row, state.scope), ratio: state.scope === null ? row.spread?.[metric]?.ratio : null }))
    .filter(({ hasValues, isTooLow }) => state.scope === null || hasValues || isTooLow);
  // A minimum or a maximum has only inclusive values.
  const key = state.sort === "self" && !rows.some(({ self }) => isKnown(self)) ? "total" : state.sort;
  const compare =
    key === "name"
      ? (a, b) => a.name.localeCompare(b.name, "en", { numeric: true })
      : (a, b) => (a[key] ?? -Number.MAX_VALUE) - (b[key] ?? -Number.MAX_VALUE);
  return rows.sort((a, b) => (state.isAscending ? compare(a, b) : compare(b, a)));
}

/** The heading of the self values, and its meaning. A region that has only one time holds whatever ran inside it. */
function selfHeading(rows) {
  const isWhole = state.side === "regions" && rows.every(({ self, total }) => self === total);
  return isWhole ? ["Total", "With whatever ran inside it"] : ["Self", "Without what it calls"];
}

/** Each column is [key, heading, meaning, cell]. One that would be empty, or repeat another, is left out. */
function columnsFor(rows, whole, isSampled) {
  const longest = greatest(rows.map((each) => each.self));
  const has = (key) => rows.some((each) => isKnown(each[key]));
  const cell = (text) => element("td", null, text);
  const ratio = (each) => element(each.ratio >= UNEVEN && each.self >= whole / 100 && !each.row.idle ? "td.uneven" : "td", null, factor(each.ratio));
  return [
    (has("self") || rows.some((each) => each.isTooLow && !each.hasValues)) && ["self", ...selfHeading(rows), (each) => cell(each.isTooLow && !isKnown(each.self) ? "lost" : amount(each.self))],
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
  const whole = state.scope === null ? side.wholes[metric] : side.scopeWholes[metric]?.[state.scope];
  const columns = columnsFor(rows, whole, state.side === "samples");
  if (!columns.length && rows.some(({ row }) => row.fields)) {
    columns.push([null, "Raw fields", null, ({ row }) => element("td.code", null, fieldsText(row))]);
  }
  const heads = [["name", "Name"], ...columns].map((column) => tableHead(column, list));
  // A narrow window has room for the name, the self value, the share and whatever the rows are sorted by.
  const isOptional = ["Name", ...columns].map(([key, heading], at) => at > 0 && key !== state.sort && !["self", "Share"].includes(key ?? heading) && columns.length > 2);
  const shown = rows.slice(0, Math.max(most, rows.findIndex(({ row }) => row === state.row) + 1));
  const tabStop = shown.find(({ row }) => row === state.row) ?? shown[0];
  const body = shown.map((each) => tableRow(each, columns, each === tabStop));
  const table = element("table", { id: "routines" }, element("thead", null, element("tr", null, heads)), element("tbody", null, body));
  for (const { cells } of table.rows) isOptional.forEach((flag, at) => cells[at].classList.toggle("optional", flag));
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
      shown.length < rows.length && [` The first ${shown.length} are listed: `, element("button.plain.link", { onclick: showMore }, "list them all"), "."],
    ),
  );
}

function tableHead([key, heading, meaning], list) {
  const sort = () => {
    remember({ sort: key, isAscending: state.sort === key ? !state.isAscending : key === "name" });
    drawTable(list);
    byId(`sort-${key}`).focus();
  };
  const direction = key === state.sort ? (state.isAscending ? "ascending" : "descending") : null;
  const label = key ? element("button.plain", { id: `sort-${key}`, onclick: sort }, heading) : heading;
  return element("th", { scope: "col", "aria-sort": direction, title: meaning }, label);
}

function tableRow(each, columns, isTabStop) {
  const choose = (isDetailRaised) => {
    for (const other of node.parentNode.children) {
      other.setAttribute("aria-current", other === node);
      other.tabIndex = other === node ? 0 : -1;
    }
    remember({ row: each.row, isDetailRaised });
    drawDetail(byId("detail"));
  };
  const move = (event) => {
    const rows = node.parentNode;
    const moves = { ArrowDown: node.nextSibling, ArrowUp: node.previousSibling, Home: rows.firstChild, End: rows.lastChild };
    const target = { ...moves, Enter: node, " ": node }[event.key];
    if (!target) return;
    event.preventDefault();
    target.focus();
    target.choose(target === node || state.isDetailRaised);
  };
  const node = element(
    each.row.idle ? "tr.idle" : "tr",
    { tabindex: isTabStop ? 0 : -1, "aria-current": each.row === state.row, onclick: () => choose(true), onkeydown: move },
    element("td.code", { title: [each.name, each.row.place].filter(Boolean).join("\n") }, each.row.short ?? each.name, tooLowMark(each)),
    columns.map((column) => column[3](each)),
  );
  return Object.assign(node, { choose });
}

function tableCaption(side, rows, whole) {
  const part = amount(sum(rows.map((each) => each.self)));
  const metric = currentMetric();
  const held = side.rows.filter((row) => state.scope === null || row.byScope?.[metric]).length;
  const lacksRows = state.scope === null ? side.lacksRows : side.damagedScopes.includes(state.scope);
  const extent = state.scope === null ? `the hottest ${count(held)} of ${count(side.count)} names` : `its hottest names, and the run's hottest ${count(held)} of ${count(side.count)}`;
  return [
    `${plural(rows.length, "name")}${whole ? ` with ${part === amount(whole) ? `${part} in all` : `${part} of ${amount(whole)}`}` : ""}${state.scope === null ? "" : ` on ${scopeName()}`}.`,
    held < side.count && `This page holds ${extent}.`,
    lacksRows && `Rows were lost: the total, and the rows marked ${TOO_LOW}, may be too low.`,
    state.profile.metrics[metric]?.role === "ratio" && "A ratio does not add up, so each value is a mean over threads.",
    state.side === "regions" && "Regions may overlap, so they do not add up.",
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
  return element("div.card", null, element("div.row", null, coversAll()), element("div.scroller", null, table), element("p.caption", null, `${extent}${plural(eventCount, "event")}, over all threads.`));
}
