// The lanes of a time chart. Each has a `height`, and draws itself into a frame:
// {svg, times, first, last (the places in view), x (time to pixel), left, right, top, spans, breaks}.

function addShape(parent, name, kind, attributes, words) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", name);
  const paint = kind.split(" ").map((each) => PAINT[each]);
  for (const [key, value] of Object.entries(Object.assign({ class: kind }, ...paint, attributes))) {
    shape.setAttribute(key, typeof value === "number" ? value.toFixed(1) : value);
  }
  if (words !== undefined) shape.textContent = words;
  return parent.appendChild(shape);
}

const addText = (parent, x, y, words, kind) => addShape(parent, "text", kind, { x, y: y + 4 }, words);

// Returns the runs of places in view at which `holds` is true. A break in time ends a run.
function runsInView({ first, last, breaks }, holds) {
  const runs = [];
  for (let place = first; place <= last; place++) {
    if (!holds(place)) continue;
    if (runs.at(-1)?.at(-1) === place - 1 && !breaks.has(place - 1)) runs.at(-1).push(place);
    else runs.push([place]);
  }
  return runs;
}

// Returns a group that cuts off whatever lies outside the lane, with the marked spans shaded.
function plotArea({ svg, x, left, right, spans }, top, height) {
  const box = { x: left, y: top, width: right - left, height };
  const area = addShape(svg, "svg", "plot", { ...box, viewBox: Object.values(box).join(" ") });
  for (const [from, to, kind = "event"] of spans) {
    const start = Math.max(x(from), left - 9), end = Math.min(x(to), right + 9);
    const spare = Math.max(3 - (end - start), 0);
    if (end >= start) addShape(area, "rect", kind, { ...box, x: start - spare / 2, width: end - start + spare });
  }
  return area;
}

// A line of `values`, a band from `low` to `high`, or both. `stretch` transforms the scale.
// `ticks(low, high)` returns [value, label] pairs, and `reach` lists values to keep in sight.
function plotLane({ title, note = "", values, low, high, band, steps, threshold, ticks, reach = [],
  stretch = (value) => value, height = 84, tell }) {
  function draw(frame) {
    const { svg, times, first, last, x, left, right } = frame, top = frame.top + 24;
    const name = shortened(title, right - 4);
    const heading = addText(svg, 2, top - 11, "", "ink");
    addShape(heading, "tspan", "bold", {}, name);
    if ((name.length + note.length) * 6.2 < right) addShape(heading, "tspan", "muted", { dx: 8 }, note);

    const inView = [values, low, high].flatMap((series) => series?.slice(first, last + 1) ?? []);
    const known = [...inView, ...reach].filter((value) => value !== null);
    let [least, most] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
    if (least === most) [least, most] = [least - 1 - Math.abs(least) / 1e3, most + 1 + Math.abs(most) / 1e3];
    const y = (value) => top + height - 5
      - (height - 10) * (stretch(value) - stretch(least)) / (stretch(most) - stretch(least));
    const point = (series) => (place) => `${x(times[place]).toFixed(1)} ${y(series[place]).toFixed(1)}`;

    const area = plotArea(frame, top, height), labelled = [];
    addShape(svg, "rect", "grid", { x: left, y: top, width: right - left, height });
    for (const [value, label] of ticks(least, most)) {
      if (labelled.some((other) => Math.abs(other - y(value)) < 13)) continue;
      labelled.push(y(value));
      addShape(area, "path", "grid", { d: `M${left} ${y(value).toFixed(1)}H${right}` });
      addText(svg, left - 6, y(value), shortened(label, left - 2), "muted end");
    }
    if (low) {
      const outlines = runsInView(frame, (place) => low[place] !== null).map((run) => (
        `M${[...run.map(point(high)), ...run.reverse().map(point(low))].join("L")}z`));
      addShape(area, "path", band, { d: outlines.join("") });
    }
    if (threshold !== undefined) {
      addShape(area, "path", "threshold", { d: `M${left} ${y(threshold).toFixed(1)}H${right}` });
    }
    if (values) {
      const step = (place) => `H${x(times[place]).toFixed(1)}V${y(values[place]).toFixed(1)}`;
      const lines = runsInView(frame, (place) => values[place] !== null).map((run) => (
        `M${point(values)(run[0])}${run.map(steps ? step : (place) => `L${point(values)(place)}`).join("")}`));
      addShape(area, "path", "reading", { d: lines.join("") });
    }
  }
  return { height: height + 26, draw, tell };
}

// A thin lane that is filled wherever `flags` is above 0.
function stripLane(title, flags, kind, words) {
  function draw(frame) {
    const { svg, times, x, left, right, top, breaks } = frame;
    const area = plotArea({ ...frame, spans: [] }, top, 14);
    addText(svg, left - 6, top + 7, title, "muted end");
    addShape(svg, "path", "grid", { d: `M${left} ${top + 12}H${right}` });
    const bars = runsInView(frame, (place) => flags[place] > 0).map((run) => {
      const final = run.at(-1), next = breaks.has(final) ? final : final + 1;
      const start = x(times[run[0]]), end = x(times[next] ?? times[final]);
      const width = Math.max(end - start, 2);
      return `M${Math.min(start, right - 2).toFixed(1)} ${top + 3}h${width.toFixed(1)}v9h-${width.toFixed(1)}z`;
    });
    addShape(area, "path", kind, { d: bars.join("") });
  }
  return { height: 15, draw, tell: (place) => (flags[place] > 0 ? [words] : null) };
}

// Scores run to thousands of thresholds; asinh keeps both them and the threshold in sight.
function scoreLane(settings, threshold, typical) {
  const unit = threshold > typical ? threshold - typical : 1;
  return plotLane({
    threshold, reach: [typical, threshold + unit / 4], height: 70,
    stretch: (score) => Math.asinh((score - threshold) / unit + 1),
    ticks: () => [[threshold, "threshold"], [typical, "normal"]],
    ...settings,
  });
}
