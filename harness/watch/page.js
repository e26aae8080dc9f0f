// The operator's page: the fleet, or with `?machine=` or `?incident=` in its address, one of those.

const REFRESH_MS = 2000, CHART_MS = 10000, INCIDENTS_AT_ONCE = 30, GLANCES_AT_ONCE = 50;
// A list keeps its order this long after the pointer last moved in it, and takes no click this soon after it has shifted.
const HOLD_MS = 20000, SETTLE_MS = 600;
const SPANS = { "6 hours": 6 * 3600, "a day": DAY, "a week": 7 * DAY, "a month": 30 * DAY, "a year": 365 * DAY };
const ROW_SPANS = { "1,000 rows": 1e3, "10,000 rows": 1e4, "100,000 rows": 1e5 };
const query = new URLSearchParams(location.search), number = query.get("incident");
const isFleet = !number && !query.has("machine");
const view = {
  unit: query.get("machine"), machines: innerWidth > 760 ? 12 : 6, incidents: INCIDENTS_AT_ONCE, glances: {},
  refreshes: 0, answered: null, lost: "", failure: "", done: "", pointed: null, pointedAt: 0, shiftedAt: 0, chartedAt: 0, charts: 0,
};

function showAlerts() {
  const dismiss = () => { view.failure = ""; showAlerts(); };
  document.body.classList.toggle("stale", Boolean(view.lost));
  fill(byId("alerts"), view.done && h("p", { class: "done" }, view.done), view.lost && h("p", {}, view.lost),
    view.failure && h("div", { class: "heading" }, view.failure, button("Dismiss", dismiss)));
}

function confirmed([question, yes]) {
  const dialog = byId("question");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector('[value="yes"]').textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => { dialog.onclose = () => resolve(dialog.returnValue === "yes"); });
}

async function act(path, body, done = "", question = null) {
  if (question && !await confirmed(question)) return false;
  try {
    await ask(path, {}, body, 4 * PATIENCE_MS);
    Object.assign(view, { failure: "", done, chartedAt: 0 });
    setTimeout(() => { view.done = ""; showAlerts(); }, 4000);
  } catch (error) {
    view.failure = error instanceof Refusal ? `That was not saved. ${error.message}` : "That may not have been saved, as the watch did not answer.";
  }
  showAlerts();
  refresh();
  return !view.failure;
}

const heldList = () => Date.now() - view.pointedAt < HOLD_MS && view.pointed?.closest("#machines, #incidents");

// Returns how many new entries are held back, as the pointer is in the list.
function showList(list, entries, draw) {
  const keys = [...list.children].map((item) => item.dataset.key), fresh = new Map(entries.map(([key, facts]) => [String(key), facts]));
  if (keys.length && heldList() === list) {
    list.facts = new Map(keys.map((key) => [key, fresh.get(key) ?? list.facts.get(key)]));
  } else {
    list.facts = fresh;
  }
  fill(list, [...list.facts.values()].map(draw));
  return [...fresh.keys()].filter((key) => !list.facts.has(key)).length;
}

// Whatever grows above it, the entry under the pointer stays there. If it cannot, clicks wait a moment.
function steadily(update) {
  const entry = view.pointed?.closest("li"), before = entry?.getBoundingClientRect();
  update();
  if (!entry) return;
  if (heldList()) scrollBy(0, entry.getBoundingClientRect().top - before.top);
  const { top, left } = entry.getBoundingClientRect();
  if (Math.abs(top - before.top) + Math.abs(left - before.left) > 2) view.shiftedAt = Date.now();
}

function showSummary({ model, version, troubles, review }, machines) {
  const tally = Map.groupBy(machines, ({ state }) => state), alarms = tally.get("incident")?.length ?? 0;
  const others = [...tally].filter(([state]) => state !== "incident").map(([state, some]) => `${count(some.length)} ${state}`);
  byId("model").textContent = model;
  fill(byId("summary"), h("span", { class: alarms ? "red" : "" }, alarms ? `${count(alarms)} in alarm` : "No alarm"),
    h("span", { class: "muted" }, ` · ${joined([...others, /^\d+$/.test(version) && `version ${version}`, review && "a review of history"])}`));
  document.title = `${alarms ? `(${alarms}) ` : ""}${joined([view.unit, model])}`;
  if (!heldList()) fill(byId("troubles"), Object.entries(troubles).map(([part, text]) => h("p", {}, `${part}: ${text}`)));
  byId("clock").textContent = `Readings are those of the last call. ${clock.words()}`;
}

