// Builds elements. Text from a profile only ever goes into text nodes. This file knows nothing of any page's data.

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** `element("p.quiet", {title: "x"}, ...children)`. A child that is null, false or "" is left out. */
function element(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(Boolean));
  return node;
}

/** Buttons of which one is pressed. `options` holds [value, label, class] for each. */
function segments(name, options, current, choose) {
  const buttons = options.map(([value, label, tone], at) =>
    element(`button.${tone ?? ""}`, { id: `${name}-${at}`, "aria-pressed": value === current, onclick: () => choose(value) }, label),
  );
  return options.length > 1 && element("div.segments", { role: "group", "aria-label": name }, buttons);
}

function chooser(label, names, current, choose) {
  const select = element("select", { id: label.toLowerCase(), onchange: () => choose(Number(select.value)) });
  names.forEach((name, at) => select.add(new Option(name, at, false, at === current)));
  return element("label", null, label, select);
}

function definitions(selector, pairs) {
  const items = pairs.map(([name, value]) => element("div", null, element("dt", null, name), element("dd", null, value)));
  return items.length > 0 && element(selector, null, items);
}

function bar(share) {
  const width = share > 0 ? `max(1px, ${Math.min(share, 1) * 100}%)` : "0";
  return element("span.bar", { style: `width: ${width}`, "aria-hidden": true });
}

/** Shows `text` beside the pointer of `event`, inside the window. With no text, hides it. */
function showTip(event, text) {
  const tip = byId("tip") ?? document.body.appendChild(element("div.code", { id: "tip", "aria-hidden": true }));
  tip.hidden = !text || event.pointerType === "touch";
  if (tip.hidden) return;
  fill(tip, text);
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsBelow = event.clientY + 18 + tip.offsetHeight < clientHeight;
  const left = clamp(event.clientX + 12, 4, clientWidth - tip.offsetWidth - 4);
  tip.style.translate = `${left}px ${fitsBelow ? event.clientY + 18 : event.clientY - 12 - tip.offsetHeight}px`;
}

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Clears a canvas and gives its context, in CSS pixels and sharp on a dense screen. */
function canvasContext(canvas, width, height) {
  canvas.width = Math.max(Math.round(width * devicePixelRatio), 1);
  canvas.height = Math.max(Math.round(height * devicePixelRatio), 1);
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(canvas.width / width, canvas.height / height);
  return context;
}
