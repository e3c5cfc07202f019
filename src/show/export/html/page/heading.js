/* What the page says of the run as a whole: its command and size, what is missing, and the legend. */

const sumOf = (items, key) => items.reduce((sum, item) => sum + item[key], 0);

function showHeading({ run }) {
  const tracks = run.tracks.filter(({ tid }) => tid);
  const processCount = tracks.filter(({ startsProcess }) => startsProcess).length;
  const isSample = ({ layer }) => run.layers[layer] === "sample";
  const calls = run.names.filter((name) => !name.mark && !isSample(name));
  const samples = sumOf(run.names.filter(isSample), "calls");
  const TITLE_LENGTH_MAX = 500;
  const whole = tracks[0]?.command || tracks[0]?.name || "Trace";
  const title = whole.length > TITLE_LENGTH_MAX ? `${whole.slice(0, TITLE_LENGTH_MAX)}…` : whole;
  const errors = sumOf(calls, "errors");
  document.title = `${title} – strata`;
  showText("title", title);
  byId("title").title = title;
  const facts = [
    formatDuration(run.duration),
    (calls.length || !samples) && formatMany(sumOf(calls, "calls"), "call"),
    samples && formatMany(samples, "sample"),
    errors && `${formatCount(errors)} failed`,
    formatMany(processCount, "process", "processes"),
    tracks.length > processCount && formatMany(tracks.length, "thread"),
    run.wall_ms && `${new Date(run.wall_ms).toISOString().slice(0, 19).replace("T", " ")} UTC`,
  ];
  showText("facts", facts.filter(Boolean).join(" · "));
}

function showThinning({ slices, thinning }) {
  if (!thinning) return;
  const { offered, quota, failed_quota: failedQuota, slow } = thinning;
  showText(
    "thinning",
    `Thinned: the timeline and the search have ${formatCount(slices)} of ${formatCount(offered)} events. ` +
      `They have every call that took ${formatDuration(slow)} or more. Of the others, each name keeps its longest and up to ` +
      `${formatCount(failedQuota)} that failed and ${formatCount(quota)} that did not, evenly spaced, ` +
      "so rarer ones are all here. The flame graph counts every call, as does the summary without a search.",
  );
}

function showLosses({ names }) {
  const tell = ({ name, calls }) =>
    `Events were ${name} in ${formatMany(calls, "place")}, and no view counts them. ` +
    `Search for “^${name}” to see where and why.`;
  const losses = names.filter(({ mark }) => mark === "lost");
  if (losses.length) showText("losses", losses.map(tell).join(" "));
}

function showLegends({ layers, names }) {
  const item = (swatch, text) => element("li", {}, swatch, text);
  const shape = (className) => item(element("i", { className }), className);
  const used = new Set(names.map(({ mark, layer }) => mark ?? layer));
  const layerItems = () => layers.flatMap((name, layer) => (used.has(layer) ? [item(layerSwatch(layer), name)] : []));
  const marks = ["signal", "exit", "lost"].filter((mark) => used.has(mark));
  document.querySelector("#timeline .legend").append(...layerItems(), ...["failed", "slow", ...marks].map(shape));
  document.querySelector("#flame .legend").append(...layerItems(), shape("failed"));
}
