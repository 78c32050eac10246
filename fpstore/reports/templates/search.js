// Finding products by name or code. Case, accents, apostrophes and punctuation make no difference.

// Where a script has no spaces, each character stands as a word.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{S}]/gu;

function words(text) {
  return text
    .replace(/['‘’ʼ`´]/g, "")
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toUpperCase()
    .replace(UNSPACED, " $& ")
    .replace(/[\p{P}\s]+/gu, " ")
    .trim();
}

// The words must stand together and in order. Only if no product has them whole may the last be unfinished,
// so "ham" finds ham, and "hamb" hamburgers. Exact names come first, then the best sellers.
function findProducts(query) {
  const sought = words(query);
  if (!sought) return products.filter(({ name, code }) => name.includes(query) || code.includes(query));
  const having = (part) => products.filter((product) => {
    product.words ??= `| ${words(product.name)} | ${words(product.code)} | ${words(`${product.name} ${product.code}`)} `;
    return product.words.includes(part);
  });
  const whole = having(` ${sought} `);
  return whole.length ? [...new Set([...having(`| ${sought} |`), ...whole])] : having(` ${sought}`);
}

const noSuchProduct = (query) => `No product’s name or code has “${query}”.`;
