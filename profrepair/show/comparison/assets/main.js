// Draws the page, and again after each choice.

const data = JSON.parse(byId("data").textContent);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const view = { profile: 0, side: null, filter: "", sort: null, isAscending: false, widths: "new", frames: [], theme: null };

function redraw(changes = {}) {
  const focused = document.activeElement?.id;
  Object.assign(view, "profile" in changes || "side" in changes ? { side: null, frames: [] } : {}, changes);
  const isDark = view.theme ? view.theme === "dark" : prefersDark.matches;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  fill(byId("theme"), isDark ? "Light theme" : "Dark theme");

  const profile = data.profiles[view.profile];
  const [verdict, rest] = data.headline;
  byId("verdict").className = `card ${["sound", "error", "warning"][data.status]}`;
  fill(
    byId("verdict"),
    element("h2", null, element("strong", null, verdict), rest),
    data.problems.map((text) => element("p", null, text)),
    profile && data.profiles.length === 1 && element("p.quiet", null, profile.basis),
  );
  if (!profile) return;
  const choices = data.profiles.map((each, at) => [at, [each.name, element(`span.badge.${each.verdict}`, null, each.outcome)], "host"]);
  fill(byId("profiles"), segments("profile", choices, view.profile, (at) => redraw({ profile: at })));
  fill(
    byId("remarks"),
    data.profiles.length > 1 && element("p.quiet", null, `${profile.name}: ${profile.basis}`),
    profile.reasons.map((text) => element("p", null, text)),
    profile.notes.map((text) => element("p.warning", null, element("span.badge", null, "Note"), " ", text)),
  );
  fill(byId("summary"), profile.totals.map((total) => totalCard(total, profile)));
  // The side that failed is the one to look at first.
  view.side ??= profile.sides.find(({ rows }) => rows[0].verdict === "slower")?.side ?? null;
  fill(byId("changes"), profile.sides.length > 0 && changesCard(profile, view, redraw));
  const noFlames = "There is no flame graph, because it needs runs of one format that all have call paths. TAU records them with TAU_CALLPATH=1; its phases are not call paths.";
  fill(byId("paths"), profile.sides.length > 0 && (profile.flames.length > 0 ? flameCard(profile, view, redraw) : element("p.quiet", null, noFlames)));
  if (focused) byId(focused)?.focus();
}

byId("theme").addEventListener("click", () => redraw({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }));
prefersDark.addEventListener("change", () => redraw());
redraw();
