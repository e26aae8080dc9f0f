
// The scores of a dataset's leading models, from `charts/timeline.py`: all recordings, or one.
function drawScores(element, { sections, events, models }) {
  element.replaceChildren();
  const choice = addElement(element, "select"), frame = addElement(element, "div");
  Object.assign(choice, { ariaLabel: "Recording", hidden: sections.length === 1, onchange: draw });
  if (sections.length > 1) choice.add(new Option(`All ${sections.length} recordings, side by side`, -1));
  sections.forEach((section, number) => choice.add(new Option(section.name, number)));
  const sectionAt = (bin) => sections.findLastIndex((section) => section.start <= bin);

  function lanesOf(model, cut) {
    const [low, high] = [cut(model.lows), cut(model.highs)], flags = (text) => [...cut(text)].map(Number);
    const tell = (place) => [`${model.name}: ${writeNumber(high[place], 3)}`, "where normal is 0 and the threshold 1"];
    return [
      scoreLane({ title: model.name, low, high, band: "score", tell }, 1, 0),
      stripLane("true alarm", flags(model.true), "good", "in alarm, during a fault"),
      stripLane("false alarm", flags(model.false), "bad", "in alarm, with no fault"),
      ...(model.changed.includes("1") ? [stripLane("changed", flags(model.changed), "other", "a lasting change")] : []),
    ];
  }

  function draw() {
    const only = sections[choice.value], cut = (series) => (only ? series.slice(only.start, only.stop) : series);
    const times = only ? only.times : [...events].map((_, bin) => bin);
    const spans = [...cut(events).matchAll(/1+/g)].map(({ index, 0: run }) => (
      [times[index], times[index + run.length] ?? times.at(-1)]));
    const sideBySide = {
      sections: sections.map(({ start, name }) => ({ at: start, name })),
      moment(bin) {
        const { name, clock, times: own, start } = sections[sectionAt(bin)];
        return `${name}, ${writeMoment(clock, own[bin - start])}`;
      },
      choose(bin) {
        choice.value = sectionAt(bin);
        draw();
      },
    };
    const lanes = models.flatMap((model) => lanesOf(model, cut));
    const title = `Scores on ${element.dataset.title}${only && sections.length > 1 ? `, ${only.name}` : ""}`;
    timeChart(frame, { about: "The score over time", title, times, spans, lanes, ...(only ? { clock: only.clock } : sideBySide) });
  }
  draw();
}

for (const element of document.querySelectorAll("[data-scores]")) drawScores(element, JSON.parse(element.dataset.scores));
