// The frame of the page: findings first, then the summary, then the views.

const SEVERITIES = ["error", "warning", "note"];
const VERDICTS = { error: "Read these errors before you trust the figures", warning: "Use these figures with care", sound: "No damage found" };
const OPEN_FINDINGS = 2;
const FINDINGS_AT_FIRST = 6;
const MOST_PROFILE_BUTTONS = 6;

/** Each view, with the sides that it can show: none where the profile has nothing for it. */
const VIEWS = {
  Routines: { draw: routinesView, sides: () => Object.keys(state.view.metrics) },
  "Heat map": { draw: heatView, sides: heatSides },
  "Flame graph": { draw: flameView, sides: () => state.profile.flames.map(({ side }) => side) },
  Timeline: { draw: timelineView, sides: () => (state.profile.timeline ? [state.side] : []) },
  Events: { draw: eventsView, sides: () => (state.profile.events.length ? [state.side] : []) },
};

function drawFindings() {
  const findings = [...data.profiles.flatMap((profile) => profile.findings), ...data.findings];
  findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  const highest = findings[0]?.severity;
  const tone = highest && highest !== "note" ? highest : "sound";
  const counts = SEVERITIES.map((severity) => [sum(findings.map((each) => (each.severity === severity ? each.number : 0))), severity]);
  const summary = counts.filter(([number]) => number).map(([number, severity]) => plural(number, severity)).join(", ");
  const entries = findings.map((finding, at) => findingEntry(finding, at < OPEN_FINDINGS && finding.severity !== "note"));
  const rest = entries.slice(FINDINGS_AT_FIRST);
  byId("findings").className = `card ${tone}`;
  fill(
    byId("findings"),
    element("h2", null, VERDICTS[tone], element("span", null, summary || "profrepair check reports nothing")),
    entries.slice(0, FINDINGS_AT_FIRST),
    rest.length > 0 && element("details.finding", null, element("summary", null, `${count(rest.length)} more`), element("div", null, rest)),
    data.notes.map((note) => element("p.quiet", null, note)),
  );
}

function findingEntry({ severity, rule, place, places, fix, texts, details, others }, isOpen) {
  const labelled = (label, text) => text && element("p", null, element("span.quiet", null, `${label}: `), text);
  return element(
    `details.finding.${severity}`,
    { open: isOpen ? "" : null },
    element("summary", null, element("span.badge", null, severity), element("b", null, rule), element("span", null, texts.message)),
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
  const { highlights, balance } = state.view;
  const cards = highlights.map(({ label, side, symbol, name, figures, remark }) => {
    const open = () => openRow(side, state.profile.sides[side].rows.find((row) => row.symbol === symbol), null);
    const button = element("button.plain", { onclick: open }, name);
    return element(`div.card.highlight.${side}`, null, element("h2.eyebrow", null, label), button, element("p", null, figures), remark && element("p.quiet", null, sentence(remark)));
  });
  const longest = greatest(balance.map(({ value }) => value));
  const metric = state.view.metrics.host ?? state.view.metrics.device;
  const hasBoth = new Set(balance.map(({ side }) => side)).size > 1;
  const shares = balance.map(({ side, activity, value }) => [
    element("span", null, hasBoth && element("span.quiet", null, `${side} `), activity),
    element(`span.${side}`, null, bar(value / longest)),
    element("span", null, amount(value, metric)),
  ]);
  const title = hasBoth ? "Host against device" : "By activity";
  const fields = definitions("dl", Object.entries(state.profile.fields));
  fill(
    byId("summary"),
    cards,
    shares.length > 0 && element("div.card", null, element("h2.eyebrow", null, title), element("div.balance", null, shares)),
    fields && element("div.card", null, element("h2.eyebrow", null, "Raw fields"), fields),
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
  const { views, threads, flames } = state.profile;
  const hasThreads = state.tab === "Routines" || (state.tab === "Flame graph" && flames.every(({ byThread }) => byThread));
  fill(
    byId("choices"),
    views.length > 1 && chooser("Metric", views.map(({ name }) => name), views.indexOf(state.view), (at) => update({ view: views[at] })),
    hasThreads && threads.length > 1 && chooser("Thread", ["all", ...threads], (state.thread ?? -1) + 1, chooseThread),
  );
}

function chooseThread(at) {
  const thread = at ? at - 1 : null;
  const ranOn = (side) => thread === null || state.profile.sides[side]?.threadWholes.some((wholes) => wholes[thread]);
  update({ thread, row: null, side: [state.side, ...Object.keys(state.view.metrics)].find(ranOn) ?? state.side });
}

function chooser(label, names, current, choose) {
  const options = names.map((name, at) => new Option(name, at, false, at === current));
  const select = element("select", { id: label.toLowerCase(), onchange: () => choose(Number(select.value)) }, options);
  return element("label", null, label, select);
}

/** Change the state and draw everything that depends on it. The keyboard's focus stays where it was. */
function update(changes = {}) {
  const [focused, sideBefore] = [document.activeElement?.id, changes.side ?? state.side];
  Object.assign(state, changes);
  const tabs = Object.keys(VIEWS).filter((tab) => VIEWS[tab].sides().length);
  if (!tabs.includes(state.tab)) state.tab = tabs[0];
  const sides = VIEWS[state.tab]?.sides() ?? [];
  if (!sides.includes(state.side)) state.side = sides[0];
  if (state.side !== sideBefore) state.row = null;
  const { kind, ran, label } = state.profile;
  fill(byId("ran"), [kind, ...ran, label].filter(Boolean).join(" · "));
  drawProfiles();
  drawSummary();
  drawToolbar(tabs);
  fill(byId("panel"), VIEWS[state.tab]?.draw() ?? element("p.card.quiet", null, "It holds no timed routines or kernels."));
  if (focused) byId(focused)?.focus();
}

function openProfile(profile) {
  const view = profile.views[profile.firstView];
  const { side, symbol } = view.highlights[0] ?? {};
  update({ profile, view, side, thread: null, filter: "", row: profile.sides[side]?.rows.find((row) => row.symbol === symbol) });
}

function openRow(side, row, thread = state.thread) {
  update({ tab: "Routines", side, row, thread, filter: "" });
  document.querySelector('#routines [aria-current="true"]')?.focus();
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  fill(byId("theme"), isDark ? "Light theme" : "Dark theme");
  if (state.profile) update();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
byId("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.id === "filter" || !byId("filter")) return;
  event.preventDefault();
  byId("filter").focus();
});
setTheme(prefersDark.matches);
drawFindings();
openProfile(data.profiles[0]);
