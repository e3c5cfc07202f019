/*
 * The slices, arranged for drawing. A slice is a call, or a mark such as a signal. Each thread has a
 * track, whose row 0 holds its marks and row N its calls of depth N - 1.
 *
 * A slice is known by its index in typed arrays, which are sorted by track, row and time. A row is
 * thus a range of indexes whose slices do not overlap, and what lies at a time is a binary search away.
 */

const NONE = -1;

/** A set of slices that can tell at once whether it has any in a range. */
class SliceSet {
  constructor(count, has) {
    this.before = new Uint32Array(count + 1);
    for (let i = 0; i < count; i++) this.before[i + 1] = this.before[i] + (has(i) ? 1 : 0);
    this.size = this.before[count];
  }

  has(slice) {
    return this.before[slice + 1] > this.before[slice];
  }

  hasAny(first, last) {
    return this.before[last] > this.before[first];
  }
}

class Trace {
  constructor({ run, columns, texts }) {
    this.run = run;
    this.texts = texts;
    this.count = run.slices;
    this.duration = Math.max(run.duration, 1);
    this.sampleLayer = run.layers.indexOf("sample");
    this.#arrange(columns);
    this.failed = new SliceSet(this.count, (slice) => columns.failed[this.serial[slice]]);
    this.lost = new SliceSet(this.count, (slice) => this.nameOf(slice).mark === "lost");
    this.tracks = this.#groupByProcess(run.tracks);
  }

  /** A counting sort. The slices of one row ended in the order in which they began. */
  #arrange({ track, row, name, suspended, end, duration, inside, spent }) {
    const { count } = this;
    const rows = this.run.tracks.map((each) => (each.rows = [{ first: 0, last: 0 }]));
    for (let i = 0; i < count; i++) {
      while (rows[track[i]].length <= row[i]) rows[track[i]].push({ first: 0, last: 0 });
      rows[track[i]][row[i]].last++;
    }
    let first = 0;
    for (const each of rows.flat()) {
      const size = each.last;
      each.first = each.last = first;
      first += size;
    }
    for (const column of ["start", "end", "self", "spent"]) this[column] = new Float64Array(count);
    for (const column of ["name", "track", "serial", "bySerial"]) this[column] = new Uint32Array(count);
    this.isSuspended = new Uint8Array(count);
    for (let i = 0; i < count; i++) {
      const slice = rows[track[i]][row[i]].last++;
      this.start[slice] = end[i] - duration[i];
      this.end[slice] = end[i];
      this.name[slice] = name[i];
      this.self[slice] = duration[i] - inside[i];
      this.spent[slice] = spent[i];
      this.track[slice] = track[i];
      this.isSuspended[slice] = suspended[i];
      this.serial[slice] = i;
      this.bySerial[i] = slice;
    }
  }

  #groupByProcess(tracks) {
    const processes = new Map();
    for (const track of tracks) {
      if (!track.tid) track.name = "any thread"; // It has the losses that are no one thread's.
      track.startsProcess = !processes.has(track.pid);
      if (track.startsProcess) processes.set(track.pid, []);
      processes.get(track.pid).push(track);
    }
    return [...processes.values()].flat();
  }

  /** Its entry in run.names: the name, the layer or the kind of mark, and the totals. */
  nameOf(slice) {
    return this.run.names[this.name[slice]];
  }

  /** The call, its outcome, and a part for each frame of its stack. */
  partsOf(slice) {
    return this.texts.at(this.serial[slice]).split("\t");
  }

  /** The call and its outcome. To fit in `length` letters, it is cut in its arguments. */
  lineOf(slice, length) {
    const [call, outcome] = this.partsOf(slice);
    const ending = outcome ? ` ${outcome}` : "";
    const room = Math.max(length - ending.length, this.nameOf(slice).name.length + 3);
    return (call.length > room ? `${call.slice(0, room - 2)}…${call.endsWith(")") ? ")" : ""}` : call) + ending;
  }

  isSample(slice) {
    return this.nameOf(slice).layer === this.sampleLayer;
  }

  /** The time that the program spent in a call, or the CPU time that a sample stands for. */
  timeOf(slice) {
    return this.spent[slice];
  }

  /** The slices of a SliceSet, from the one that ended last. */
  *latestFirst(set) {
    for (let serial = this.count; serial--; ) if (set.has(this.bySerial[serial])) yield this.bySerial[serial];
  }

  /** The calls that a call made itself, from the last. */
  *calleesOf(slice) {
    const { track, level } = this.placeOf(slice);
    const row = level && track.rows[level + 1];
    if (!row) return;
    // Times may tie, but a call's slice comes after those inside it and before any later ones.
    const earliest = slice > track.rows[level].first ? this.serial[slice - 1] : NONE;
    for (let inner = this.firstReaching(this.end[slice] + 1, row.first, row.last); inner-- > row.first; ) {
      if (this.serial[inner] < earliest || this.start[inner] < this.start[slice]) return;
      if (this.serial[inner] < this.serial[slice]) yield inner;
    }
  }

  durationOf(slice) {
    return this.end[slice] - this.start[slice];
  }

  placeOf(slice) {
    const track = this.run.tracks[this.track[slice]];
    return { track, level: track.rows.findIndex(({ last }) => slice < last) };
  }

  /** The first slice from `first` up to `last` that ends at `time` or later; or else `last`. */
  firstReaching(time, first, last) {
    while (first < last) {
      const middle = (first + last) >>> 1;
      if (this.end[middle] < time) first = middle + 1;
      else last = middle;
    }
    return first;
  }

  /** The slice of `row` that is nearest to `time`, if it is within `reach`. */
  nearest({ first, last }, time, reach = Infinity) {
    const after = this.firstReaching(time, first, last);
    const toAfter = after < last ? this.start[after] - time : Infinity;
    const toBefore = after > first ? time - this.end[after - 1] : Infinity;
    if (first === last || Math.min(toAfter, toBefore) > reach) return NONE;
    return toAfter <= toBefore ? after : after - 1;
  }

  /** The calls around a slice, outermost first, up to `limit` of the innermost. */
  around(slice, limit) {
    const { track, level } = this.placeOf(slice);
    const middle = (this.start[slice] + this.end[slice]) / 2;
    const rows = track.rows.slice(Math.max(1, level - limit), level);
    return rows.map((row) => this.nearest(row, middle, 0)).filter((outer) => outer !== NONE);
  }

  /** Whether `a` comes before `b` in time. */
  precedes(a, b) {
    return this.start[a] < this.start[b] || (this.start[a] === this.start[b] && a < b);
  }
}
