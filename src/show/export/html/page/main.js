/* Loads the run, makes the views, and switches between them. */

const TABS = ["timeline", "flame", "summary"];

function showTab(chosen) {
  for (const tab of TABS) {
    byId(tab).hidden = tab !== chosen;
    byId(`${tab}-tab`).setAttribute("aria-selected", tab === chosen);
  }
  hideTip();
  dispatchEvent(new Event("tabchange"));
}

function enterTab(tab) {
  showTab(tab);
  (byId(tab).querySelector(".stage") ?? byId(`${tab}-tab`)).focus({ focusVisible: false });
}

function startViews(trace) {
  const state = new State(trace);
  const span = new Span(trace.duration);
  const finder = new Finder(state);
  // First, since the timeline can't scroll while it is hidden.
  state.addEventListener("seek", () => showTab("timeline"));
  const timeline = new Timeline(state, span);
  new Steering(timeline);
  new Overview(state, span, timeline);
  const flame = new Flame(state);
  const summary = new Summary(state, finder);
  addEventListener("tabchange", () => summary.refresh());
  startDetails(state);
  for (const tab of TABS) byId(`${tab}-tab`).onclick = () => enterTab(tab);
  bindKeys(document, {
    "/": () => {
      byId("search").focus();
      byId("search").select();
    },
    n: (event) => finder.step(!event.shiftKey),
    ...Object.fromEntries(TABS.map((tab, index) => [index + 1, () => enterTab(tab)])),
  });
  const layers = new Set(trace.run.names.filter(({ mark }) => !mark).map(({ layer }) => trace.run.layers[layer]));
  enterTab(layers.size === 1 && layers.has("sample") ? "flame" : "timeline");
  // A window of a run, or a flight recorder's dump, has nothing for most of its time.
  const first = trace.start.reduce((a, b) => Math.min(a, b));
  if (first > trace.duration / 2) span.set(first, trace.duration - first);
  const tabs = {
    save: () => ({ tab: TABS.find((tab) => !byId(tab).hidden) }),
    restore: ({ tab }) => TABS.includes(tab) && enterTab(tab),
  };
  const colours = {
    save: () => ({ isDark: theme.choice }),
    restore: ({ isDark }) => typeof isDark === "boolean" && chooseTheme(isDark),
  };
  startBookmark(trace, [colours, finder, timeline, flame, summary, tabs], [state, span]);
}

async function main() {
  const trace = new Trace(await loadRun());
  showHeading(trace);
  startCommands(trace);
  showThinning(trace.run);
  showLosses(trace.run);
  if (!trace.run.names.some(({ mark }) => mark !== "exit")) {
    showText("empty", "This trace is empty: no call or signal was recorded. If you narrowed it, try fewer filters.");
    return;
  }
  showLegends(trace.run);
  document.body.classList.add("has-events");
  startViews(trace);
}

startTheme();
try {
  await main();
} catch (error) {
  showText("empty", `This page can't be shown: ${error.message}. The file may be cut short, or the browser too old.`);
  console.error(error);
}
document.body.classList.add("is-ready");
