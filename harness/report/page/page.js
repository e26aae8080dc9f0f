
// A click on a heading sorts its table, best first; another turns it round. Empty cells stay last,
// and so do the groups of rows that are not ranked with the others.
for (const button of document.querySelectorAll("th > button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const was = heading.getAttribute("aria-sort");
    const ascending = was ? was === "descending" : button.dataset.first === "ascending";
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const key = (row) => {
      const cell = row.cells[heading.cellIndex];
      if (cell?.dataset.value) return Number(cell.dataset.value);
      return (cell?.matches(".name") ? cell : cell?.querySelector(".name"))?.textContent || null;
    };
    const keyed = [...body.rows].map((row) => ({ value: key(row), group: row.dataset.group ?? 0, row }));
    keyed.sort(({ value: a, group }, { value: b, group: other }) => {
      if (group !== other) return group - other;
      if (a === null || b === null) return (a === null) - (b === null);
      const order = typeof a === "string" ? a.localeCompare(b, undefined, { numeric: true }) : a - b;
      return ascending ? order : -order;
    });
    body.append(...keyed.map(({ row }) => row));
  });
}

// MLflow shows the page in a sandbox that refuses to follow links, and has no file beside it.
if (location.protocol === "blob:") {
  for (const link of document.links) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const target = link.getAttribute("href");
      (target[0] === "#" ? document.querySelector(target) : link.closest("figure").lastElementChild).scrollIntoView();
    });
  }
}

// A cell holds small print and marks beside its figure, which would each be pasted as a row.
function plainText(cell) {
  const copy = cell.cloneNode(true), isHeading = cell.closest("thead");
  for (const aside of copy.querySelectorAll(".rank, small")) aside.replaceWith(isHeading ? ` (${aside.textContent})` : "");
  for (const tag of copy.querySelectorAll(".name ~ .tag")) tag.replaceWith(`(${tag.textContent})`);
  const text = copy.textContent.replace(/\s+/g, " ").trim().replace(/^≈ /, "").replace(/^−/, "-");
  return /^[=+@"-](?![\d.]+$)/.test(text) ? `'${text}` : text; // lest a spreadsheet run a name
}

addEventListener("copy", (event) => {
  const selection = getSelection(), isIn = (node) => selection.containsNode(node, true);
  const [table, ...more] = [...document.querySelectorAll("table")].filter(isIn);
  if (!table || more.length || [...table.querySelectorAll("th, td")].filter(isIn).length < 2) return;
  const rows = [...table.rows].filter(isIn).map((row) => [...row.cells].map(plainText));
  const plain = document.createElement("table");
  for (const cells of rows) {
    const row = plain.insertRow();
    for (const text of cells) row.insertCell().textContent = text;
  }
  event.clipboardData.setData("text/plain", rows.map((cells) => cells.join("\t")).join("\n"));
  event.clipboardData.setData("text/html", plain.outerHTML);
  event.preventDefault();
});

// Paper can be neither clicked open nor scrolled, so a wide table is printed in several parts.
const PAPER_COLUMNS = 8;

function inParts(table) {
  const columns = table.rows[0].cells.length - 1, count = Math.ceil(columns / PAPER_COLUMNS);
  return Array.from({ length: count }, (_, number) => {
    const part = table.cloneNode(true), isIn = (cell) => Math.floor((cell.cellIndex - 1) * count / columns) === number;
    for (const row of part.rows) for (const cell of [...row.cells].slice(1).filter((each) => !isIn(each))) cell.remove();
    part.classList.add("part");
    return part;
  });
}

addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  for (const part of document.querySelectorAll("table.part")) part.remove();
  for (const table of document.querySelectorAll("table")) {
    if (table.rows[0].cells.length > PAPER_COLUMNS + 1) table.after(...inParts(table));
  }
});
addEventListener("afterprint", () => {
  for (const part of document.querySelectorAll("table.part")) part.remove();
});
