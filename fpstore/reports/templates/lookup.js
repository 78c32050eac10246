// Picking any product, and what it is bought with.

const FIRST_MATCHES = 6;
const MORE_MATCHES = 30;

function partnerTable(product) {
  const rows = product.partners.map((place, rank) => {
    const partner = products[place];
    const shared = product.shared[rank];
    return [
      linkButton(() => pickProduct(partner), productName(partner)),
      count(shared),
      share(shared / product.support),
      share(partner.support / data.baskets),
    ];
  });
  return [
    element("h4", {}, "Most often bought with"),
    table([product.isGroup ? "Group" : "Product", "Together", "Of its baskets", "Of all baskets"], rows),
    element("p", { class: "note" }, "These are plain counts, not tested against chance. Best sellers turn up beside everything, and so does anything in large baskets."),
  ];
}

function showProduct(product) {
  const sales = `In ${counted(product.support, "basket")}, ${share(product.support / data.baskets)} of all.`;
  byId("lookup-result").replaceChildren(
    element("h3", {}, productName(product)),
    element("p", {}, sales),
    ...(product.partners.length ? partnerTable(product) : [element("p", {}, `No other ${product.isGroup ? "group" : "product"} shares 2 baskets with it.`)]),
  );
  if (periods.length > 1) {
    const missing = element("p", { class: "note" }, "To keep this file small, only the best sellers and those listed as rising or falling have a trend.");
    byId("lookup-result").append(element(
      "div", { class: "over-time" },
      element("h4", {}, element("bdi", {}, product.name), " over time"),
      product.trend ? trendFigure(product.trend) : missing,
    ));
  }
}

function pickProduct(product) {
  showProduct(product);
  byId("lookup-result").focus({ preventScroll: true });
  byId("lookup-result").querySelector("h3").scrollIntoView({ block: "nearest" });
}

function startLookup() {
  const search = byId("lookup-search");
  const list = byId("lookup-matches");
  const more = byId("lookup-more");
  let matches = [];

  function listUpTo(limit) {
    list.replaceChildren(...matches.slice(0, limit).map((product) => element(
      "li", {},
      linkButton(() => pickProduct(product), productName(product)),
      element("span", { class: "note" }, counted(product.support, "basket")),
    )));
    more.hidden = matches.length <= limit;
  }

  whenChanged(search, () => {
    const query = search.value.trim();
    matches = query ? findProducts(query) : products.filter((product) => !product.isGroup);
    const found = matches.length ? `${counted(matches.length, "product")} found.` : noSuchProduct(query);
    byId("lookup-status").textContent = query ? found : "The best sellers:";
    listUpTo(FIRST_MATCHES);
    if (matches.length) showProduct(matches[0]);
    else byId("lookup-result").replaceChildren();
  });
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && matches.length) pickProduct(matches[0]);
  });
  more.addEventListener("click", () => {
    const shown = list.children.length;
    listUpTo(shown + MORE_MATCHES);
    focusOn(list.children[shown].firstChild);
  });
}

startLookup();
