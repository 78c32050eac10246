// One line: the share of each period's baskets. Places are percentages, so it fits any width and any paper.

const MOST_DOTS = 31;
const MOST_PRINTED_FIGURES = 26;

function shape(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Round shares from 0 up to the first that is at least `highest`.
function ticksUpTo(highest) {
  const power = 10 ** Math.floor(Math.log10(highest / 4));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => 4 * factor * power >= highest * (1 - 1e-9));
  return Array.from({ length: Math.ceil(highest / step - 1e-9) + 1 }, (_, place) => place * step);
}

function trendChart(points) {
  const ticks = ticksUpTo(Math.max(...points.map((point) => point.share ?? 0)) || 0.01);
  const x = (place) => `${(100 * place) / (points.length - 1)}%`;
  const y = (value) => `${100 - (100 * value) / ticks.at(-1)}%`;
  const chart = shape("svg", { role: "img", "aria-label": `Share of baskets by ${data.unit}. The figures follow.` });
  for (const tick of ticks) {
    chart.append(
      shape("line", { class: "grid", x1: 0, x2: "100%", y1: y(tick), y2: y(tick) }),
      shape("text", { x: -8, y: y(tick), dy: 4, "text-anchor": "end" }, `${Number((100 * tick).toPrecision(3))}%`),
    );
  }
  const last = points.length - 1;
  const labelled = { 0: "start", [last]: "end" };
  if (last % 2 === 0 || last > 10) labelled[last >> 1] = "middle";
  for (const [place, anchor] of Object.entries(labelled)) {
    const label = points[place].name.replace("week of ", "");
    chart.append(
      shape("line", { class: "grid", x1: x(place), x2: x(place), y1: 0, y2: "104%" }),
      shape("text", { x: x(place), y: "100%", dy: 18, "text-anchor": anchor }, label),
    );
  }
  const dots = [];
  points.forEach((point, place) => {
    if (point.share === null) return;
    const before = points[place - 1];
    if (before && before.share !== null) {
      const ends = { x1: x(place - 1), y1: y(before.share), x2: x(place), y2: y(point.share) };
      chart.append(shape("line", { class: point.partial || before.partial ? "partial" : "whole", ...ends }));
    }
    const radius = points.length <= MOST_DOTS || point.partial ? 3.5 : 0.5;
    const dot = { class: point.partial ? "partial" : "whole", cx: x(place), cy: y(point.share), r: radius };
    dots.push(shape("circle", dot, shape("title", {}, `${point.name}: ${share(point.share)}`)));
  });
  chart.append(...dots);
  return chart;
}

function trendFigure(supports) {
  const points = periods.map((period, place) => (
    { ...period, support: supports[place], share: period.baskets ? supports[place] / period.baskets : null }
  ));
  const rows = points.map((point) => [
    point.partial ? `${point.name} (part)` : point.name,
    count(point.support),
    count(point.baskets),
    point.share === null ? "–" : share(point.share),
  ]);
  const peak = points.reduce((best, point) => (point.share > best.share ? point : best));
  const caption = [
    `Share of each ${data.unit}’s baskets${peak.share ? `, highest at ${share(peak.share)} (${peak.name})` : ""}.`,
    points.some((point) => point.partial) ? ` A hollow dot is a ${data.unit} that the data covers only in part.` : "",
  ];
  return element(
    "div", { class: "trend" },
    element(
      "figure", {},
      element("div", { class: "plot" }, trendChart(points)),
      element("figcaption", { class: "note" }, ...caption),
    ),
    element("details", {}, element("summary", {}, "The figures"), table(["When", "Baskets", "Out of", "Share"], rows)),
  );
}

// Paper cannot be unfolded, so figures are printed unless they would run to pages.
window.addEventListener("beforeprint", () => {
  const folded = periods.length > MOST_PRINTED_FIGURES ? [] : [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
  window.addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
