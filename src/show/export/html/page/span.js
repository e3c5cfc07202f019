/* The span of time that the timeline shows, and the pixels from `left` to `right` that it takes. */

const SPAN_MIN = 200;

class Span extends EventTarget {
  start = 0;
  left = 0;
  right = 1;

  constructor(duration) {
    super();
    this.length = this.duration = duration;
  }

  get end() {
    return this.start + this.length;
  }

  /** The time that one pixel stands for. */
  get grain() {
    return this.length / (this.right - this.left);
  }

  xOf(time) {
    return this.left + (time - this.start) / this.grain;
  }

  timeAt(x) {
    return this.start + (x - this.left) * this.grain;
  }

  #allowed(length) {
    return Math.min(Math.max(length, SPAN_MIN), this.duration);
  }

  set(start, length = this.length) {
    this.length = this.#allowed(length);
    this.start = clamp(start, 0, this.duration - this.length);
    this.dispatchEvent(new Event("change"));
  }

  centre(time, length = this.length) {
    this.set(time - this.#allowed(length) / 2, length);
  }

  /** `anchor` stays at its pixel. */
  zoom(factor, anchor) {
    const length = this.#allowed(this.length * factor);
    this.set(anchor - ((anchor - this.start) * length) / this.length, length);
  }

  /** Round times, at least `spacing` pixels apart. */
  ticks(spacing) {
    const least = Math.max(this.grain * spacing, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    const first = Math.ceil(this.start / step);
    const count = Math.floor(this.end / step) - first + 1;
    return { step, times: Array.from({ length: count }, (_, i) => (first + i) * step) };
  }
}

/** The gutter holds the names of the tracks. */
const gutterFor = (width) => (width < 720 ? 112 : 176);
