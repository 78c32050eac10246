// The data, and what every section needs to show it. Users' text enters the page only as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const periods = data.periods.map(([name, baskets, partial]) => ({ name, baskets, partial }));
const products = data.products.map(([name, code, support, partners, shared, trend, isGroup]) => (
  { name, code, support, partners, shared, trend, isGroup }
));
const combinations = data.combinations.map(
  ([places, support, antecedentSupport, expected, qValue, sureness, customers, value]) => ({
    products: places.map((place) => products[place]),
    support, antecedentSupport, expected, qValue, sureness, customers, value,
    extra: support - expected,
    lift: support / expected,
    confidence: support / antecedentSupport,
  }),
);

const byId = (id) => document.getElementById(id);
const count = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const decimal = new Intl.NumberFormat("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 }).format;
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const share = (ratio) => `${ratio >= 0.01 ? decimal(100 * ratio) : Number((100 * ratio).toPrecision(2))}%`;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function linkButton(action, ...children) {
  const button = element("button", { type: "button", class: "link" }, ...children);
  button.addEventListener("click", action);
  return button;
}

function productName({ name, code }) {
  const codes = code ? [" ", element("bdi", { class: "code" }, code)] : [];
  return element("span", { class: "product" }, element("bdi", { class: "name" }, name), ...codes);
}

// On a phone the headings are hidden, and each figure shows its own from `data-label`.
function tableRow(headings, [first, ...figures]) {
  const cells = figures.map((figure, place) => element("td", { "data-label": headings[place + 1] }, ...[figure].flat()));
  return element("tr", {}, element("th", { scope: "row" }, ...[first].flat()), ...cells);
}

function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", {}, heading)));
  const body = element("tbody", {}, ...rows.map((row) => tableRow(headings, row)));
  return element("table", {}, element("thead", {}, head), body);
}

// The first new row takes the focus, so that the keyboard goes on from there and not from the end.
function focusOn(node) {
  if (!node.matches("button")) node.tabIndex = -1;
  node.focus();
}

// After Back, a browser fills the fields in again without an input event.
function whenChanged(fields, show) {
  fields.addEventListener("input", show);
  window.addEventListener("pageshow", () => setTimeout(show));
  show();
}
