/* The timeline's layout and painting: a ruler, and under it a track for each thread. */

const RULER_HEIGHT = 24;
const TRACK_GAP = 6;
const RIGHT_MARGIN = 8;

class Timeline {
  constructor(state, span) {
    Object.assign(this, { state, span, trace: state.trace });
    this.stage = new Stage(byId("tracks"), () => this.#paint());
    this.painter = new RowPainter(this.stage, span, state);
    this.#layOut();
    state.onChange(() => this.stage.repaint());
    span.addEventListener("change", () => this.stage.repaint());
  }

  #layOut() {
    this.height = RULER_HEIGHT;
    for (const track of this.trace.tracks) {
      track.levels = track.isFolded ? Math.min(2, track.rows.length) : track.rows.length;
      track.top = this.height;
      track.bottom = this.height = rowTop(track, Math.max(track.levels, 2)) + TRACK_GAP;
    }
  }

  /** A folded track shows only its outermost calls. */
  fold(track, isFolded) {
    track.isFolded = isFolded;
    this.#layOut();
    this.stage.repaint();
  }

  save() {
    const { span, trace } = this;
    const folded = trace.tracks.flatMap(({ isFolded }, index) => (isFolded ? [index] : []));
    return { start: span.start, length: span.length, selected: this.state.selected, folded, top: this.stage.scrolled };
  }

  restore({ start, length, selected, folded, top }) {
    const { trace } = this;
    const foldedSet = new Set(listIn(folded));
    trace.tracks.forEach((track, index) => (track.isFolded = foldedSet.has(index)));
    this.#layOut();
    if (Number.isFinite(start) && Number.isFinite(length)) this.span.set(start, length);
    this.state.select(indexIn(selected, trace.count));
    this.stage.setDrawingHeight(this.height);
    this.stage.scroller.scrollTop = Number(top);
  }

  /** The track and the slice at a point of the canvas. Either may be missing. */
  at(x, canvasY) {
    const REACH = 4;
    const y = canvasY + this.stage.scrolled;
    const track = canvasY >= RULER_HEIGHT && this.trace.tracks.find(({ bottom }) => y < bottom);
    if (!track || x < this.span.left) return { track, slice: NONE };
    const level = Math.max(0, 1 + Math.floor((y - rowTop(track, 1)) / ROW_HEIGHT));
    if (level >= track.levels) return { track, slice: NONE };
    return { track, slice: this.trace.nearest(track.rows[level], this.span.timeAt(x), REACH * this.span.grain) };
  }

  /** Scrolls, and pans if it must, to bring a slice into view. */
  reveal(slice) {
    const { trace, span } = this;
    const { track, level } = trace.placeOf(slice);
    if (level >= track.levels) this.fold(track, false);
    this.stage.setDrawingHeight(this.height);
    this.stage.reveal(rowTop(track, level));
    if (trace.end[slice] < span.start || trace.start[slice] > span.end) span.centre(trace.start[slice]);
  }

  #paint() {
    const { stage, span } = this;
    stage.setDrawingHeight(this.height);
    span.left = gutterFor(stage.width);
    span.right = stage.width - RIGHT_MARGIN;
    const { scrolled } = stage;
    const ticks = span.ticks(span.length < span.end / 1000 ? 130 : 90);
    const shown = this.trace.tracks.filter(({ top, bottom }) => bottom > scrolled && top < scrolled + stage.height);
    for (const time of ticks.times) stage.fill(theme.panel, Math.floor(span.xOf(time)), 0, 1, stage.height);
    stage.pen.translate(0, -scrolled);
    for (const track of shown) this.#paintTrack(track, scrolled);
    this.#paintSelection();
    stage.fill(theme.panel, 0, scrolled, span.left - 6, stage.height);
    for (const track of shown) this.#paintName(track, scrolled);
    stage.pen.translate(0, scrolled);
    this.#paintRuler(ticks);
  }

  #paintTrack(track, scrolled) {
    const { stage, span, painter } = this;
    const [born, gone] = [track.start, track.end].map((time) => clamp(span.xOf(time), span.left, span.right));
    stage.fill(theme.plain, born, track.top + MARKS_HEIGHT / 2, gone - born, 2);
    const first = Math.max(1, Math.floor((scrolled - track.top) / ROW_HEIGHT));
    for (let level = first; level < track.levels && rowTop(track, level) < scrolled + stage.height; level++) {
      painter.paintCalls(track.rows[level], rowTop(track, level));
    }
    painter.paintMarks(track.rows[0], track.top + 1);
  }

  #paintSelection() {
    const { trace, span } = this;
    const slice = this.state.selected;
    if (slice === NONE || trace.end[slice] < span.start || trace.start[slice] > span.end) return;
    const { track, level } = trace.placeOf(slice);
    const left = Math.floor(Math.max(span.xOf(trace.start[slice]), span.left));
    const width = Math.max(Math.floor(Math.min(span.xOf(trace.end[slice]), span.right)) - left, 2);
    if (level === 0) this.stage.outline(left - 7, track.top + 1, 15, MARKS_HEIGHT);
    else if (level < track.levels) this.stage.outline(left - 1, rowTop(track, level), width + 1, BAR_HEIGHT);
  }

  /** A tall track's name stays in view. */
  #paintName(track, scrolled) {
    const { stage, span } = this;
    const x = track.startsProcess ? 22 : 32;
    const y = Math.min(Math.max(track.top, scrolled + RULER_HEIGHT), track.bottom - 40) + 13;
    const room = span.left - x - 10;
    const indent = track.startsProcess ? 0 : x - 14;
    stage.fill(theme.line, indent, track.top - 1, stage.width, 1);
    if (track === this.trace.tracks.at(-1)) stage.fill(theme.line, 0, track.bottom - 1, stage.width, 1);
    if (track.rows.length > 2) {
      const corners = track.isFolded ? [[-11, -4], [-6, 0], [-11, 4]] : [[-13, -2], [-5, -2], [-9, 3]];
      stage.polygon(theme.faint, ...corners.map(([across, down]) => [x + across, y + down]));
    }
    stage.setFont(track.startsProcess ? 600 : 400);
    stage.write(theme.ink, track.name || (track.startsProcess ? "process" : "thread"), x, y, room);
    stage.setFont(400, 11);
    if (track.tid) stage.write(theme.faint, `${track.tid === track.pid ? "pid" : "tid"} ${track.tid}`, x, y + 15, room);
  }

  #paintRuler({ step, times }) {
    const { stage, span } = this;
    stage.fill(theme.panel, 0, 0, stage.width, RULER_HEIGHT);
    stage.fill(theme.line, 0, RULER_HEIGHT - 1, stage.width, 1);
    stage.setFont(400, 11);
    stage.write(theme.faint, `${formatDuration(span.length)} shown`, 22, RULER_HEIGHT / 2, span.left - 22);
    for (const time of times) {
      const x = Math.floor(span.xOf(time));
      stage.fill(theme.plain, x, 6, 1, RULER_HEIGHT - 6);
      const label = formatMoment(time, step, span.end);
      const fits = x + 5 + stage.pen.measureText(label).width <= stage.width;
      if (fits) stage.write(theme.faint, label, x + 5, RULER_HEIGHT / 2);
    }
  }
}

const rowTop = (track, level) => track.top + (level && MARKS_HEIGHT + (level - 1) * ROW_HEIGHT + 1);

function formatThread({ name, pid, tid }) {
  if (!tid) return name;
  const ids = pid === tid ? `pid ${pid}` : `tid ${tid} of pid ${pid}`;
  return name ? `${name}, ${ids}` : ids;
}
