// Numbers as people read them, digit for digit as analysis/figures.py writes them.

const MISSING = "–";
const FOUR_DIGITS = { maximumSignificantDigits: 4 };
const TIME_UNITS = [["days", 864e8, 2], ["h", 36e8, 2], ["min", 6e7, 5], ["s", 1e6, 1], ["ms", 1e3, 1], ["µs", 1, 0]];

/** Intl would round a number's shortest spelling, and Python rounds its exact value: 6.2125 is a little more than that. */
function rounding(options) {
  const format = new Intl.NumberFormat("en-US", { ...options, roundingMode: "halfEven" });
  return (value) => format.format(value.toPrecision(60));
}

const fourDigits = rounding(FOUR_DIGITS);
const wholeNumber = rounding({ maximumFractionDigits: 0 });
const oneDecimal = rounding({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
const twoDecimals = rounding({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const scientific = rounding({ ...FOUR_DIGITS, notation: "scientific" });

const isKnown = (value) => Number.isFinite(value);
const greatest = (values) => values.reduce((most, value) => (value > most ? value : most), 0);
const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
const plural = (number, noun, nouns = `${noun}s`) => `${count(number)} ${number === 1 ? noun : nouns}`;
const sentence = (text) => text && text[0].toUpperCase() + text.slice(1) + ".";

function significant(value) {
  const size = Math.abs(value);
  return size && (size < 1e-4 || size >= 1e6) ? scientific(value).toLowerCase() : fourDigits(value);
}

function count(value) {
  if (!isKnown(value)) return MISSING;
  const size = Math.abs(value);
  if (size >= 1e15) return significant(value);
  if (size >= 1e9) return size >= 1e12 ? `${significant(value / 1e12)} T` : `${significant(value / 1e9)} G`;
  return size >= 1000 ? wholeNumber(value) : significant(value);
}

function duration(microseconds) {
  if (!isKnown(microseconds) || !microseconds) return count(microseconds);
  if (Math.abs(microseconds) < 1) return `${significant(microseconds * 1000)} ns`;
  const [unit, size] = TIME_UNITS.find(([, size, least]) => Math.abs(microseconds) >= size * least);
  return `${significant(microseconds / size)} ${unit}`;
}

function percent(share) {
  if (!isKnown(share) || Math.abs(share) > 100) return MISSING;
  if (share >= 0.9995 && share < 1 - 1e-9) return "99.9%";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${oneDecimal(share * 100).replace(/^100\.0/, "100")}%`;
}

const factor = (ratio) => (isKnown(ratio) ? twoDecimals(ratio) : MISSING);
