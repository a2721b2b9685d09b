// A flame graph for any page: it needs only dom.js and page.css. Its frames are buttons, so that a keyboard and a
// screen reader can walk them.

const FRAME_HEIGHT = 26;
const NARROWEST_FRAME = 0.004;
const MOST_NARROW_FRAMES_LISTED = 40;

/**
 * The tree of `stacks`, each a list of indexes into `names`, the outermost first. `values` has the self value of each.
 * A node has `name`, `frame` (its index), `value`, `self`, `stacks` (the indexes of those that end in it), `parent`
 * and `children`. The root has the frame -1.
 */
function flameTree(rootName, names, stacks, values) {
  const newNode = (frame, parent) => ({ name: names[frame] ?? rootName, frame, parent, value: 0, self: 0, stacks: [], children: new Map() });
  const root = newNode(-1, null);
  stacks.forEach((stack, at) => {
    if (!(values[at] > 0)) return;
    let node = root;
    node.value += values[at];
    for (const frame of stack) {
      if (!node.children.has(frame)) node.children.set(frame, newNode(frame, node));
      node = node.children.get(frame);
      node.value += values[at];
    }
    node.self += values[at];
    node.stacks.push(at);
  });
  return root;
}

/**
 * Draws a tree of `flameTree`, and returns the element. Options:
 * - `describe(node)`: its text for the readout. `amount(value)`: a value's text.
 * - `colourOf(node)`: its CSS background, or nothing for the neutral one. `classOf(node)`: a class, such as "gap".
 * - `zoom`: the frames from the root to the one that fills the width. `onZoom(frames)` is told of each change.
 */
function flameGraph(root, { describe, amount, colourOf = () => null, classOf = () => null, zoom = [], onZoom = () => {} }) {
  const readout = element("p.readout.code", { "aria-live": "polite" });
  const graph = element("div.flame", { id: "flame", role: "group", "aria-label": "Flame graph" });
  const leftOut = element("div.caption", { id: "narrow-frames" });
  const lineage = (node) => (node ? [...lineage(node.parent), node] : []);

  function zoomTo(node) {
    draw(node).get(node).focus();
    onZoom(lineage(node).slice(1).map(({ frame }) => frame));
  }

  function draw(focus) {
    const [levels, buttons, narrow, fillers] = [[], new Map(), [], []];
    const box = (depth, left, width) => `top: ${depth * FRAME_HEIGHT}px; left: ${left * 100}%; width: ${width * 100}%`;

    function place(node, depth, left, width, isAbove) {
      const colour = !isAbove && node.parent && colourOf(node);
      const tell = () => fill(readout, describe(node));
      const attributes = {
        style: box(depth, left, width) + (colour ? `; background: ${colour}` : ""),
        tabindex: node === focus ? 0 : -1,
        "aria-label": describe(node),
        onclick: () => zoomTo(node),
        onpointerenter: tell,
        onfocus: tell,
        onkeydown: (event) => steer(event, node, depth),
      };
      buttons.set(node, element(`button.${classOf(node) ?? ""}`, attributes, width > 0.02 && node.name));
      (levels[depth] ??= []).push(node);
      if (isAbove) return;
      const children = [...node.children.values()].sort((a, b) => b.value - a.value);
      const wide = children.filter((child) => child.value / focus.value >= NARROWEST_FRAME);
      for (const child of wide) {
        place(child, depth + 1, left, child.value / focus.value, false);
        left += child.value / focus.value;
      }
      const rest = children.slice(wide.length);
      if (!rest.length) return;
      const value = rest.reduce((total, child) => total + child.value, 0);
      const text = `${rest.length.toLocaleString("en-US")} narrow, ${amount(value)}`;
      rest.forEach((child) => narrow.push(child));
      levels[depth + 1] ??= [];
      fillers.push(element("span.narrow", { style: box(depth + 1, left, value / focus.value), title: text }, value / focus.value > 0.02 && text));
    }

    function steer(event, node, depth) {
      if (event.key === "Escape") return zoomTo(root);
      const at = levels[depth].indexOf(node);
      const below = levels[depth + 1]?.find((other) => other.parent === node);
      const moves = { ArrowUp: node.parent, ArrowDown: below, ArrowLeft: levels[depth][at - 1], ArrowRight: levels[depth][at + 1] };
      if (event.key in moves) event.preventDefault();
      buttons.get(moves[event.key])?.focus();
    }

    const above = lineage(focus.parent);
    above.forEach((node, depth) => place(node, depth, 0, 1, true));
    place(focus, above.length, 0, 1, false);
    graph.style.height = `${levels.length * FRAME_HEIGHT}px`;
    fill(graph, [...buttons.values()], fillers);
    fill(readout, describe(focus));
    fill(leftOut, narrow.length > 0 && narrowFrames(narrow));
    return buttons;
  }

  function narrowFrames(nodes) {
    const total = amount(nodes.reduce((value, node) => value + node.value, 0));
    const many = nodes.length === 1 ? `1 frame with ${total} is` : `${nodes.length.toLocaleString("en-US")} frames with ${total} in all are`;
    const largest = nodes.sort((a, b) => b.value - a.value).slice(0, MOST_NARROW_FRAMES_LISTED);
    const items = largest.map((node) =>
      element("li", null, element("button.plain.code", { onclick: () => zoomTo(node) }, node.name), ` ${amount(node.value)}, in ${node.parent.name}`),
    );
    const which = largest.length < nodes.length ? `the largest ${largest.length}` : nodes.length > 1 ? "them" : "it";
    return element("details", null, element("summary", null, `${many} too narrow to draw. List ${which}.`), element("ul", null, items));
  }

  draw(zoom.reduce((node, frame) => node?.children.get(frame), root) ?? root);
  return element("div", null, element("div.pinned", null, readout), graph, leftOut);
}
