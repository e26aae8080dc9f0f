// What all of the page needs: making and updating elements, asking the watch, and writing times.
// Whatever comes from the watch is set as text, never as markup.

const PATIENCE_MS = 8000;
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const joined = (parts, between = " · ") => parts.filter(Boolean).join(between);
const addressOf = (query) => `./?${new URLSearchParams(query)}`;

function h(name, attributes = {}, ...children) {
  const isDrawn = ["svg", "path", "rect"].includes(name);
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "onclick") element.onclick = value;
    else element.setAttribute(key, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

// Makes an element's children like these, in place, so that focus and scrolling stay.
function fill(parent, ...fresh) {
  const wanted = h("div", {}, ...fresh).childNodes, keyOf = (node, place) => `${node.nodeName} ${node.dataset?.key ?? place}`;
  const old = new Map([...parent.childNodes].map((node, place) => [keyOf(node, place), node]));
  const pairs = [...wanted].map((node, place) => [old.get(keyOf(node, place)), node]);
  const kept = new Set(pairs.map(([node]) => node)), focused = document.activeElement;
  old.forEach((node) => kept.has(node) || node.remove());
  pairs.forEach(([node, model], place) => {
    if (node?.nodeType === Node.TEXT_NODE && node.data !== model.data) node.data = model.data;
    if (node?.nodeType === Node.ELEMENT_NODE) {
      for (const { name } of [...node.attributes]) if (!model.hasAttribute(name)) node.removeAttribute(name);
      for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
      node.onclick = model.onclick;
      fill(node, ...model.childNodes);
    }
    if (parent.childNodes[place] !== (node ?? model)) parent.insertBefore(node ?? model, parent.childNodes[place] ?? null);
  });
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}

class Refusal extends Error {}

async function ask(path, query = {}, body = null, patience = PATIENCE_MS) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  // A page that was opened with a password in its address may not repeat that in a request.
  const address = new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const content = await (await fetch(address, { ...options, signal: AbortSignal.timeout(patience) })).json();
  if (typeof content.error === "string") throw new Refusal(content.error);
  return content;
}

// Lists and charts share this one clock: the rows' own, or the browser's for rows with an offset.
const clock = {
  set({ kind, zone }) {
    const known = Intl.supportedValuesOf("timeZone").includes(zone) || zone === "UTC";
    const name = kind !== "zoned" ? "UTC" : known ? zone : Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (name !== this.zone) this.offsets = new Intl.DateTimeFormat("en", { timeZone: name, timeZoneName: "longOffset" });
    Object.assign(this, { kind, zone: name });
  },
  local(seconds) {
    const [, sign, hours, minutes] = this.offsets.format(1000 * seconds).match(/GMT(?:([+-])(\d+):(\d+))?/);
    return seconds + (sign ? Number(`${sign}1`) * (3600 * hours + 60 * minutes) : 0);
  },
  write(label, seconds) {
    if (typeof label === "number") return `row ${count(label)}`;
    return seconds === null ? label ?? "the start" : dayAndTime(this.local(seconds), 0).join(" ").trim();
  },
  words() {
    return { zoned: `Times are in ${this.zone}.`, "as sent": "Times are as the rows give them.", elapsed: "Times count from the rows' own start." }[this.kind] ?? "";
  },
};

// For a moment of the watch's own clock, such as the end of a shelf.
const wallTime = (seconds) => new Date(1000 * seconds).toLocaleString("sv", { dateStyle: "short", timeStyle: "short", ...(clock.kind === "zoned" && { timeZone: clock.zone }) });

function duration(seconds) {
  const [size, unit] = [[DAY, "days"], [3600, "h"], [60, "min"]].find(([each]) => seconds >= 2 * each) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

// "heat 71.2, expected 56", with as many digits as it takes to tell the two apart.
function readingWords(sensor, reading, expected) {
  if (reading === null || reading === undefined) return sensor;
  if (expected === null) return `${sensor} ${typeof reading === "string" ? reading : writeNumber(reading)}`;
  const size = Math.max(Math.abs(reading), Math.abs(expected)), apart = Math.abs(reading - expected) || size || 1;
  const digits = Math.min(Math.max(2 + Math.round(Math.log10(size / apart)), 3), 6);
  const write = (value) => (size >= 1e6 && size < 1e15 ? value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: digits }) : writeNumber(value, digits));
  return `${sensor} ${write(reading)}, expected ${write(expected)}`;
}
