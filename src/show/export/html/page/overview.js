/* The strip over the timeline: how busy the whole run was, its failures and matches, and the view. */

const OVERVIEW_PITCH = 3;

class Overview {
  #binning = null;

  constructor(state, span, timeline) {
    Object.assign(this, { state, span, timeline, trace: state.trace });
    this.surface = new Surface(byId("overview"), () => this.#paint());
    const { canvas } = this.surface;
    span.addEventListener("change", () => this.surface.repaint());
    state.addEventListener("search", () => {
      this.#binning = null;
      this.surface.repaint();
    });
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onlostpointercapture = () => (canvas.onpointermove = null);
    canvas.ondblclick = () => span.set(0, span.duration);
  }

  /** The whole run, over the same pixels as the timeline. */
  #whole() {
    const right = this.timeline.stage.canvas.clientWidth - RIGHT_MARGIN;
    return Object.assign(new Span(this.span.duration), { left: gutterFor(right + RIGHT_MARGIN), right });
  }

  /** A drag moves the view if it starts inside it, and otherwise marks a new one. */
  #press({ pointerId, offsetX: fromX }) {
    const { span } = this;
    const { start } = span;
    const whole = this.#whole();
    const from = whole.timeAt(fromX);
    const isInside = from >= start && from <= span.end && span.length < span.duration;
    if (!isInside) span.centre(from);
    this.surface.canvas.setPointerCapture(pointerId);
    this.surface.canvas.onpointermove = ({ offsetX: x }) => {
      const time = whole.timeAt(x);
      if (isInside) span.set(start + time - from);
      else if (Math.abs(x - fromX) >= DRAG_MIN) span.set(Math.min(from, time), Math.abs(time - from));
    };
  }

  #bins(count) {
    if (this.#binning?.calls.length === count) return this.#binning;
    const { trace } = this;
    const { matches } = this.state;
    const [calls, failed, found] = Array.from({ length: 3 }, () => new Uint32Array(count));
    for (let slice = 0; slice < trace.count; slice++) {
      const bin = Math.min(Math.floor((trace.start[slice] / trace.duration) * count), count - 1);
      calls[bin]++;
      if (trace.failed.has(slice)) failed[bin]++;
      if (matches?.has(slice)) found[bin]++;
    }
    return (this.#binning = { calls, failed, found, most: Math.max(...calls) });
  }

  #paint() {
    const { surface, span } = this;
    const whole = this.#whole();
    const floor = surface.height - 6;
    const { calls, failed, found, most } = this.#bins(Math.max(1, Math.floor((whole.right - whole.left) / OVERVIEW_PITCH)));
    // A root keeps the quiet parts of a run visible beside a flood.
    const bar = (colour, x, count) => surface.fill(colour, x, floor, 2, -Math.ceil(Math.sqrt(count / most) * (floor - 5)));
    surface.fill(theme.panel, 0, 0, whole.left - 6, surface.height);
    surface.setFont(400, 11);
    surface.write(theme.faint, "Whole run", 22, surface.height / 2);
    calls.forEach((count, bin) => {
      const x = whole.left + bin * OVERVIEW_PITCH;
      bar(this.state.matches ? theme.plain : `${theme.faint}90`, x, count);
      bar(theme.accent, x, found[bin]);
      if (failed[bin]) surface.fill(theme.failed, x, floor + 2, 2, 3);
    });
    if (span.length === span.duration) return;
    const left = Math.floor(whole.xOf(span.start));
    const width = Math.max(Math.round(span.length / whole.grain), 1);
    surface.fill(`${theme.accent}24`, left, 0, width, surface.height);
    for (const x of [left - 1, left + width]) surface.fill(theme.accent, x, 0, 1.5, surface.height);
  }
}
