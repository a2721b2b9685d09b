// The flame graph of one side of the profile.

const FLAME_HUES = { host: 190, device: 130, samples: 260 };

const flameSides = () => state.profile.flames.map(({ side }) => side).filter((side) => addsUp(state.view.metrics[side]));

function flameView() {
  const flame = state.profile.flames.find(({ side }) => side === state.side);
  const isScoped = state.scope !== null && flame.byScope;
  const values = (isScoped ? flame.byScope[state.scope] : flame.values)?.[currentMetric()] ?? [];
  const root = flameTree(isScoped ? scopeName() : ALL_THREADS, flame.frames, flame.stacks, values);
  const idle = root.children.get(flame.idle)?.value ?? 0;
  const waiting = new Set(flame.waiting);
  const lacksRows = isScoped ? currentSide().damagedScopes.includes(state.scope) : currentSide().lacksRows;

  function describe({ name, frame, parent, value, self }) {
    const share = percent(value / root.value);
    if (frame === flame.idle) return `idle: ${amount(value)} in which the device ran nothing, ${share} of its time`;
    if (!parent) return `${name}: ${amount(value)}${idle ? `, of which ${amount(value - idle)} work and ${amount(idle)} idle` : ""}`;
    const shares = idle ? `${percent(value / (root.value - idle))} of the device's work (${share} of its time with idle)` : `${share} of all`;
    return `${name}: ${amount(value)}, ${shares}; self ${amount(self)}${waiting.has(frame) ? "; it only waits" : ""}`;
  }

  const classOf = ({ frame }) => ({ [flame.gap]: "gap", [flame.smaller]: "gap", [flame.idle]: "idle" })[frame];
  function colourOf(node) {
    const hue = FLAME_HUES[state.side] + ([...node.name].reduce((hash, char) => (hash * 31 + char.codePointAt(0)) % 997, 7) % 40);
    return !classOf(node) && !waiting.has(node.frame) && `hsl(${hue} var(--flame-colour) var(--flame-light))`;
  }

  const options = { describe, amount, colourOf, classOf, zoom: state.frames, onZoom: (frames) => remember({ frames }) };
  return element(
    "div.card",
    null,
    element("div.row", null, sideChooser(flameSides()), !isScoped && coversAll()),
    lacksRows && element("p.caution", null, "Rows were lost, so any frame may be too narrow or missing."),
    flame.note && element("p.caution", null, sentence(flame.note)),
    root.value > 0 ? flameGraph(root, options) : element("p.quiet", null, `Nothing was ${lacksRows ? "left" : "measured"} here.`),
    element("p.caption", null, "Callers stand above what they call. ", waiting.size > 0 && "Grey frames only wait. ", "A click or Enter zooms in, the arrow keys move, and Escape zooms out."),
  );
}
