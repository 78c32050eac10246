// The rankings are in the page already. This folds them, and opens a trend under any row.

const FIRST_MOVERS = 8;

function toggleTrend(mover) {
  const open = mover.rows.length === 1;
  mover.querySelector("button").setAttribute("aria-expanded", open);
  if (!open) return mover.rows[1].remove();
  const figure = trendFigure(mover.dataset.trend.split(",").map(Number));
  mover.append(element("tr", { class: "unfolded" }, element("td", { colspan: 4 }, figure)));
}

for (const ranking of document.querySelectorAll(".ranking:has(table)")) {
  const movers = [...ranking.querySelector("table").tBodies];
  const more = ranking.querySelector(".more");
  movers.forEach((mover, place) => {
    mover.hidden = place >= FIRST_MOVERS;
    mover.querySelector("button").addEventListener("click", () => toggleTrend(mover));
  });
  more.hidden = movers.length <= FIRST_MOVERS;
  more.addEventListener("click", () => {
    for (const mover of movers) mover.hidden = false;
    more.hidden = true;
    focusOn(movers[FIRST_MOVERS].querySelector("button"));
  });
  if (ranking.id.endsWith("products")) toggleTrend(movers[0]);
}
