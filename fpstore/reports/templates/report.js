"use strict";

function drawCharts() {
  const figures = JSON.parse(document.getElementById("figures").textContent);
  for (const [id, figure] of Object.entries(figures)) {
    if (figure) Plotly.newPlot(id, figure.data, figure.layout, { responsive: true, displayModeBar: false });
  }
}

function makeSortableAndSearchable(table) {
  const FIRST_ROWS = 20;
  const MORE_ROWS = 100;
  const search = document.getElementById("search");
  const more = document.getElementById("more");
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const names = new Map(rows.map((row) => [row, `${row.cells[0].title} ${row.cells[1].title}`.toLowerCase()]));
  let limit = FIRST_ROWS;

  function show() {
    const words = search.value.toLowerCase().split(/\s+/);
    const matching = rows.filter((row) => words.every((word) => names.get(row).includes(word)));
    const shown = matching.slice(0, limit);
    table.tBodies[0].replaceChildren(...shown);
    more.hidden = shown.length === matching.length;
    document.getElementById("shown").textContent = matching.length
      ? `Showing ${shown.length.toLocaleString("en")} of ${matching.length.toLocaleString("en")}.`
      : "No rule matches the search.";
  }

  function sortBy(heading) {
    const numeric = heading.classList.contains("number");
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    const compare = numeric
      ? (a, b) => a.dataset.value - b.dataset.value
      : (a, b) => a.title.localeCompare(b.title);
    const column = heading.cellIndex;
    rows.sort((a, b) => (descending ? -1 : 1) * compare(a.cells[column], b.cells[column]));
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    show();
  }

  headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
  search.addEventListener("input", () => {
    limit = FIRST_ROWS;
    show();
  });
  more.addEventListener("click", () => {
    limit += MORE_ROWS;
    show();
  });
  show();
}

const ruleTable = document.getElementById("rules");
if (ruleTable) makeSortableAndSearchable(ruleTable);
drawCharts();
