/* The panel that shows the selected slice. */

const PATH_LENGTH_MAX = 10;
const CALLEES_MAX = 200;

function startDetails(state) {
  byId("details-close").onclick = () => {
    state.select(NONE);
    byId("tracks").focus();
  };
  state.onChange(() => {
    byId("details").hidden = state.selected === NONE;
    if (state.selected === NONE) return;
    showPath(state);
    showLine(state);
    showCallees(state);
    const facts = factsOf(state).filter(([, value]) => value);
    byId("details-facts").replaceChildren(
      ...facts.flatMap(([title, value]) => [element("dt", {}, title), element("dd", {}, value)]),
    );
  });
}

function showPath(state) {
  const { trace, selected } = state;
  const { track } = trace.placeOf(selected);
  const link = (slice) => linkButton(trace.nameOf(slice).name, () => state.select(slice, true));
  const showCommand = () => showCommands(trace.tracks.filter(({ pid }) => pid === track.pid));
  const thread = track.tid ? linkButton(formatThread(track), showCommand, "Show its command line") : track.name;
  const steps = [thread, ...trace.around(selected, PATH_LENGTH_MAX).map(link)];
  byId("details-path").replaceChildren(...steps.map((step) => element("li", {}, step)));
}

function showLine({ trace, selected }) {
  const [call, outcome, ...frames] = trace.partsOf(selected);
  const { name } = trace.nameOf(selected);
  const nameLength = call.startsWith(name) ? name.length : 0;
  byId("details-text").replaceChildren(
    element("div", { className: "call" }, element("b", {}, call.slice(0, nameLength)), call.slice(nameLength)),
    element("span", { className: trace.failed.has(selected) ? "bad" : "" }, outcome ?? ""),
    element("span", { className: "stack" }, frames.map((frame) => `\n${frame}`).join("")),
  );
}

/** By name, the costliest first. A name leads to the longest of those calls. */
function showCallees(state) {
  const { trace, selected } = state;
  const rows = totalsOf(trace, trace.calleesOf(selected)).sort((a, b) => b.total - a.total);
  const item = ({ name, layer, calls, errors, total, longestSlice }) => {
    const count = formatMany(calls, layer === trace.sampleLayer ? "sample" : "call");
    const figures = [calls && count, errors && `${formatCount(errors)} failed`, formatDuration(total)];
    const link = linkButton(name, () => state.select(longestSlice, true));
    return element("li", {}, layerSwatch(layer), link, element("small", {}, figures.filter(Boolean).join(" · ")));
  };
  const items = rows.slice(0, CALLEES_MAX).map(item);
  if (rows.length > CALLEES_MAX) items.push(element("li", {}, `and ${formatCount(rows.length - CALLEES_MAX)} more`));
  byId("details-called").hidden = !rows.length;
  byId("details-called-title").textContent = trace.run.thinning ? "Called, as far as the thinned timeline has it" : "Called";
  byId("details-callees").replaceChildren(...items);
}

function factsOf({ trace, selected, slow }) {
  const { layer, module, mark, calls, total } = trace.nameOf(selected);
  const start = trace.start[selected];
  const clock = new Date(trace.run.wall_ms + start / 1e6).toISOString().slice(11, -1);
  const when = ["Start", element("span", { title: `${clock} UTC` }, formatMoment(start))];
  if (mark) return [["Event", mark], when];
  const duration = trace.timeOf(selected);
  const verdicts = [trace.failed.has(selected) && "failed", slow.has(selected) && "slow"];
  const words = [trace.run.layers[layer], module, ...verdicts].filter(Boolean).join(", ");
  return [
    ["Call", element("span", {}, layerSwatch(layer), words)],
    when,
    [trace.isSample(selected) ? "CPU time" : "Duration", formatDuration(duration)],
    ["In itself", !trace.isSample(selected) && trace.self[selected] < duration && formatDuration(trace.self[selected])],
    ["Mean", calls > 1 && `${formatDuration(total / calls)} over ${formatCount(calls)} calls`],
  ];
}
