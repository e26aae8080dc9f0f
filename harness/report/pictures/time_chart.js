// Lanes over one axis of time, which answer hover, zoom and the keyboard.

const PAPER_WIDTH = 690, AXIS_LEFT = 70;

function addElement(parent, name, className = "", words = "") {
  return parent.appendChild(Object.assign(document.createElement(name), { className, textContent: words }));
}

// `chart` is {about, title, clock, times, lanes, spans}, and perhaps `breaks` and a `focus` to zoom on.
// Several recordings side by side have no common time, so they give
// `sections` as {at, name}, `moment(place)`, and `choose(place)` for a click.
function timeChart(element, chart) {
  const { times, lanes, clock, sections } = chart;
  const whole = [times[0], times.at(-1) > times[0] ? times.at(-1) : times[0] + 1];
  let view = whole, width = 0, place = null, dragged = null, svg, cursor, selection;

  element.classList.add("time-chart");
  element.replaceChildren();
  const canvas = addElement(element, "div", "canvas"), tools = addElement(element, "div", "tools");
  const tip = addElement(element, "div", "tip");
  Object.assign(canvas, { tabIndex: 0, role: "group", ariaLabel: `${chart.about}. Arrows read it; plus and minus zoom.` });
  Object.assign(tip, { hidden: true, role: "status" });

  const right = () => width - 2, length = () => view[1] - view[0];
  const x = (time) => AXIS_LEFT + (right() - AXIS_LEFT) * (time - view[0]) / length();
  const timeAt = (event) => {
    const share = (event.clientX - svg.getBoundingClientRect().left - AXIS_LEFT) / (right() - AXIS_LEFT);
    return view[0] + length() * Math.min(Math.max(share, 0), 1);
  };
  const nearest = (time) => times.reduce((best, each, at) => (
    Math.abs(each - time) < Math.abs(times[best] - time) ? at : best), 0);

  function draw(pixels = width) {
    width = pixels;
    const bottom = lanes.reduce((sum, lane) => sum + lane.height, 0), height = bottom + (sections ? 22 : 36);
    canvas.replaceChildren();
    svg = addShape(canvas, "svg", "chart", { width, height, viewBox: `0 0 ${width} ${height}`,
      "font-family": CHART_FONT, "font-size": "12", role: "img", "aria-label": chart.about });
    addShape(svg, "rect", "paper", { width, height });
    const frame = { svg, times, x, left: AXIS_LEFT, right: right(), top: 0, spans: chart.spans, breaks: new Set(chart.breaks),
      first: Math.max(nearest(view[0]) - 1, 0), last: Math.min(nearest(view[1]) + 1, times.length - 1) };
    for (const lane of lanes) {
      lane.draw(frame);
      frame.top += lane.height;
    }
    (sections ? drawSections : drawTicks)(bottom);
    addText(svg, 2, bottom + 12, sections ? "recording" : clock === "rows" ? "row" : "time", "muted bold");
    selection = addShape(svg, "rect", "expected", { y: 24, height: bottom - 24, visibility: "hidden" });
    cursor = addShape(svg, "line", "axis", { y1: 24, y2: bottom, visibility: "hidden" });
    for (const button of whenZoomed) button.ariaDisabled = String(view === whole);
  }

  function drawTicks(bottom) {
    for (const { at, label, below } of timeTicks(clock, ...view, Math.max((right() - AXIS_LEFT) / 80, 2))) {
      addShape(svg, "path", "axis", { d: `M${x(at).toFixed(1)} ${bottom - 2}v5` });
      for (const [words, y] of [[label, 12], [below, 27]]) {
        addText(svg, Math.min(x(at), width - 3.4 * words.length), bottom + y, words, "muted middle");
      }
    }
  }

  function drawSections(bottom) {
    sections.forEach(({ at, name }, number) => {
      const start = Math.max(x(at), AXIS_LEFT), end = Math.min(x(sections[number + 1]?.at ?? whole[1]), right());
      if (end <= start) return;
      if (start > AXIS_LEFT) addShape(svg, "path", "axis", { d: `M${start.toFixed(1)} 24V${bottom + 4}`, opacity: ".35" });
      addText(svg, (start + end) / 2, bottom + 12, shortened(name, end - start - 6), "muted middle");
    });
  }

  function show(at) {
    place = at;
    tip.hidden = at === null;
    cursor.setAttribute("visibility", tip.hidden ? "hidden" : "visible");
    if (tip.hidden) return;
    const across = Math.min(Math.max(x(times[at]), AXIS_LEFT), right());
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, across);
    tip.replaceChildren();
    addElement(tip, "b", "", chart.moment?.(at) ?? writeMoment(clock, times[at]));
    for (const [words, aside] of lanes.map((lane) => lane.tell(at)).filter(Boolean)) {
      addElement(addElement(tip, "div", "", words), "span", "", aside ? ` ${aside}` : "");
    }
    const beside = across > width / 2 ? across - tip.offsetWidth - 12 : across + 12;
    tip.style.left = `${Math.max(Math.min(beside, width - tip.offsetWidth), 0)}px`;
  }

  function look(start, span) {
    const all = whole[1] - whole[0];
    span = Math.max(span, all / times.length / 4);
    start = Math.min(Math.max(start, whole[0]), whole[1] - span);
    view = span >= all ? whole : [start, start + span];
    draw();
    show(null);
  }

  function zoom(factor) {
    const [from, to] = view === whole && chart.focus || view;
    const at = place, middle = at === null ? (from + to) / 2 : times[at];
    look(middle - factor * length() / 2, factor * length());
    show(at);
  }

  function stepBy(count) {
    const at = Math.min(Math.max((place ?? nearest(view[0]) - count) + count, 0), times.length - 1);
    if (times[at] < view[0] || times[at] > view[1]) look(times[at] - length() / 2, length());
    show(at);
  }

  // A file stands alone, so it gets the title that the page gives in a heading.
  function save() {
    const copy = svg.cloneNode(true), height = svg.viewBox.baseVal.height + 26;
    copy.setAttribute("viewBox", `0 -26 ${width} ${height}`);
    copy.setAttribute("height", height);
    addShape(copy, "rect", "paper", { y: -26, width, height: 26 });
    addText(copy, 2, -14, shortened(chart.title, width), "ink bold");
    const file = new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
    const stem = chart.title.toLowerCase().match(/[\p{L}\p{N}]+/gu).join("-").slice(0, 120);
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${stem}.svg` }).click();
  }

  const tool = (words, ariaLabel, onclick) => Object.assign(addElement(tools, "button", "", words), { ariaLabel, onclick, type: "button" });
  addElement(tools, "span", "", "Drag to zoom");
  tool("+", "Zoom in", () => zoom(0.5));
  const whenZoomed = [
    tool("−", "Zoom out", () => zoom(2)),
    tool("←", "Earlier", () => look(view[0] - length() / 2, length())),
    tool("→", "Later", () => look(view[0] + length() / 2, length())),
    tool("All", "Show all", () => zoom(1e12)),
  ];
  tool("SVG", "Save as SVG", save);

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    dragged = { time: timeAt(event), pixel: event.clientX };
    canvas.setPointerCapture(event.pointerId);
    show(nearest(dragged.time));
  };
  canvas.onpointermove = (event) => {
    show(nearest(timeAt(event)));
    if (!dragged) return;
    const [from, to] = [x(dragged.time), x(timeAt(event))];
    const box = { x: Math.min(from, to), width: Math.abs(to - from), visibility: "visible" };
    for (const [key, value] of Object.entries(box)) selection.setAttribute(key, value);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    const from = dragged, to = timeAt(event);
    dragged = null;
    selection.setAttribute("visibility", "hidden");
    if (!from || event.type === "pointercancel") return;
    if (Math.abs(event.clientX - from.pixel) > 8) look(Math.min(from.time, to), Math.abs(to - from.time));
    else if (event.pointerType === "mouse") chart.choose?.(nearest(to));
  };
  canvas.onpointerleave = (event) => event.pointerType === "mouse" && show(null);
  canvas.onblur = () => show(null);
  canvas.onkeydown = (event) => {
    const stride = event.shiftKey ? 10 : 1;
    const action = { ArrowLeft: () => stepBy(-stride), ArrowRight: () => stepBy(stride), "+": () => zoom(0.5),
      "=": () => zoom(0.5), "-": () => zoom(2), Escape: () => look(0, Infinity) }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };

  // The chart is drawn at its real size, so its text keeps one size on any screen and on paper.
  const isNew = !element.fitTo;
  element.fitTo = (pixels) => pixels && pixels !== width && draw(pixels);
  if (isNew) {
    new ResizeObserver(() => requestAnimationFrame(() => element.fitTo(element.clientWidth))).observe(element);
  }
  draw(element.clientWidth || PAPER_WIDTH);
}

for (const [event, pixels] of [["beforeprint", PAPER_WIDTH], ["afterprint", 0]]) {
  addEventListener(event, () => {
    for (const each of document.querySelectorAll(".time-chart")) each.fitTo(pixels || each.clientWidth);
  });
}
