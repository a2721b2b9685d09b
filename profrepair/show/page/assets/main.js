// The frame of the page: damage and findings first, then the summary, then the views.

const SEVERITIES = ["error", "warning", "note"];
const VERDICTS = { error: "Read these errors before you trust the figures", warning: "Use these figures with care", sound: "No errors or warnings found" };
const OPEN_FINDINGS = 2;
const FINDINGS_AT_FIRST = 6;
const MOST_PROFILE_BUTTONS = 6;

/** Each view, with the sides that it can show: none where the profile has nothing for it. */
const VIEWS = {
  Routines: { draw: routinesView, sides: () => Object.keys(state.view.metrics) },
  "Heat map": { draw: heatView, sides: heatSides },
  "Flame graph": { draw: flameView, sides: flameSides },
  Timeline: { draw: timelineView, sides: () => (state.profile.timeline ? [state.side] : []) },
  Events: { draw: eventsView, sides: () => (state.profile.events.length ? [state.side] : []) },
};

function drawDamage() {
  const entry = ({ label, text, is_command }) => {
    if (is_command) return element("p", null, element("span.quiet", null, `${label}:`), element("code.code", null, text));
    return label ? element("h2", null, sentence(text).slice(0, -1)) : element("p", null, text);
  };
  const { damage, name } = state.profile;
  fill(byId("damage"), damage.length > 0 && data.profiles.length > 1 && element("p.code.quiet", null, name), damage.map(entry));
}

function drawFindings() {
  const findings = [...data.profiles.flatMap((profile) => profile.findings), ...data.findings];
  findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  const highest = findings[0]?.severity;
  const tone = highest && highest !== "note" ? highest : "sound";
  const counts = SEVERITIES.map((severity) => [sum(findings.map((each) => (each.severity === severity ? each.number : 0))), severity]);
  const summary = counts.filter(([number]) => number).map(([number, severity]) => plural(number, severity)).join(", ");
  // Where the damage is stated above them, they would say it again.
  const open = data.profiles.every(({ damage }) => damage.length) ? 0 : OPEN_FINDINGS;
  const entries = findings.map((finding, at) => findingEntry(finding, at < open && finding.severity !== "note"));
  const rest = entries.slice(FINDINGS_AT_FIRST);
  byId("findings").className = `card ${tone}`;
  fill(
    byId("findings"),
    element("h2", null, VERDICTS[tone], element("span", null, summary || "by profrepair check")),
    entries.slice(0, FINDINGS_AT_FIRST),
    rest.length > 0 && element("details.finding", null, element("summary", null, `${count(rest.length)} more`), element("div", null, rest)),
    data.notes.map((note) => element("p.quiet", null, note)),
  );
}

function findingEntry({ severity, rule, place, places, fix, texts, details, others }, isOpen) {
  // With several profiles on the page, a message alone does not say which of them it is about.
  const file = data.profiles.length > 1 && element("span.quiet", null, place.split("/").slice(-2).join("/"));
  const labelled = (label, text) => text && element("p", null, element("span.quiet", null, `${label}: `), text);
  return element(
    `details.finding.${severity}`,
    { open: isOpen ? "" : null },
    element("summary", null, element("span.badge", null, severity), element("b", null, rule), element("span", null, texts.message), file),
    element(
      "div",
      null,
      element("p.code.quiet", null, place, places > 1 && ` and ${plural(places - 1, "more place")}`),
      details.length + others.length > 0 && element("pre.code", null, [...details, ...others].join("\n")),
      labelled("Effect", texts.effect),
      labelled("Remedy", [texts.remedy, fix && `profrepair fix${fix === "unsafe" ? " --unsafe" : ""} has a repair.`].filter(Boolean).join(" ")),
    ),
  );
}

function drawProfiles() {
  const profiles = data.profiles.map((profile) => [profile, `${profile.name} (${profile.kind})`]);
  const list = () => chooser("Profile", profiles.map(([, name]) => name), data.profiles.indexOf(state.profile), (at) => openProfile(data.profiles[at]));
  fill(byId("profiles"), profiles.length > MOST_PROFILE_BUTTONS ? list() : segments("profile", profiles, state.profile, openProfile));
}

function drawSummary() {
  const scoped = state.view.byScope?.[state.scope];
  const { highlights, balance, idleRemark } = scoped ?? state.view;
  const heading = (label, isScoped) => element("h2.eyebrow", null, label, isScoped ? element("span.covers.follows", null, scopeName()) : coversAll());
  const card = ({ label, side, symbol, name, figures, remark }, isScoped) => {
    const button = element("button.plain", { onclick: () => openRow(side, findRow(side, symbol), isScoped ? state.scope : null) }, name);
    return element(`div.card.highlight.${side}`, null, heading(label, isScoped), button, element("p", null, figures), remark && element("p.quiet", null, sentence(remark)));
  };
  const cards = [...highlights.map((each) => card(each, scoped)), ...state.view.uneven.slice(0, 1).map((each) => card(each, false))];
  const longest = greatest(balance.map(({ value }) => value));
  const metric = state.view.metrics.host ?? state.view.metrics.device;
  const hasBoth = new Set(balance.map(({ side }) => side)).size > 1;
  const shares = balance.map(({ side, activity, value }) => [
    element("span", null, hasBoth && element("span.quiet", null, `${side} `), activity),
    element(`span.${side}`, null, bar(value / longest)),
    element("span", null, amount(value, metric)),
  ]);
  const lacksRows = Object.values(state.profile.sides).some((side) => (scoped ? side.damagedScopes.includes(state.scope) : side.lacksRows));
  const remarks = [sentence(idleRemark), lacksRows && "Rows were lost, so the work may be too low."].map((text) => text && element("p.quiet", null, text));
  const title = hasBoth ? "Host against device" : "By activity";
  const fields = definitions("dl", Object.entries(state.profile.fields));
  fill(
    byId("summary"),
    cards,
    shares.length > 0 && element("div.card", null, heading(title, scoped), element("div.balance", null, shares), remarks),
    fields && element("div.card", null, heading("Raw fields", false), fields),
  );
}

