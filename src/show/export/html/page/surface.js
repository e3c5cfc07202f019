/* A canvas that is sharp at any pixel ratio, and is painted at most once a frame. */

const ROW_HEIGHT = 20;
const BAR_HEIGHT = ROW_HEIGHT - 1;
const LABEL_WIDTH_MIN = 26;
const NARROW_LETTER = 4;
const DIMMED = 0.3; // The opacity of what a search leaves out.

class Surface {
  width = 0;
  height = 0;
  #isDue = false;
  #paint;

  constructor(canvas, paint) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d", { alpha: false });
    this.#paint = paint;
    new ResizeObserver(() => this.#paintNow()).observe(canvas);
    addEventListener("themechange", () => this.repaint());
  }

  repaint() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => this.#paintNow());
  }

  #paintNow() {
    const { canvas, pen } = this;
    this.#isDue = false;
    if (!canvas.clientWidth) return;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    const [width, height] = [this.width, this.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.textBaseline = "middle";
    this.setFont();
    this.fill(theme.paper, 0, 0, this.width, this.height);
    this.#paint();
  }

  setFont(weight = 400, size = 12) {
    this.pen.font = `${weight} ${size}px ${theme.sans}`;
  }

  fill(style, x, y, width, height) {
    this.pen.fillStyle = style;
    this.pen.fillRect(x, y, width, height);
  }

  polygon(style, ...corners) {
    this.pen.fillStyle = style;
    this.pen.beginPath();
    for (const [x, y] of corners) this.pen.lineTo(x, y);
    this.pen.fill();
  }

  outline(x, y, width, height) {
    this.pen.strokeStyle = theme.ink;
    this.pen.lineWidth = 2;
    this.pen.strokeRect(x, y, width, height);
  }

  /** Writes as much of `text` as fits in `room`, and returns the width that it took. */
  write(style, text, x, y, room = Infinity) {
    let shown = text.slice(0, room / NARROW_LETTER + 1);
    let { width } = this.pen.measureText(shown);
    for (let length = shown.length; width > room; ) {
      length = Math.min(length - 1, Math.floor((length * room) / width));
      if (length < 2) return 0;
      shown = `${text.slice(0, length)}…`;
      ({ width } = this.pen.measureText(shown));
    }
    this.pen.fillStyle = style;
    this.pen.fillText(shown, x, y);
    return width;
  }
}

/** A surface in a scrolling element, for a drawing of any height. */
class Stage extends Surface {
  constructor(scroller, paint) {
    super(scroller.firstElementChild, paint);
    this.scroller = scroller;
    scroller.onscroll = () => this.repaint();
    this.canvas.onpointerleave = hideTip;
  }

  get scrolled() {
    return Math.round(this.scroller.scrollTop);
  }

  setDrawingHeight(height) {
    this.scroller.lastElementChild.style.height = `${Math.max(0, height - this.canvas.clientHeight)}px`;
  }

  /** Scrolls no more than it takes to show the row at `y` with some room around it. */
  reveal(y) {
    const room = 2 * ROW_HEIGHT;
    const { scroller } = this;
    scroller.scrollTop = clamp(scroller.scrollTop, y + room - scroller.clientHeight, y - room);
  }
}
