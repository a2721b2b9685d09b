// The flame graph. Its frames are buttons, so that a keyboard and a screen reader can walk them.

const FRAME_HEIGHT = 26;
const NARROWEST_FRAME = 0.001;
const HUES = { host: 190, device: 130, samples: 260 };

function flameView() {
  const flame = state.profile.flames.find(({ side }) => side === state.side);
  const isOneThread = state.thread !== null && flame.byThread;
  const metric = currentMetric() ?? Object.values(state.view.metrics)[0] ?? 0;
  const root = flameTree(flame, (isOneThread ? flame.byThread[state.thread] : flame.values)?.[metric] ?? []);
  root.name = isOneThread ? `thread ${state.profile.threads[state.thread]}` : "all threads";
  const readout = element("p.readout.code", { "aria-live": "polite" });
  const graph = element("div.flame", { id: "flame", role: "group", "aria-label": "Flame graph" });
  const describe = (node) =>
    `${node.name}: ${amount(node.value, metric)}, ${percent(node.value / root.value)} of all; self ${amount(node.self, metric)}`;
  if (root.value > 0) fill(readout, describe(root));
  if (root.value > 0) drawFlame(graph, root, describe, readout);
  return element(
    "div.card",
    null,
    element("div.row", null, sideChooser(state.profile.flames.map(({ side }) => side))),
    flame.note && element("p.caution", null, sentence(flame.note)),
    root.value > 0 ? graph : element("p.quiet", null, "Nothing was measured here."),
    readout,
    element("p.caption", null, "Callers stand above what they call. A click or Enter zooms in, the arrow keys move, and Escape zooms out."),
  );
}

function flameTree(flame, values) {
  const newNode = (frame, parent) => ({ name: flame.frames[frame], isGap: frame === flame.gap, parent, value: 0, self: 0, children: new Map() });
  const root = newNode(-1, null);
  flame.stacks.forEach((stack, at) => {
    if (!(values[at] > 0)) return;
    let node = root;
    node.value += values[at];
    for (const frame of stack) {
      if (!node.children.has(frame)) node.children.set(frame, newNode(frame, node));
      node = node.children.get(frame);
      node.value += values[at];
    }
    node.self += values[at];
  });
  return root;
}

function drawFlame(graph, focus, describe, readout) {
  const levels = [];
  const zoom = (node) => drawFlame(graph, node, describe, readout).get(node).focus();
  const buttons = new Map();

  function place(node, depth, left, width, isAbove) {
    const hue = HUES[state.side] + ([...node.name].reduce((hash, char) => (hash * 31 + char.codePointAt(0)) % 997, 7) % 40);
    const tell = () => fill(readout, describe(node));
    const button = element(
      `button.${node.isGap ? "gap" : isAbove || !node.parent ? "above" : ""}.${width < 0.004 ? "thin" : ""}`,
      {
        style: `top: ${depth * FRAME_HEIGHT}px; left: ${left * 100}%; width: ${width * 100}%; --hue: ${hue}`,
        tabindex: node === focus ? 0 : -1,
        "aria-label": describe(node),
        onclick: () => zoom(node),
        onmouseenter: tell,
        onfocus: tell,
        onkeydown: (event) => steer(event, node, depth),
      },
      width > 0.02 && node.name,
    );
    buttons.set(node, button);
    (levels[depth] ??= []).push(node);
    if (isAbove) return;
    for (const child of [...node.children.values()].sort((a, b) => b.value - a.value)) {
      const share = child.value / focus.value;
      if (share >= NARROWEST_FRAME) place(child, depth + 1, left, share, false);
      left += share;
    }
  }

  function steer(event, node, depth) {
    if (event.key === "Escape") return zoom(levels[0][0]);
    const at = levels[depth].indexOf(node);
    const below = levels[depth + 1]?.find((other) => other.parent === node);
    const moves = { ArrowUp: node.parent, ArrowDown: below, ArrowLeft: levels[depth][at - 1], ArrowRight: levels[depth][at + 1] };
    if (event.key in moves) event.preventDefault();
    buttons.get(moves[event.key])?.focus();
  }

  const above = [];
  for (let node = focus.parent; node; node = node.parent) above.unshift(node);
  above.forEach((node, depth) => place(node, depth, 0, 1, true));
  place(focus, above.length, 0, 1, false);
  graph.style.height = `${levels.length * FRAME_HEIGHT}px`;
  fill(graph, [...buttons.values()]);
  return buttons;
}
