// An incident's picture, from what `Picture.to_json` returns.

const BANDS = {
  "other sensors": { note: "against what the other sensors suggest", word: "expected",
    about: "what the model expects, given the sound sensors" },
  training: { note: "against its usual range in training", word: "usually",
    about: "the sensor's mean in training, give or take 2.5 deviations" },
};

const numberTicks = (least, most) => multiples(roundStep((most - least) / 5), least, most).map((at) => [at, writeNumber(at, 9)]);

function sensorLane({ name, is_named, readings, basis, low, high, is_counter, words }) {
  const title = name + (is_counter ? ", rise per row" : "") + (is_named ? "" : " (moved)");
  if (words.length) {
    const word = (code) => (code === null ? "no reading" : words[code] ?? "a new word");
    return plotLane({
      title, note: `in training most often ${words[0]}`, values: readings, steps: true, reach: [0, 1], height: 56,
      ticks: (least, most) => multiples(1, least, most).map((code) => [code, word(code)]),
      tell: (place) => [`${name}: ${word(readings[place])}`],
    });
  }
  return plotLane({
    title, note: BANDS[basis].note, values: readings, low, high, band: "expected",
    ticks: numberTicks,
    tell: (place) => [`${name}: ${writeNumber(readings[place], 8)}`,
      `${BANDS[basis].word} ${writeNumber(low[place], 5)} to ${writeNumber(high[place], 5)}`],
  });
}

// A sensor that the reader has added. Its readings are bytes; see `downsample.outline`.
function otherLane({ name, least, step, typical, is_counter, words, ...coded }) {
  const decode = (text) => [...atob(text)].map((byte) => (byte === "\xff" ? null : least + step * byte.charCodeAt(0)));
  const low = decode(coded.low), high = decode(coded.high || coded.low);
  if (words.length) return sensorLane({ name, is_named: true, readings: high.map((code) => code && Math.round(code)), words });
  const decimals = Math.min(Math.max(-Math.floor(Math.log10(step)), 0), 100);
  const about = (value) => writeNumber(Number(value.toFixed(decimals)), 12);
  const range = (place) => [...new Set([low[place], high[place]].map(about))].join(" to ");
  return plotLane({
    title: name + (is_counter ? ", rise per row" : ""), note: "against its mean in training",
    ...(coded.high ? { low, high, band: "score" } : { values: low }), threshold: typical, reach: [typical], ticks: numberTicks,
    tell: (place) => [`${name}: ${low[place] === null ? "no reading" : `about ${range(place)}`}`],
  });
}

// `marked` says what the span is. `added` names one more sensor to show, and `onAdd` is told of another.
function drawPicture(element, picture, { marked = "the incident", title, added = "", onAdd } = {}) {
  const { clock, times, span, sensors, others, scores, threshold, breaks, faults } = picture;
  const tell = (place) => [`score: ${writeNumber(scores[place], 4)}`, `threshold ${writeNumber(threshold, 4)}`];
  const isApart = faults && !faults.some(([from, to]) => from === span[0] && to === span[1]);
  const isFaulty = (time) => faults.some(([from, to]) => from <= time && time <= to);
  element.replaceChildren();
  const chooser = addElement(element, "label", "picture-key", "Add a sensor "), choice = addElement(chooser, "select");
  const frame = addElement(element, "div");
  chooser.hidden = !others.length;
  for (const name of ["", ...others.map((each) => each.name)]) choice.add(new Option(name || "none", name, false, name === added));
  choice.onchange = () => {
    draw();
    onAdd?.(choice.value);
  };

  function draw() {
    timeChart(frame, {
      about: `${sensors.map((sensor) => sensor.name).join(", ")} against what was expected, with the score`,
      title: title ?? `Incident at ${writeMoment(clock, span[0])}`, clock, times, breaks, focus: span,
      spans: [...(isApart ? [[...span, "marked"]] : faults ? [] : [span]), ...faults ?? []],
      lanes: [
        ...sensors.map(sensorLane),
        ...others.filter((each) => each.name === choice.value).map(otherLane),
        scoreLane({ title: "Score", values: scores, tell }, threshold, picture.typical_score),
        ...(isApart && faults.length ? [stripLane("fault", times.map(isFaulty), "good", "in a labelled fault")] : []),
        stripLane("alarm", picture.alarms, "bad", "in alarm"),
        ...(picture.changed.some(Boolean) ? [stripLane("changed", picture.changed, "other", "a lasting change")] : []),
      ],
    });
  }
  draw();
  const bands = new Set(sensors.filter((each) => !each.words.length).map((each) => BANDS[each.basis].about));
  addElement(element, "p", "picture-key", [
    isApart ? `Blue shade: ${marked}.${faults.length ? " Amber: a labelled fault." : ""}`
      : `Amber: ${marked}${faults?.length > 1 ? ", and others nearby" : ""}.`,
    bands.size ? `Grey: ${[...bands].join("; or ")}.` : "",
    breaks.length ? "The lines break where no rows came." : "",
    picture.changed.some(Boolean) ? "Changed: a sensor has long differed from training." : "",
    sensors.every((each) => each.is_named) ? "" : "“Moved” marks a sensor that strayed most, though the model did not name it.",
  ].join(" "));
}