const matching = (machines) => machines.filter(({ unit }) => unit.toLowerCase().includes((query.get("search") ?? "").trim().toLowerCase()));

function showMachines(machines) {
  const found = matching(machines), rest = found.slice(view.machines), alarms = rest.filter((each) => each.incident).length;
  const more = () => { view.machines *= 4; view.pointed = null; refresh(); };
  fill(byId("more-machines"), rest.length ? button(`Show more: ${counted(rest.length, "other")}, ${alarms ? count(alarms) : "none"} in alarm`, more)
    : !found.length && h("p", { class: "muted" }, machines.length ? "No machine has such a name." : "No row has come yet."));
  return showList(byId("machines"), found.slice(0, view.machines).map((each) => [each.unit, each]), (each) => machineCard(each, view.glances[each.unit]));
}

function showIncidents([open, closed], machines, isReview) {
  const places = new Map(machines.map(({ unit }, place) => [unit, place]));
  const worstFirst = open.toSorted((one, other) => other.level - one.level || places.get(one.unit) - places.get(other.unit));
  const all = [...new Map([...worstFirst, ...closed.toReversed()].map((each) => [each.id, each]))];
  const more = () => { view.incidents *= 2; view.pointed = null; refresh(); };
  fill(byId("more-incidents"), all.length > view.incidents ? button("Show more incidents", more) : !all.length && h("p", { class: "muted" }, "No such incident."));
  return showList(byId("incidents"), all.slice(0, view.incidents), (each) => incidentRow(each, isReview));
}

function showSubject({ health, machines, details, incident }) {
  const machine = machines.find(({ unit }) => unit === view.unit), glance = view.glances[view.unit];
  fill(byId("facts"), incident ? incidentFacts(incident, machine, glance, health.review) : machineFacts(machine, glance, health.review));
  fill(byId("accepting"), incident && !health.review && acceptance(incident));
  fill(byId("past"), pastOf(details, machine, incident));
  byId("past").hidden = !byId("past").children.length;
  if (byId("span").length) return;
  const spans = Object.entries(clock.kind === "rows" ? ROW_SPANS : SPANS);
  byId("span").append(...[...(incident ? [["the incident", ""]] : []), ...spans, ["all that is kept", 1e12]].map(([words, size]) => new Option(words, size)));
  // A machine's chart begins as the shortest that shows how its alarm began.
  const lasted = machine.incident && (clock.kind === "rows" ? machine.incident.end - machine.incident.start : machine.incident.end_seconds - machine.incident.start_seconds);
  byId("span").value = query.get("last") ?? (incident ? "" : spans.slice(1).find(([, size]) => size > 1.2 * lasted)?.[1] ?? 1e12);
  byId("sensor").append(...details.sensors.map((name) => new Option(name, name)));
  byId("shelving").sensor.append(new Option("the whole machine", ""), ...details.sensors.map((name) => new Option(name, name, false, name === incident?.channel)));
  byId("shelving").hidden = byId("repairing").hidden = health.review;
  byId("actions").hidden = health.review && !incident;
  byId("marking").hidden = !incident;
  if (!incident) return;
  for (const name of ["kind", "remark"]) byId("marking")[name].value = incident[name] ?? "";
  byId("kinds").append(...incident.kinds.map((kind) => new Option(kind)));
}

async function showChart(isAskedFor) {
  const frame = byId("chart"), key = `Grey: the expected band. Amber: incidents. ${clock.words()}`;
  if (!isAskedFor && isInUse(frame)) return fill(byId("chart-key"), `${key} The chart stands still while you use it.`);
  if (!isAskedFor && Date.now() < view.chartedAt + CHART_MS) return undefined;
  const turn = ++view.charts, asked = view.chartedAt = Date.now();
  const wanted = { ...(number ? { incident: number } : { unit: view.unit }), sensor: query.get("sensor") ?? "", last: byId("span").value };
  const chart = await ask("chart", wanted, null, 8 * PATIENCE_MS).catch((error) => error);
  if (turn !== view.charts || (!isAskedFor && isInUse(frame))) return undefined;
  view.chartedAt = Date.now() + 10 * (Date.now() - asked); // Months of rows are read less often.
  if (chart instanceof Error) return chart instanceof Refusal && frame.replaceChildren(chart.message);
  byId("sensor").value = chart.sensor;
  fill(byId("growth"), growthWords(chart));
  fill(byId("chart-key"), key);
  return drawSensor(frame, view.unit, chart);
}

