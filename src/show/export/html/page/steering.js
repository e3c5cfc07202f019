/* What the mouse, fingers and keys do on the timeline. */

const DRAG_MIN = 4; // A press that moves fewer pixels is a click.

class Steering {
  /** By id, where each pointer that is down was last seen. */
  #pointers = new Map();
  #travel = 0;

  constructor(timeline) {
    const { stage, span, state, trace } = timeline;
    Object.assign(this, { timeline, stage, span, state, trace });
    const { canvas } = stage;
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => (this.#pointers.has(event.pointerId) ? this.#drag(event) : this.#hover(event));
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    canvas.onclick = (event) => this.#click(event);
    canvas.ondblclick = () => this.#fit();
    state.addEventListener("seek", () => this.#seek());
    bindKeys(stage.scroller, {
      w: () => this.#zoom(1 / 1.5),
      s: () => this.#zoom(1.5),
      "+": () => this.#zoom(1 / 1.5),
      "-": () => this.#zoom(1.5),
      a: () => span.set(span.start - span.length / 8),
      d: () => span.set(span.start + span.length / 8),
      f: () => this.#fit(),
      0: () => span.set(0, span.duration),
      ArrowLeft: () => this.#move((slice) => this.#beside(slice, -1)),
      ArrowRight: () => this.#move((slice) => this.#beside(slice, 1)),
      ArrowUp: () => this.#move((slice) => this.#across(slice, -1)),
      ArrowDown: () => this.#move((slice) => this.#across(slice, 1)),
      Enter: (event) => state.step(!event.shiftKey),
      Escape: () => state.select(NONE),
    });
  }

  /** Over the names, the wheel scrolls as it does anywhere. */
  #wheel(event) {
    const { span } = this;
    if (event.offsetX < span.left) return;
    event.preventDefault();
    hideTip();
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => (event.deltaMode ? 30 * delta : delta));
    if (event.shiftKey) this.stage.scroller.scrollTop += down + across;
    else if (Math.abs(across) > Math.abs(down)) span.set(span.start + across * span.grain);
    else span.zoom(2 ** (down / (event.ctrlKey ? 60 : 240)), span.timeAt(event.offsetX));
  }

  #press(event) {
    if (event.button) return;
    this.stage.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
    this.#travel = 0;
    hideTip();
  }

  /** With a second finger, it is a pinch. */
  #drag({ pointerId, offsetX: x, offsetY: y }) {
    const { span } = this;
    const from = this.#pointers.get(pointerId);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== from);
    const apart = (one) => Math.max(Math.abs(one - other.x), 20);
    this.#pointers.set(pointerId, { x, y });
    this.#travel += Math.hypot(x - from.x, y - from.y);
    if (other) {
      span.zoom(apart(from.x) / apart(x), span.timeAt(other.x));
    } else {
      span.set(span.start - (x - from.x) * span.grain);
      this.stage.scroller.scrollTop -= y - from.y;
    }
  }

  #hover(event) {
    const { trace } = this;
    const { track, slice } = this.timeline.at(event.offsetX, event.offsetY);
    const isOnName = track && event.offsetX < this.span.left;
    this.stage.canvas.style.cursor = isOnName || slice !== NONE ? "pointer" : "grab";
    if (isOnName) showTip(event, track.command || track.name, formatThread(track));
    else if (slice === NONE) hideTip();
    else if (trace.nameOf(slice).mark) showTip(event, trace.lineOf(slice, TIP_LENGTH_MAX), `at ${formatMoment(trace.start[slice])}`);
    else showTip(event, trace.lineOf(slice, TIP_LENGTH_MAX), formatDuration(trace.timeOf(slice)));
  }

  #click(event) {
    if (this.#travel >= DRAG_MIN) return;
    const { track, slice } = this.timeline.at(event.offsetX, event.offsetY);
    if (track && event.offsetX < this.span.left) return this.timeline.fold(track, !track.isFolded);
    this.state.select(slice);
    if (slice !== NONE) this.timeline.reveal(slice);
  }

  #middleOf(slice) {
    return (this.trace.start[slice] + this.trace.end[slice]) / 2;
  }

  /** Around the selection, if that is in view. */
  #zoom(factor) {
    const { span } = this;
    const time = this.#middleOf(this.state.selected);
    span.zoom(factor, time >= span.start && time <= span.end ? time : span.start + span.length / 2);
  }

  #fit() {
    const slice = this.state.selected;
    if (slice !== NONE) this.span.centre(this.#middleOf(slice), this.trace.durationOf(slice) * 1.15);
  }

  /** Fits the selection, unless all of it is in plain view already, and takes the keys. */
  #seek() {
    const { trace, span } = this;
    const slice = this.state.selected;
    const duration = trace.durationOf(slice);
    const isInView = trace.start[slice] >= span.start && trace.end[slice] <= span.end;
    if (duration && (!isInView || duration < span.length / 10)) span.centre(this.#middleOf(slice), 2 * duration);
    this.timeline.reveal(slice);
    this.stage.scroller.focus({ focusVisible: false });
  }

  /** The first key selects what is in the middle of the first track's view. */
  #move(neighbourOf) {
    const { trace, span, state } = this;
    const rows = this.#filledRows();
    const slice =
      state.selected === NONE
        ? trace.nearest(rows.find((row) => !trace.nameOf(row.first).mark) ?? rows[0], span.start + span.length / 2)
        : neighbourOf(state.selected);
    state.select(slice);
    this.timeline.reveal(slice);
  }

  #filledRows() {
    return this.trace.tracks.flatMap(({ rows }) => rows).filter(({ first, last }) => first < last);
  }

  #beside(slice, step) {
    const { track, level } = this.trace.placeOf(slice);
    return clamp(slice + step, track.rows[level].first, track.rows[level].last - 1);
  }

  #across(slice, step) {
    const rows = this.#filledRows();
    const row = rows[rows.findIndex(({ first, last }) => slice >= first && slice < last) + step];
    return row ? this.trace.nearest(row, this.#middleOf(slice)) : slice;
  }
}
