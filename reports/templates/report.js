// Sorting and filtering. The page reads the same without them.
const collator = new Intl.Collator("en", { numeric: true });

function compare(a, b, sign) {
  const [x, y] = [a.dataset.order, b.dataset.order];
  if (x !== undefined && y !== undefined) return sign * (x - y);
  // Undefined figures stay at the bottom either way.
  return (x === undefined) - (y === undefined) || sign * collator.compare(a.textContent, b.textContent);
}

for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0], heads = [...table.tHead.rows[0].cells], rows = [...body.rows];
  if (rows.length < 2) continue;

  heads.forEach((head, column) => {
    const button = document.createElement("button");
    button.append(...head.childNodes);
    head.append(button);
    head.addEventListener("click", () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      for (const other of heads) other.removeAttribute("aria-sort");
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      body.append(...rows.sort((a, b) => compare(a.cells[column], b.cells[column], sign)));
    });
  });

  if (rows.length <= 10) continue;
  const filter = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter rows" });
  const count = Object.assign(document.createElement("small"), { textContent: `${rows.length} rows` });
  filter.ariaLabel = "Filter rows";
  filter.addEventListener("input", () => {
    const wanted = filter.value.toLowerCase().split(" ");
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !wanted.every((word) => text.includes(word));
    }
    count.textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  });
  table.parentElement.before(filter, count);
}
