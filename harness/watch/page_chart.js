// A sensor against its expected band, and the small trend on a machine's card.

function smallTrend(glance) {
  const values = glance?.departures ?? [], known = values.filter((value) => value !== null);
  if (known.length < 2) return h("svg", { class: "trend" });
  const least = Math.min(-2 * glance.band, ...known), most = Math.max(2 * glance.band, ...known);
  const y = (value) => 37 - 34 * (value - least) / (most - least);
  const points = values.flatMap((value, at) => (value === null ? [] : [`${(100 * at / (values.length - 1)).toFixed(1)} ${y(value).toFixed(1)}`]));
  const about = { role: "img", "aria-label": `The latest departure of ${glance.sensor}` };
  return h("svg", { class: "trend", viewBox: "0 0 100 40", preserveAspectRatio: "none", ...about },
    h("rect", { x: 0, width: 100, y: y(glance.band), height: Math.max(y(-glance.band) - y(glance.band), 1) }),
    h("path", { d: `M${points.join("L")}` }));
}

function growthWords({ growth, sensor, times, rows }) {
  if (!growth) return "";
  const { rate, since } = growth, hasTimes = times.at(-1) !== rows.at(-1);
  const longest = [[DAY, "a day"], [3600, "an hour"]].find(([each]) => times.at(-1) - since > 2 * each) ?? [60, "a minute"];
  const [size, unit] = hasTimes ? longest : [1000, "in 1,000 rows"];
  const pace = `${rate > 0 ? "rising" : "falling"} by about ${writeNumber(Math.abs(rate * size), 2)} ${unit}`;
  return `Against what is expected, ${sensor} is ${pace}, since ${clock.write(hasTimes ? "" : since, since)}.`;
}

function drawSensor(element, unit, { sensor, words, rows, readings, expected, departures, band, breaks, incidents, repairs, ...chart }) {
  const hasTimes = chart.times.some((time, place) => time !== rows[place]);
  const times = hasTimes ? chart.times.map((seconds) => clock.local(seconds)) : rows;
  const placeOf = (row) => (row > rows.at(-1) ? rows.length - 1 : rows.findIndex((each) => each >= row));
  const offBy = (size) => expected.map((value) => (value === null ? null : value + size));
  const repaired = new Set(repairs.map(placeOf));
  const lanes = words.length ? [sensorLane({ name: sensor, is_named: true, readings, words })] : [
    plotLane({
      title: sensor, note: "against its expected band", values: readings, low: offBy(-band), high: offBy(band),
      band: "expected", ticks: numberTicks, height: 190,
      tell: (place) => [readingWords(sensor, readings[place], expected[place])],
    }),
    plotLane({
      title: "Departure", note: "reading minus expected, smoothed", values: departures, threshold: 0, reach: [-band, band],
      ticks: numberTicks, height: 90, tell: (place) => [`departure ${writeNumber(departures[place], 3)}`],
    }),
  ];
  if (repairs.length) lanes.push(stripLane("repair", rows.map((_, place) => repaired.has(place)), "good", "a repair"));
  timeChart(element, {
    about: `${sensor} against what was expected`, title: `${unit}: ${sensor}`, clock: hasTimes ? "seconds" : "rows", times, breaks, lanes,
    spans: incidents.map((ends) => ends.map((row) => times[placeOf(row)])),
  });
}

// Drawing a chart again would undo its zoom, and take its cursor and focus.
function isInUse(element) {
  const isZoomed = element.querySelector('[aria-label="Show all"]')?.ariaDisabled === "false";
  return isZoomed || element.contains(document.activeElement) || element.querySelector(".tip")?.hidden === false;
}
