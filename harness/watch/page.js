// The operator's page. Whatever comes from the service is set as text, never as markup.
(() => {
  const REFRESH_MS = 2000, MACHINES_AT_ONCE = 16, INCIDENTS_AT_ONCE = 30;
  const TONES = { incident: "alarm", refused: "alarm", silent: "caution", late: "caution", changed: "caution", normal: "good" };
  const FATES = {
    scored: "Scored", late: "Late", repeated: "Repeated", bad: "Unreadable", unknown: "Of unknown machines", refused: "Refused by the model",
  };
  const view = { machine: null, machines: MACHINES_AT_ONCE, limit: INCIDENTS_AT_ONCE, pictured: new Set(), failure: "", refreshes: 0 };
  const byId = (id) => document.getElementById(id);
  const count = (number) => number.toLocaleString("en");
  const when = (label) => (typeof label === "number" ? `row ${count(label)}` : label);

  function age(seconds) {
    const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([each]) => seconds >= 2 * each) ?? [1, "s"];
    return `${Math.floor(seconds / size)} ${unit} ago`;
  }

  async function ask(path, body) {
    const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    // A page that was opened with a password in its address may not repeat that in a request.
    const answer = await fetch(new URL(path, location.origin + location.pathname), options);
    const content = await answer.json();
    if (content.error) throw new Error(content.error);
    return content;
  }

  function addButton(parent, text, isPressed, act) {
    const button = addElement(parent, "button", "", text);
    if (isPressed !== null) button.setAttribute("aria-pressed", isPressed);
    button.addEventListener("click", async () => {
      try {
        view.failure = "";
        await act();
      } catch (error) {
        view.failure = `That was not saved: ${error.message}`;
      }
      refresh();
    });
    return button;
  }

  // Only the entries that have changed are drawn again, so that focus and a picture's zoom stay.
  function showList(list, entries, draw) {
    const old = new Map([...list.children].map((item) => [item.dataset.key, item]));
    const items = entries.map(([key, facts]) => {
      const item = old.get(String(key)) ?? document.createElement("li");
      old.delete(String(key));
      item.dataset.key = key;
      return [item, facts];
    });
    old.forEach((item) => item.remove());
    items.forEach(([item, facts], place) => {
      if (list.children[place] !== item) list.insertBefore(item, list.children[place] ?? null);
      if (item.drawn === JSON.stringify(facts)) return;
      const focused = [...item.querySelectorAll("button")].indexOf(document.activeElement);
      item.drawn = JSON.stringify(facts);
      item.replaceChildren();
      draw(item, facts);
      item.querySelectorAll("button")[focused]?.focus();
    });
    return items.map(([item]) => item);
  }

  function drawMachine(item, { unit, state, changes, refusal, sendsLateRows, isChosen }) {
    item.className = TONES[state] ?? "";
    const heading = addElement(item, "div", "heading");
    const name = addButton(heading, unit, isChosen, () => { view.machine = isChosen ? null : unit; });
    Object.assign(name, { className: "name", title: "Show only its incidents" });
    addElement(heading, "span", `pill ${TONES[state] ?? ""}`, state);
    addElement(item, "p", "muted last");
    if (refusal) addElement(item, "p", "", refusal);
    if (sendsLateRows) {
      addElement(item, "p", "", "Its latest rows were older than that, and were scored apart as late.");
      addButton(item, "Its clock was set back", null, () => ask("machines/restart", { unit }));
    }
    for (const { id, channel, start, accepted } of changes) {
      const line = addElement(item, "div", "heading change");
      addElement(addElement(line, "span", "", `${channel} has changed`), "div", "muted", `since ${when(start)}`);
      addButton(line, accepted ? "Accepted" : "Accept", accepted, () => ask(`changes/${id}/accept`, { accepted: !accepted }));
    }
  }

  function showMachines(machines) {
    const wanted = byId("search").value.trim().toLowerCase();
    const found = machines.filter(({ unit }) => unit.toLowerCase().includes(wanted));
    const entries = found.slice(0, view.machines).map(({ unit, state, changes, refusal, sends_late_rows }) => [unit, {
      unit, state, refusal, sendsLateRows: sends_late_rows, isChosen: unit === view.machine,
      changes: changes.map(({ id, channel, start, accepted }) => ({ id, channel, start, accepted })),
    }]);
    showList(byId("machines"), entries, drawMachine).forEach((item, place) => {
      const { last_row: last = null, seconds_since_row: seconds } = found[place];
      item.querySelector(".last").textContent = last === null ? "" : `Last: ${when(last)}, came ${age(seconds)}`;
    });
    const hidden = found.length - entries.length, none = machines.length ? "No machine has such a name." : "No row has come yet.";
    byId("no-machines").textContent = found.length ? "" : none;
    Object.assign(byId("more"), { hidden: !hidden, textContent: `Show more (${count(hidden)} others, none more urgent)` });
  }

  function drawIncident(item, { id, unit, start, end, sensors, open, mark, isPictured }) {
    const line = addElement(item, "div", "incident");
    addElement(addElement(line, "b", "", unit), "span", "muted number", ` no. ${id}`);
    const times = addElement(line, "span", "", open ? `since ${when(start)}` : `${when(start)} to ${when(end)}`);
    if (open) addElement(times, "span", "pill alarm", "open");
    addElement(line, "span", "", sensors.slice(0, 4).join(", ") + (sensors.length > 4 ? ` and ${sensors.length - 4} more` : ""));
    const actions = addElement(line, "div", "actions");
    addButton(actions, "Picture", isPictured, () => view.pictured.delete(id) || view.pictured.add(id));
    for (const [verdict, text] of [["true", "True"], ["false", "False"]]) {
      addButton(actions, text, mark === verdict, () => ask(`incidents/${id}/mark`, { mark: mark === verdict ? null : verdict }));
    }
    const frame = addElement(item, "div", "picture");
    if (isPictured) {
      ask(`incidents/${id}/picture`).then((picture) => drawPicture(frame, picture), (error) => { frame.textContent = error.message; });
    }
  }

  function showIncidents(incidents) {
    const newest = incidents.slice(-view.limit).reverse();
    showList(byId("incidents"), newest.map((each) => [each.id, { ...each, isPictured: view.pictured.has(each.id) }]), drawIncident);
    byId("incidents-title").textContent = view.machine === null ? "Incidents" : `Incidents of ${view.machine}`;
    byId("no-incidents").hidden = incidents.length > 0;
    byId("older").hidden = incidents.length <= view.limit;
  }

  function showHealth({ model, version, rows, remarks, troubles }, machines) {
    const states = new Map();
    for (const { state } of machines) states.set(state, (states.get(state) ?? 0) + 1);
    const tally = [...states].map(([state, number]) => `${count(number)} ${state === "incident" ? "in an incident" : state}`);
    const leftOut = rows.bad + rows.unknown;
    if (leftOut) tally.push(`${count(leftOut)} ${leftOut === 1 ? "row" : "rows"} left out`);
    byId("model").textContent = model;
    byId("summary").textContent = [/^\d+$/.test(version) ? `Version ${version}` : "From a folder", ...tally].join(" · ");
    document.title = `${states.has("incident") ? `(${states.get("incident")}) ` : ""}${model} · sensorbench watch`;
    byId("rows").replaceChildren();
    for (const [fate, title] of Object.entries(FATES)) {
      const pair = addElement(byId("rows"), "div");
      addElement(pair, "dt", "", title);
      addElement(pair, "dd", "", count(rows[fate]));
    }
    showList(byId("remarks"), remarks.map((each) => [each.text, each]), (item, { time, text }) => {
      addElement(item, "span", "muted", `${new Date(1000 * time).toLocaleString()} `);
      addElement(item, "span", "", text);
    });
    showTroubles(Object.entries(troubles).map(([part, text]) => `${part}: ${text}`));
  }

  function showTroubles(texts) {
    const lines = [view.failure, ...texts].filter(Boolean), box = byId("troubles");
    if (lines.join("") === box.textContent) return;
    box.replaceChildren();
    for (const text of lines) addElement(box, "p", "", text);
  }

  async function refresh() {
    const number = ++view.refreshes;
    const query = new URLSearchParams({ limit: view.limit + 1, ...(view.machine === null ? {} : { unit: view.machine }) });
    const answers = await Promise.all([ask("health"), ask("machines"), ask(`incidents?${query}`)]).catch(() => null);
    if (number !== view.refreshes) return;
    document.body.classList.toggle("stale", !answers);
    if (!answers) return showTroubles(["The watch does not answer. What you see here is out of date."]);
    const [health, machines, incidents] = answers;
    showHealth(health, machines);
    showMachines(machines);
    showIncidents(incidents);
  }

  const keepRefreshing = () => refresh().finally(() => setTimeout(keepRefreshing, REFRESH_MS));
  byId("search").addEventListener("input", refresh);
  byId("older").addEventListener("click", () => { view.limit += INCIDENTS_AT_ONCE; refresh(); });
  byId("more").addEventListener("click", () => { view.machines *= 4; refresh(); });
  keepRefreshing();
})();