function drawToolbar(tabs) {
  const steer = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    update({ tab: tabs.at((tabs.indexOf(state.tab) + step) % tabs.length) });
    byId(`tab-${tabs.indexOf(state.tab)}`).focus();
  };
  const buttons = tabs.map((tab, at) => {
    const roles = { role: "tab", "aria-selected": tab === state.tab, "aria-controls": "panel", tabindex: tab === state.tab ? 0 : -1 };
    return element("button", { id: `tab-${at}`, ...roles, onclick: () => update({ tab }), onkeydown: steer }, tab);
  });
  fill(byId("tabs"), buttons);
  const { views, scopes, threadCount } = state.profile;
  // Ranks stand before threads.
  const listed = [null, ...[...scopes.keys()].slice(threadCount), ...[...scopes.keys()].slice(0, threadCount)];
  fill(
    byId("choices"),
    views.length > 1 && chooser("Metric", views.map(({ name }) => name), views.indexOf(state.view), (at) => update({ view: views[at], cell: [] })),
    scopes.length > 1 && chooser("Thread", listed.map((scope) => scopes[scope]?.label ?? "all"), listed.indexOf(state.scope), (at) => chooseScope(listed[at])),
  );
}

function chooseScope(scope) {
  const hasRows = (side) => scope === null || state.profile.sides[side]?.scopeRows[scope] > 0;
  const side = [state.side, ...Object.keys(state.view.metrics)].find(hasRows) ?? state.side;
  const kept = side === state.side && state.row && figuresOf(state.row, scope);
  update({ scope, side, row: kept?.hasValues || kept?.isTooLow ? state.row : null, cell: [] });
}

/** Changes the state and draws everything that depends on it. The keyboard's focus and the scrolling stay as they were. */
function update(changes = {}, isStep = true) {
  const [focused, sideBefore, scrolled] = [document.activeElement?.id, changes.side ?? state.side, scrollY];
  Object.assign(state, { isDetailRaised: state.isDetailRaised && !isStep }, changes);
  const tabs = Object.keys(VIEWS).filter((tab) => VIEWS[tab].sides().length);
  if (!tabs.includes(state.tab)) state.tab = tabs[0];
  const sides = VIEWS[state.tab]?.sides() ?? [];
  if (!sides.includes(state.side)) state.side = sides[0];
  if (state.side !== sideBefore) Object.assign(state, { row: null, cell: [], frames: [] });
  const { kind, ran, label } = state.profile;
  const isDark = state.theme ? state.theme === "dark" : prefersDark.matches;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  fill(byId("theme"), isDark ? "Light theme" : "Dark theme");
  fill(byId("ran"), [kind, ...ran].join(" · "));
  fill(byId("label"), label && element("span.badge", null, label));
  showTip(null, null);
  drawDamage();
  drawProfiles();
  drawSummary();
  drawToolbar(tabs);
  fill(byId("panel"), VIEWS[state.tab]?.draw() ?? element("p.card.quiet", null, "It holds no timed routines or kernels."));
  // Before the view remembers anything, which would go into the step before.
  saveAddress(isStep);
  for (const finish of afterDrawing.splice(0)) finish();
  scrollTo(scrollX, scrolled);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

function openProfile(profile) {
  const view = profile.views[profile.firstView];
  const { side, symbol } = view.highlights[0] ?? {};
  const row = profile.sides[side]?.rows.find((each) => each.symbol === symbol) ?? null;
  update({ profile, view, side, row, scope: null, filter: "", ...Object.fromEntries(LISTS.map((name) => [name, []])) });
}

function openRow(side, row, scope = state.scope) {
  update({ tab: "Routines", side, row, scope, filter: "", isDetailRaised: true });
  document.querySelector('#routines [aria-current="true"]')?.focus({ preventScroll: true });
  const { top } = byId("detail").getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.7) byId("toolbar").scrollIntoView();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const redraw = (changes) => update(changes, false);
let drawnWidth = innerWidth;
prefersDark.addEventListener("change", () => redraw());
byId("theme").addEventListener("click", () => redraw({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }));
addEventListener("popstate", () => redraw(stateOfAddress()));
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth && ["Heat map", "Timeline"].includes(state.tab)) redraw();
  drawnWidth = innerWidth;
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") lowerDetail();
  if (event.key !== "/" || event.target.id === "filter" || !byId("filter")) return;
  event.preventDefault();
  byId("filter").focus();
});
drawFindings();
redraw(stateOfAddress());
