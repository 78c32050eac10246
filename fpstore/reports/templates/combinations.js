// Filtering, sorting and downloading the combinations.

const FIRST_COMBINATIONS = 20;
const MORE_COMBINATIONS = 100;

// Text that a spreadsheet would run goes behind an apostrophe, as in fpstore's other exports.
function csvCell(value) {
  if (typeof value !== "string") return Number.isFinite(value) ? Number(value.toPrecision(12)) : "";
  const guard = /^'*\s*[-=+@－＝＋＠]/.test(value) ? "'" : "";
  return `"${guard}${value.replaceAll('"', '""')}"`;
}

function downloadCsv(rows) {
  const rounded = (number) => Number(number.toFixed(4));
  const columns = Object.entries({
    products: (row) => row.products.map(({ name }) => name).join(" + "),
    codes: (row) => (row.products.some(({ code }) => code) ? row.products.map(({ name, code }) => code || name).join(" + ") : null),
    baskets: (row) => row.support,
    by_chance: (row) => rounded(row.expected),
    extra_baskets: (row) => rounded(row.extra),
    lift: (row) => rounded(row.lift),
    confidence: (row) => rounded(row.confidence),
    sales: (row) => row.value,
    customers: (row) => row.customers,
    how_sure: (row) => row.sureness,
    q_value: (row) => row.qValue,
  }).filter(([, read]) => combinations.some((row) => read(row) !== null));
  const lines = [columns.map(([name]) => name), ...rows.map((row) => columns.map(([, read]) => csvCell(read(row))))];
  // Without the byte-order mark, Excel does not read the file as UTF-8.
  const file = new Blob(["\ufeff", ...lines.map((cells) => `${cells.join(",")}\r\n`)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "combinations.csv" }).click();
}

function combinationCells(row, withValue) {
  const customers = row.customers === null ? [] : [" ", element("small", {}, counted(row.customers, "customer"))];
  return [
    row.products.map(productName),
    count(row.support),
    count(row.support - Math.round(row.expected)),
    row.lift.toFixed(2),
    share(row.confidence),
    ...(withValue ? [row.value === null ? "–" : count(Math.round(row.value))] : []),
    [row.sureness, ...customers],
  ];
}

// A product that is in no combination must not look like a typing error.
function whyNone(query, matches) {
  if (!matches.length) return [noSuchProduct(query)];
  const [first] = matches;
  const subject = matches.length === 1
    ? [element("bdi", {}, first.name), ` is in ${counted(first.support, "basket")}, but`]
    : [`${count(matches.length)} products have “${query}”, but they are`];
  const lookUp = () => {
    byId("lookup-search").value = query;
    byId("lookup-search").dispatchEvent(new Event("input"));
    pickProduct(first);
  };
  return [...subject, " in none of this report’s combinations. ", linkButton(lookUp, "See what it is bought with")];
}

function startCombinations() {
  const form = byId("filters");
  const status = byId("combinations-status");
  const listing = document.querySelector("#combinations table");
  const more = document.querySelector("#combinations .more");
  const headings = [...listing.tHead.rows[0].cells].map((cell) => cell.textContent);
  let rows = [];

  function show(limit) {
    const { product, confidence, lift, order } = form.elements;
    const query = product.value.trim();
    const matches = new Set(query ? findProducts(query) : []);
    const withProduct = combinations.filter((row) => !query || row.products.some((each) => matches.has(each)));
    rows = withProduct
      .filter((row) => (100 * row.support) / row.antecedentSupport >= Number(confidence.value) && row.lift >= Number(lift.value))
      .sort((a, b) => b[order.value] - a[order.value]);
    const shown = rows.slice(0, limit);
    listing.tBodies[0].replaceChildren(...shown.map((row) => tableRow(headings, combinationCells(row, headings.includes("Sales")))));
    listing.hidden = byId("download").disabled = !rows.length;
    more.hidden = shown.length === rows.length;

    // This sentence stands for the form on paper.
    const terms = [query && `“${query}”`, confidence.value && `confidence from ${confidence.value}%`, lift.value && `lift from ${lift.value}`];
    const filter = terms.some(Boolean) ? ` with ${terms.filter(Boolean).join(", ")}` : "";
    const among = Number(status.dataset.cut) ? " in this report" : "";
    const summary = rows.length
      ? `Showing ${count(shown.length)} of ${count(rows.length)}${among}${filter}, by ${order.selectedOptions[0].text.toLowerCase()}.`
      : `There is no combination${among}${filter}.`;
    status.replaceChildren(...(withProduct.length ? [summary] : whyNone(query, [...matches])));
  }

  whenChanged(form, () => show(FIRST_COMBINATIONS));
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("download").addEventListener("click", () => downloadCsv(rows));
  more.addEventListener("click", () => {
    const shown = listing.tBodies[0].rows.length;
    show(shown + MORE_COMBINATIONS);
    focusOn(listing.tBodies[0].rows[shown]);
  });
}

startCombinations();
