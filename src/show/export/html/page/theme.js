/* Light and dark, and the style sheet's colours in a form that a canvas takes. */

const LAYER_COLOURS = 8;
const theme = {};

const layerProperty = (layer) => (layer < 0 ? "--plain" : `--layer-${layer % LAYER_COLOURS}`);
const layerColour = (layer) => theme.layers[layer % LAYER_COLOURS] ?? theme.plain;

function layerSwatch(layer) {
  const swatch = element("i");
  swatch.style.background = `var(${layerProperty(layer)})`;
  return swatch;
}

/** Stripes, so that a failure does not depend on colour. */
function makeHatching() {
  const SIZE = 6;
  const pen = element("canvas", { width: SIZE, height: SIZE }).getContext("2d");
  pen.fillStyle = theme.failedFill;
  pen.fillRect(0, 0, SIZE, SIZE);
  pen.fillStyle = `${theme.failed}60`;
  for (let x = 0; x < SIZE; x++) pen.fillRect(x, SIZE - 1 - x, 1, 1);
  return pen.createPattern(pen.canvas, "repeat");
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  const style = getComputedStyle(document.documentElement);
  const read = (property) => style.getPropertyValue(property).trim();
  for (const name of ["paper", "panel", "line", "ink", "faint", "accent", "failed", "plain", "sans"]) {
    theme[name] = read(`--${name}`);
  }
  theme.isDark = isDark;
  theme.failedFill = read("--failed-fill");
  theme.layers = Array.from({ length: LAYER_COLOURS }, (_, layer) => read(layerProperty(layer)));
  theme.hatching = makeHatching();
  dispatchEvent(new Event("themechange"));
}

function chooseTheme(isDark) {
  theme.choice = isDark;
  setTheme(isDark);
}

function startTheme() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.onchange = () => setTheme(preference.matches);
  byId("theme").onclick = () => chooseTheme(!theme.isDark);
  setTheme(preference.matches);
}
