// An incident's picture, from what `Picture.to_json` returns.

const BANDS = {
  "other sensors": { note: "against what the other sensors suggest", word: "expected",
    about: "a linear fit on the other sensors, learned from the quiet rows before" },
  training: { note: "against its usual range in training", word: "usually",
    about: "the sensor's mean in training, give or take 2.5 deviations" },
};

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
    ticks: (least, most) => multiples(roundStep((most - least) / 5), least, most).map((at) => [at, writeNumber(at, 9)]),
    tell: (place) => [`${name}: ${writeNumber(readings[place], 8)}`,
      `${BANDS[basis].word} ${writeNumber(low[place], 5)} to ${writeNumber(high[place], 5)}`],
  });
}

// `marked` says what the shaded span is.
function drawPicture(element, picture, marked = "the incident") {
  const { clock, times, span, sensors, scores, threshold } = picture;
  const tell = (place) => [`score: ${writeNumber(scores[place], 4)}`, `threshold ${writeNumber(threshold, 4)}`];
  element.replaceChildren();
  timeChart(addElement(element, "div"), {
    about: `${sensors.map((sensor) => sensor.name).join(", ")} against what was expected, with the score`,
    clock, times, spans: [span],
    lanes: [
      ...sensors.map(sensorLane),
      scoreLane({ title: "Score", values: scores, tell }, threshold, picture.typical_score),
      stripLane("alarm", picture.alarms, "bad", "in alarm"),
      ...(picture.changed.some(Boolean) ? [stripLane("changed", picture.changed, "other", "a standing change")] : []),
    ],
  });
  const bands = new Set(sensors.filter((each) => !each.words.length).map((each) => BANDS[each.basis].about));
  addElement(element, "p", "picture-key", [
    `Amber: ${marked}.`,
    bands.size ? `Grey: ${[...bands].join("; or ")}. It is a guide for the eye; the alarm comes from the score.` : "",
    picture.changed.some(Boolean) ? "A lasting change raises one incident, and is then listed as changed." : "",
    sensors.every((each) => each.is_named) ? "" : "“Moved” marks a sensor that strayed most, though the model did not name it.",
  ].join(" "));
}
