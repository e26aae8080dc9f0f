// What the page shows of machines and incidents. `act` is in page.js.

const TONES = { incident: "alarm", refused: "caution", silent: "caution", late: "caution", normal: "good" };
const FATES = {
  scored: "Scored", late: "Late", repeated: "Repeated", bad: "Unreadable", unknown: "Of unknown machines", refused: "Refused by the model",
};
const ENDINGS = { cleared: "cleared", accepted: "accepted", unwatched: "no longer followed", recovered: "cleared" };

const button = (words, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, words);
const startOf = (incident) => clock.write(incident.start, incident.start_seconds);
const levelPill = ({ level, open }) => h("span", { class: `pill ${open ? "alarm" : ""}` }, `level ${level}`);
const statePill = ({ state, level }) => (state === "incident" ? levelPill({ level, open: true }) : h("span", { class: `pill ${TONES[state] ?? ""}` }, state));

function lengthOf({ start, end, start_seconds: from, end_seconds: to }) {
  if (typeof start === "number") return counted(end - start + 1, "row");
  return from === null || to === null || to < from ? "" : duration(to - from);
}

function glanceWords(glance) {
  const direction = glance.growth && (glance.growth.rate > 0 ? "rising" : "falling");
  return joined([readingWords(glance.sensor, glance.reading, glance.expected), direction], ", ");
}

// What must be known beside a machine's level. None of it hides an alarm.
function machineNotes({ incident, silent, seconds_since_row: seconds, shelved = {}, changes, refusal, sends_late_rows: isLate }) {
  return [
    silent && `silent for ${duration(seconds)}`, refusal && "its rows are refused", isLate && "sends late rows",
    Object.keys(shelved).length && "shelved", incident?.acknowledged && "acknowledged",
    changes.some((each) => each.accepted) && "a change is accepted",
  ];
}

function machineCard(machine, glance) {
  const { unit, incident, state } = machine, notes = joined(machineNotes(machine));
  const reading = glance ? glanceWords(glance) : incident ? readingWords(incident.channel, incident.reading, incident.expected) : "";
  const since = incident ? joined([`since ${startOf(incident)}`, lengthOf(incident)])
    : state === "no rows" ? "No row has come." : `last row ${clock.write(machine.last_row, machine.last_seconds).replace(/^row /, "")}`;
  return h("li", { "data-key": unit }, h("a", { href: addressOf({ machine: unit }), class: TONES[state] ?? "" },
    h("div", { class: "heading" }, h("b", { class: "name line" }, unit), statePill(machine)),
    h("p", { class: "now" }, reading), smallTrend(glance),
    h("p", { class: "line small muted" }, since), h("p", { class: "line small" }, notes)));
}

function incidentButtons(incident, isReview) {
  const { id, open, mark, acknowledged } = incident;
  // An entry that no longer fits the filter stays while the pointer is there, and must show its mark.
  const save = async (body) => await act(`incidents/${id}/mark`, body) && Object.assign(incident, body);
  const marking = (verdict, words) => button(words, () => save({ mark: mark === verdict ? null : verdict }), { "aria-pressed": mark === verdict });
  return h("div", { class: "buttons" },
    button(acknowledged ? "Acknowledged" : "Acknowledge", () => act(`incidents/${id}/acknowledge`, { acknowledged: !acknowledged }),
      { "aria-pressed": acknowledged, class: `acknowledge ${open && !isReview ? "" : "unused"}` }),
    marking(true, "True"), marking(false, "False"));
}

function incidentRow(incident, isReview) {
  const { id, unit, open, late, channel, reading, expected, kind, ending } = incident;
  const when = joined([`${open ? "since " : ""}${startOf(incident)}`, lengthOf(incident), incident.shelved_until && "shelved", ending !== "cleared" && ENDINGS[ending]]);
  return h("li", { "data-key": id },
    h("a", { href: addressOf({ incident: id }) }, levelPill(incident),
      h("span", { class: "line" }, h("b", {}, unit), h("span", { class: "muted small" }, ` no. ${id}${late ? ", late rows" : ""}`)),
      h("span", { class: "line" }, joined([kind, readingWords(channel, reading, expected)], ": ")),
      h("span", { class: "line muted" }, when)),
    incidentButtons(incident, isReview));
}

