/*
 * Times and counts in words. Every time in the page is in nanoseconds.
 *
 * The scripts are joined in the order of module.am, and share one scope.
 */

const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
const COUNT_FORMAT = new Intl.NumberFormat("en");

const unitOf = (time) => TIME_UNITS.find(([size]) => time >= size) ?? TIME_UNITS.at(-1);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const formatCount = (count) => COUNT_FORMAT.format(count);
const formatMany = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;
const formatShare = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;

/** To three figures. */
function formatDuration(time) {
  const [size, unit] = unitOf(time);
  const value = time / size;
  return `${value.toFixed(size === 1 || value >= 100 ? 0 : value >= 10 ? 1 : 2)} ${unit}`;
}

/** In the unit of `largest`, with enough digits to tell moments `step` apart. */
function formatMoment(time, step = 1, largest = time) {
  const [size, unit] = unitOf(largest);
  return `${(time / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${unit}`;
}
