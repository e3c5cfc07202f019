/*
 * Paints one row of a track. The work grows with the pixels and not with the slices: all that end
 * within one pixel are skipped by a search, and a SliceSet tells if any of them must stand out.
 */

const MARKS_HEIGHT = 14;
const NOTCH = 4; // Half the width of the triangle on a failed call.

class RowPainter {
  constructor(surface, span, state) {
    Object.assign(this, { surface, span, state, trace: state.trace });
  }

  /** Calls `visit(first, last, left, right)` for each wide slice, and each pixel of narrow ones. */
  #forEachBar(row, visit) {
    const { trace, span } = this;
    let first = trace.firstReaching(span.start, row.first, row.last);
    while (first < row.last && trace.start[first] <= span.end) {
      const left = Math.floor(Math.max(span.xOf(trace.start[first]), span.left));
      const right = Math.max(Math.floor(Math.min(span.xOf(trace.end[first]), span.right)), left + 1);
      const last =
        right - left > 1 ? first + 1 : trace.firstReaching(span.timeAt(right), first + 1, row.last);
      visit(first, last, left, right);
      first = last;
    }
  }

  #opacityOf(first, last) {
    return this.state.matches?.hasAny(first, last) === false ? DIMMED : 1;
  }

  paintCalls(row, y) {
    const { surface, trace, state } = this;
    const accents = [];
    const strip = new Strip(surface, y);
    this.#forEachBar(row, (first, last, left, right) => {
      const opacity = this.#opacityOf(first, last);
      const isFailed = trace.failed.hasAny(first, last);
      const isSlow = state.slow.hasAny(first, last);
      const width = right - left > 3 ? right - left - 1 : right - left;
      let style = layerColour(trace.nameOf(first).layer);
      if (isFailed) style = width > NOTCH ? theme.hatching : theme.failedFill;
      if (state.matches && opacity === 1 && width < 3) style = theme.accent;
      strip.add(style, opacity, left, left + width);
      if (isFailed || isSlow || width >= LABEL_WIDTH_MIN) {
        accents.push({ slice: first, left, width, opacity, isFailed, isSlow });
      }
    });
    strip.flush();
    this.#paintAccents(accents, y);
    surface.pen.globalAlpha = 1;
  }

  #paintAccents(accents, y) {
    const { surface } = this;
    let notched = -Infinity;
    for (const { slice, left, width, opacity, isFailed, isSlow } of accents) {
      surface.pen.globalAlpha = opacity === 1 ? 1 : 2 * DIMMED;
      if (isSlow) surface.fill(theme.ink, left, y + BAR_HEIGHT - 2, Math.max(width, 2), 2);
      if (isFailed && width >= LABEL_WIDTH_MIN) {
        surface.fill(layerColour(this.trace.nameOf(slice).layer), left, y, width, 3);
      } else if (isFailed && left >= notched + 2 * NOTCH) {
        const x = (notched = left) + width / 2;
        surface.polygon(theme.failed, [x - NOTCH, y], [x + NOTCH, y], [x, y + 1.5 * NOTCH]);
      }
      if (width >= LABEL_WIDTH_MIN) this.#label(slice, left + 4, y + BAR_HEIGHT / 2, width - 7);
    }
  }

  /** The name, and the rest of the line more faintly if there is room. */
  #label(slice, x, y, room) {
    const { surface, trace } = this;
    const { name } = trace.nameOf(slice);
    const used = surface.write(theme.ink, name, x, y, room);
    if (room - used < 2 * LABEL_WIDTH_MIN) return;
    surface.pen.globalAlpha *= 0.72;
    surface.write(theme.ink, this.#restOfLine(slice, name.length, room - used), x + used, y, room - used);
  }

  /** The line from the letter `from` on, with as much of its arguments as leaves `room` for the outcome. */
  #restOfLine(slice, from, room) {
    for (let length = Math.floor(room / NARROW_LETTER); ; ) {
      const rest = this.trace.lineOf(slice, from + length).slice(from);
      const { width } = this.surface.pen.measureText(rest.slice(0, room));
      if (width <= room || rest.length > length) return rest;
      length = Math.floor((rest.length * room) / width);
    }
  }

  /** Of the marks in one pixel, the gravest shows. */
  paintMarks(row, top) {
    const { surface, trace } = this;
    const y = top + MARKS_HEIGHT / 2;
    this.#forEachBar(row, (first, last, x) => {
      const { mark } = trace.nameOf(last - 1);
      surface.pen.globalAlpha = this.#opacityOf(first, last);
      if (trace.lost.hasAny(first, last)) surface.polygon(theme.failed, [x, y - 6], [x + 6, y + 5], [x - 6, y + 5]);
      else if (trace.failed.hasAny(first, last)) this.#paintCross(x, y);
      else if (mark === "signal") surface.polygon(theme.accent, [x, y - 5], [x + 5, y], [x, y + 5], [x - 5, y]);
      else surface.fill(theme.faint, x - 3, y - 3, 7, 7);
    });
    surface.pen.globalAlpha = 1;
  }

  #paintCross(x, y) {
    for (const side of [-1, 1]) {
      const corners = [[-5, -3], [-3, -5], [5, 3], [3, 5]];
      this.surface.polygon(theme.failed, ...corners.map(([across, down]) => [x + side * across, y + down]));
    }
  }
}

/** Joins bars that touch and look alike, so that a dense row takes a few rectangles. */
class Strip {
  #right = NONE;
  #left;
  #style;
  #opacity;

  constructor(surface, y) {
    Object.assign(this, { surface, y });
  }

  add(style, opacity, left, right) {
    if (style !== this.#style || opacity !== this.#opacity || left > this.#right) {
      this.flush();
      this.#style = style;
      this.#opacity = opacity;
      this.#left = left;
    }
    this.#right = right;
  }

  flush() {
    if (this.#right === NONE) return;
    this.surface.pen.globalAlpha = this.#opacity;
    this.surface.fill(this.#style, this.#left, this.y, this.#right - this.#left, BAR_HEIGHT);
  }
}