function machineFacts(machine, glance, isReview) {
  const { unit, incident, refusal } = machine;
  const restart = () => act("machines/restart", { unit }, "The next rows are taken as live ones.",
    [`Has the clock of ${unit} been set back for good? Its next rows will be taken as live ones, whatever their times. Open incidents stay open.`, "Go on from its new time"]);
  return [
    h("div", { class: "heading" }, h("h1", {}, unit), statePill(machine)),
    h("p", { class: "reading" }, glance ? glanceWords(glance) : ""),
    h("p", { class: "muted" }, joined([incident && `In alarm since ${startOf(incident)}`,
      machine.state !== "no rows" && `Last row ${clock.write(machine.last_row, machine.last_seconds).replace(/^row /, "")}`, ...machineNotes(machine)])),
    h("p", {}, incident && h("a", { href: addressOf({ incident: incident.id }) }, `Open incident ${incident.id}`), refusal && ` ${refusal}`),
    machine.sends_late_rows && !isReview && button("Its clock was set back", restart),
  ];
}

function incidentFacts(incident, machine, glance, isReview) {
  const { id, unit, open, like, sensors } = incident;
  const isLive = open && !incident.late && glance?.sensor === incident.channel;
  const end = open ? "" : ` to ${clock.write(incident.end, incident.end_seconds)}`;
  return [
    h("div", { class: "heading" }, h("h1", {}, h("a", { href: addressOf({ machine: unit }) }, unit), `: incident ${id}`), levelPill(incident)),
    h("p", { class: "reading" }, isLive ? glanceWords(glance) : readingWords(incident.channel, incident.reading, incident.expected)),
    h("p", { class: "muted" }, joined([`${open ? "Open since " : ""}${startOf(incident)}${end}`, lengthOf(incident), ENDINGS[incident.ending],
      sensors.length > 1 && `sensors: ${sensors.slice(0, 6).join(", ")}`, open && machine.silent && "the machine is silent",
      incident.shelved_until && `shelved until ${wallTime(incident.shelved_until)}`])),
    h("p", { id: "likeness" }, like && ["It looks ", like.incident ? h("a", { href: addressOf({ incident: like.incident }) }, like.words) : like.words, "."]),
    h("div", { class: "controls" }, incidentButtons(incident, isReview)),
  ];
}

function acceptance({ id, level, open, late, channel, reading, expected }) {
  const question = `Is this harmless: ${readingWords(channel, reading, expected)}? Its alarm ends, and the next model may learn it as normal. It calls again if it grows by half.`;
  return open && !late && h("div", { class: "controls" },
    button("Accept this change", () => act(`incidents/${id}/accept`, { accepted: true, level }, "The change is accepted.", [question, "Accept it as normal"])));
}

function pastOf({ unit, advisories, repairs, acceptances }, { shelved = {} }, incident) {
  const part = (title, items) => (items.length ? [h("div", { "data-key": title }, h("h3", {}, title), h("ul", {}, items))] : []);
  const entry = (time, ...words) => h("li", {}, h("span", { class: "muted" }, `${time} `), ...words);
  const event = ({ kind, label, seconds, channel, level, reading, expected }) => entry(clock.write(label, seconds),
    ENDINGS[kind] ?? joined([level > 1 && `${kind}, level ${level}`, readingWords(channel, reading, expected)], ": "));
  const parts = [
    ...part("This incident", incident?.events.map(event) ?? []),
    ...part("Shelved", Object.entries(shelved).map(([sensor, until]) => entry(`until ${wallTime(until)}`, sensor || "the whole machine",
      button("Unshelve", () => act("machines/shelve", { unit, sensor, hours: 0 }))))),
    ...part("Accepted changes", acceptances.toReversed().map(({ incident: id, sensors, reading, expected, time, stands }) => entry(wallTime(time),
      readingWords(sensors[0], reading, expected), stands && id && button("Take back", () => act(`incidents/${id}/accept`, { accepted: false }, "The change is judged afresh."))))),
    ...part("Repairs", repairs.toReversed().map(({ label, seconds, remark }) => entry(clock.write(label, seconds), remark))),
    ...part("Latest advisories", incident ? [] : advisories.slice(0, 10).map(event)),
  ];
  return parts.length ? [h("h2", {}, "History"), ...parts] : [];
}

function rowCounts({ rows, remarks }) {
  return [
    h("h2", {}, "Rows"),
    h("dl", {}, Object.entries(FATES).map(([fate, title]) => h("div", {}, h("dt", {}, title), h("dd", {}, count(rows[fate]))))),
    h("ul", { id: "remarks", class: "small" }, remarks.map(({ time, text }) => h("li", {}, h("span", { class: "muted" }, `${wallTime(time)} `), text))),
  ];
}
