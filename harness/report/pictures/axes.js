// Writing times and numbers, and choosing an axis's ticks.

const DAY = 86400;
const FIRST_DATE = 1e8, LAST_DATE = 2e11; // other seconds count from a start of their own
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600,
  43200, ...[1, 2, 7, 14, 28, 91, 182, 364].map((days) => days * DAY)];

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step), count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count > 0 && count < 100 ? count : 0 }, (_, n) => (first + n) * step);
}

function writeNumber(value, digits = 6) {
  if (value === null) return "no reading";
  const size = Math.abs(value), rounded = Number(value.toPrecision(digits));
  const text = size && (size < 1e-4 || size >= 1e9)
    ? Number(value.toPrecision(3)).toExponential() : String(rounded);
  return text.replace(/^-/, "−");
}

// Returns [the date or the day's number, the time of day], with so many decimals of a second.
function dayAndTime(seconds, decimals) {
  const isDate = seconds >= FIRST_DATE && seconds < LAST_DATE, day = Math.floor(seconds / DAY);
  const stamp = new Date(Math.round((isDate ? seconds : seconds - day * DAY) * 1000)).toISOString();
  const date = isDate ? stamp.slice(0, 10) : day ? `day ${day}` : "";
  return [date, stamp.slice(11, decimals ? 20 + decimals : 19)];
}

function writeMoment(clock, time) {
  if (clock === "rows") return `row ${time.toLocaleString("en")}`;
  return dayAndTime(time, 3).join(" ").replace(/\.?0*$/, "").trim();
}

// Returns {at, label, below} for each tick. A date stands below the first tick of its day.
function timeTicks(clock, low, high, most) {
  const least = (high - low) / most;
  if (clock === "rows") {
    return multiples(Math.max(roundStep(least), 1), low, high).map((at) => ({ at, label: at.toLocaleString("en"), below: "" }));
  }
  const step = least < 0.5 ? Math.max(roundStep(least), 0.001)
    : TIME_STEPS.find((each) => each >= least) ?? roundStep(least / DAY) * DAY;
  let lastDate;
  return multiples(step, low, high).map((at) => {
    const [date, time] = dayAndTime(at, Math.max(-Math.floor(Math.log10(step)), 0));
    if (step >= DAY) return { at, label: date || "day 0", below: "" };
    const below = date === lastDate ? "" : date;
    lastDate = date;
    return { at, label: step >= 60 ? time.slice(0, 5) : time, below };
  });
}

// Cuts out the middle of a long name, as names often differ only at one end.
function shortened(words, pixels) {
  const letters = Math.floor(pixels / 6.6), half = Math.floor(letters / 2);
  if (words.length <= letters) return words;
  return letters < 5 ? "" : `${words.slice(0, half)}…${words.slice(half + 1 - letters)}`;
}
