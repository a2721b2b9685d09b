// The totals, and the table of changes.

const SIDE_NAMES = { device: "Device", host: "Host", samples: "Samples" };
const ROWS_AT_ONCE = 200;

const amountIn = (unit) => (unit === "us" ? duration : count);
const toneOf = ({ verdict }) => (verdict === "too noisy" ? "noisy" : verdict);
const fromTo = ([old, now], write) => (write(old) === write(now) ? write(now) : `${write(old)} → ${write(now)}`);
const badge = (row) => element(`span.badge.${toneOf(row)}`, null, row.verdict);
const hasSpread = (row) => row.mean[0] !== row.value[0] || row.mean[1] !== row.value[1];

/** With --scaling, the rank that took longest is what counts. */
const compared = (row, profile) => (profile.isScaling ? row.maximum : row.value);
const growthOf = (row, profile) => (compared(row, profile)[1] ?? 0) - (compared(row, profile)[0] ?? 0);

function figuresOf(row, profile) {
  const amount = amountIn(row.unit);
  return [
    row.calls.some(isKnown) && ["Calls", fromTo(row.calls, count)],
    row.perCall.some(isKnown) && ["One call", fromTo(row.perCall, amount)],
    hasSpread(row) && [`Mean over ${profile.spreadOver}`, fromTo(row.mean, amount)],
    hasSpread(row) && ["Maximum", fromTo(row.maximum, amount)],
    row.range[0] !== row.range[1] && ["Baselines", row.range.map(amount).join(" to ")],
    profile.isScaling && ["Speed-up", factor(row.speedUp)],
    profile.isScaling && ["Efficiency", percent(row.efficiency ?? NaN)],
  ].filter(Boolean);
}

function totalCard(total, profile) {
  const change = profile.isScaling ? "" : `${total.change}, `;
  return element(
    "div.card",
    null,
    element("div.eyebrow", null, `${total.name} (${total.metric})`),
    element("p.total-figure", null, fromTo(compared(total, profile), amountIn(total.unit)), element(`span.badge.${toneOf(total)}`, null, change + total.verdict)),
    definitions("dl", figuresOf(total, profile)),
  );
}

/** Each has its heading, its classes, the value that it sorts by, and its content. */
function columnsOf(side, profile) {
  const amount = amountIn(side.rows[0].unit);
  const largest = greatest(side.rows.map((row) => Math.abs(growthOf(row, profile))));
  const ratio = ([old, now]) => (old ? (now ?? 0) / old : Infinity);

  function meter(row) {
    const growth = growthOf(row, profile);
    const width = growth ? `max(1px, ${(50 * Math.abs(growth)) / largest}%)` : "0";
    return element("span.diverging", { "aria-hidden": true }, element("i", { style: `${growth > 0 ? "left" : "right"}: 50%; width: ${width}` }));
  }

  const difference = (row) => `${growthOf(row, profile) > 0 ? "+" : ""}${amount(growthOf(row, profile))}`;
  const pair = (heading, key, write) => [heading, "optional", (row) => ratio(row[key]), (row) => fromTo(row[key], write)];
  return [
    ["Name", "code", (row) => row.name.toLowerCase(), (row) => row.name],
    ["Baseline", "secondary", (row) => compared(row, profile)[0] ?? 0, (row) => amount(compared(row, profile)[0])],
    ["New", "secondary", (row) => compared(row, profile)[1] ?? 0, (row) => amount(compared(row, profile)[1])],
    ["Difference", "secondary", (row) => growthOf(row, profile), difference],
    ["", "meter", null, meter],
    profile.isScaling && ["Speed-up", "change", (row) => row.speedUp ?? 0, (row) => factor(row.speedUp)],
    profile.isScaling && ["Efficiency", "", (row) => row.efficiency ?? 0, (row) => percent(row.efficiency ?? NaN)],
    !profile.isScaling && ["Change", "change", (row) => ratio(row.value), (row) => (row.value.every(isKnown) ? row.change : MISSING)],
    !profile.isScaling && ["Verdict", "", (row) => row.verdict, badge],
    side.rows.some((row) => row.calls.some(isKnown)) && pair("Calls", "calls", count),
    side.rows.some((row) => row.causes) && ["Why", "why.optional", null, (row) => row.causes],
  ].filter(Boolean);
}

function changesCard(profile, view, redraw) {
  const side = profile.sides.find((each) => each.side === view.side) ?? profile.sides[0];
  const columns = columnsOf(side, profile);
  const [body, caption] = [element("tbody"), element("p.caption", { "aria-live": "polite" })];

  function toggle(row, line) {
    const isOpen = line.getAttribute("aria-expanded") === "true";
    line.setAttribute("aria-expanded", !isOpen);
    if (isOpen) return line.nextSibling.remove();
    const doubt = row.isAmbiguous && element("p.caution", null, "This is the sum of several names that cannot be matched one to one.");
    const details = [element("p.code", null, row.fullName), doubt, row.causes && element("p", null, sentence(row.causes)), definitions("dl", figuresOf(row, profile))];
    line.after(element("tr.opened", null, element("td", { colspan: columns.length }, details)));
  }

  function tableRow(row) {
    const cells = columns.map(([, classes, , content]) => element(`td.${classes}`, null, content(row)));
    const act = () => toggle(row, line);
    const line = element(`tr.${toneOf(row)}`, { tabindex: 0, "aria-expanded": false, onclick: act, onkeydown: (event) => event.key === "Enter" && act() }, cells);
    return line;
  }

  function fillBody(most = ROWS_AT_ONCE) {
    const wanted = view.filter.toLowerCase();
    const rows = side.rows.filter((row) => `${row.name} ${row.fullName}`.toLowerCase().includes(wanted));
    const key = columns.find(([heading]) => heading === view.sort)?.[2];
    if (key) rows.sort((a, b) => (key(a) === key(b) ? 0 : key(a) < key(b) === view.isAscending ? -1 : 1));
    fill(body, rows.slice(0, most).map(tableRow));
    const more = rows.length > most && element("button.plain.link.host", { onclick: () => fillBody(Infinity) }, `Show all ${count(rows.length)}.`);
    const leftOut = side.count > side.rows.length && ` The page has the ${count(side.rows.length)} largest of ${count(side.count)} changes; the JSON report has all. `;
    fill(caption, rows.length ? `${side.remark || profile.rule} A click on a row shows all its figures. ` : "Nothing matches. ", leftOut, more);
  }

  function heading([text, classes, key]) {
    const isSorted = text === view.sort;
    const sort = () => redraw({ sort: text, isAscending: isSorted ? !view.isAscending : text === "Name" });
    const order = isSorted ? (view.isAscending ? "ascending" : "descending") : null;
    return element(`th.${classes.replace("code", "")}`, { "aria-sort": order }, key ? element("button.plain", { id: `sort-${text}`, onclick: sort }, text) : text);
  }

  function narrow(event) {
    view.filter = event.target.value;
    fillBody();
  }

  fillBody();
  const sides = profile.sides.map((each) => [each.side, SIDE_NAMES[each.side], each.side]);
  return element(
    "div.card",
    null,
    element(
      "div.row",
      null,
      element("h2", null, side.rows[0].unit === "us" ? "Self time" : side.rows[0].metric),
      segments("side", sides, side.side, (chosen) => redraw({ side: chosen })),
      element("input.last", { id: "filter", type: "search", placeholder: "Filter by name", "aria-label": "Filter by name", value: view.filter, oninput: narrow }),
    ),
    element("div.scroller", null, element("table", null, element("thead", null, element("tr", null, columns.map(heading))), body)),
    caption,
  );
}
