/*
 * Keeps the view in the fragment of the address, so that a reload or a link brings it back. Each
 * part has `save()`, which gives plain values, and `restore(saved)`, which must not trust them.
 */

const BOOKMARK_PAUSE_MS = 100; // Browsers limit how often an address may change.

const indexIn = (value, count) => (Number.isInteger(value) && value >= 0 && value < count ? value : NONE);
const listIn = (value) => (Array.isArray(value) ? value : []);

function chooseOption(id, value) {
  if ([...byId(id).options].some((option) => option.value === value)) byId(id).value = value;
}

function readBookmark() {
  try {
    return JSON.parse(decodeURIComponent(location.hash.slice(1)));
  } catch {
    return null;
  }
}

/** `parts` are restored in their order. `sources` tell by "change" that one may have changed. */
function startBookmark({ run }, parts, sources) {
  // The file may since have been written anew, with another run or another part of it.
  const identity = `${run.wall_ms}-${run.slices}`;
  const saved = readBookmark();
  if (saved?.run === identity) for (const part of parts) part.restore(saved);
  let timer = 0;
  const write = () => {
    const view = Object.assign({ run: identity }, ...parts.map((part) => part.save()));
    history.replaceState(null, "", `#${encodeURIComponent(JSON.stringify(view))}`);
  };
  const writeSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(write, BOOKMARK_PAUSE_MS);
  };
  for (const source of sources) source.addEventListener("change", writeSoon);
  for (const type of ["click", "keydown", "change", "scroll"]) addEventListener(type, writeSoon, true);
}