async function askAll() {
  const [health, machines, incident] = await Promise.all([ask("health"), ask("machines"), number && ask(`incidents/${encodeURIComponent(number)}`)]);
  clock.set(health.clock);
  view.unit = incident?.unit ?? view.unit;
  const filters = Object.fromEntries(["day", "level", "mark"].map((name) => [name, query.get(name) ?? ""]));
  Object.assign(filters, isFleet ? { search: (query.get("search") ?? "").trim() } : { unit: view.unit }, filters.day && { zone: clock.zone });
  const [details, ...lists] = await Promise.all([
    !isFleet && ask("machines/details", { unit: view.unit }),
    ask("incidents", { ...filters, open: true, limit: 100000 }), ask("incidents", { ...filters, open: false, limit: view.incidents + 1 }),
  ]);
  return { health, machines, incident, details, lists };
}

// Glances are read from the kept rows, which is slow, so nothing else waits for them.
async function showGlances() {
  if (view.isGlancing) return;
  view.isGlancing = true;
  const names = isFleet ? [...byId("machines").children].filter(isInSight).map((item) => item.dataset.key) : [view.unit];
  Object.assign(view.glances, await ask("machines/glances", names.slice(0, GLANCES_AT_ONCE).map((name) => ["unit", name])).catch(() => ({})));
  view.isGlancing = false;
  show(view.answers);
}

function isInSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > -300 && top < innerHeight + 600;
}

function show(answers) {
  const { health, machines, lists } = answers;
  for (const id of isFleet ? ["fleet", "list", "rows"] : ["subject", "list"]) byId(id).hidden = false;
  steadily(() => {
    showSummary(health, machines);
    if (isFleet) fill(byId("rows"), rowCounts(health));
    else showSubject(answers);
    const held = (isFleet ? showMachines(machines) : 0) + showIncidents(lists, machines, health.review);
    Object.assign(byId("news"), { hidden: !held, textContent: `Show ${count(held)} new` });
  });
}

async function refresh() {
  const turn = ++view.refreshes, answers = await askAll().catch((error) => error);
  if (turn !== view.refreshes) return;
  if (answers instanceof Error) {
    const age = view.answered ? ` What you see is out of date, from ${view.answered.toLocaleTimeString()}.` : "";
    view.lost = `${answers instanceof Refusal ? answers.message : "The watch does not answer."}${age}`;
    document.title = "No answer · sensorbench watch";
  } else {
    const isHalted = answers.health.status === "failing";
    Object.assign(view, { answers, answered: new Date(), lost: isHalted ? "The watch scores no rows. What you see is out of date." : "" });
    show(answers);
    showGlances();
    if (!isFleet) showChart(false);
  }
  showAlerts();
}

function remember(name, value) {
  if (value) query.set(name, value);
  else query.delete(name);
  history.replaceState(null, "", `?${query}`);
}

function onSubmit(id, save) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    save(Object.fromEntries(new FormData(event.target)), event.submitter, event.target);
  };
}

for (const field of byId("filters").elements) {
  field.value = query.get(field.name) ?? "";
  field.oninput = () => { remember(field.name, field.value); view.pointed = null; refresh(); };
}
for (const [id, name] of [["sensor", "sensor"], ["span", "last"]]) {
  byId(id).onchange = () => { remember(name, byId(id).value); showChart(true); };
}
onSubmit("filters", () => {});
onSubmit("marking", (texts, { value }) => act(`incidents/${number}/mark`, { mark: value === "true", ...texts }, "The mark is saved."));
onSubmit("shelving", ({ sensor, hours }) => act("machines/shelve", { unit: view.unit, sensor, hours: Number(hours) }, "It is shelved. Its alarms stay on this page."));
onSubmit("repairing", async ({ remark }, _, form) => {
  if (await act("machines/repair", { unit: view.unit, remark }, "The repair is logged. An alarm ends once its readings are normal.")) form.reset();
});
byId("news").onclick = () => { view.pointed = null; show(view.answers); };
for (const kind of ["pointermove", "pointerdown"]) {
  addEventListener(kind, ({ target }) => Object.assign(view, { pointed: target, pointedAt: Date.now() }));
}
for (const id of ["machines", "incidents"]) {
  byId(id).addEventListener("click", (event) => {
    if (!event.detail || Date.now() - view.shiftedAt > SETTLE_MS) return;
    event.preventDefault();
    event.stopPropagation();
    view.failure = "The list moved just as you clicked, so nothing was done.";
    showAlerts();
  }, true);
}
byId("actions").hidden = isFleet;
const keepRefreshing = () => refresh().finally(() => setTimeout(keepRefreshing, REFRESH_MS));
keepRefreshing();
