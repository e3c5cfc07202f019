/* What all views share: the search, the slow calls and the selection. Views listen for "change". */

class State extends EventTarget {
  selected = NONE;
  /** A SliceSet, or null if nothing is searched for. */
  matches = null;
  #pattern = null;
  #matchedNames;

  constructor(trace) {
    super();
    this.trace = trace;
  }

  onChange(listener) {
    this.addEventListener("change", listener);
  }

  /** With `isSought`, the timeline goes to it. */
  select(slice, isSought = false) {
    this.selected = slice;
    this.dispatchEvent(new Event("change"));
    if (isSought && slice !== NONE) this.dispatchEvent(new Event("seek"));
  }

  /** `onlyName` is an index in run.names, or NONE. */
  search({ text, onlyName, onlyFailed, onlySlow, slowLimit }) {
    const { trace } = this;
    if (slowLimit !== this.slowLimit) {
      this.slow = new SliceSet(trace.count, (slice) => trace.self[slice] >= slowLimit);
    }
    Object.assign(this, { onlyName, onlyFailed, onlySlow, slowLimit });
    this.#pattern = text ? patternFor(text) : null;
    this.matches = text || onlyName !== NONE || onlyFailed || onlySlow ? this.#findMatches() : null;
    this.#matchedNames = this.#namesOfMatches();
    this.dispatchEvent(new Event("search"));
    this.dispatchEvent(new Event("change"));
  }

  #findMatches() {
    const { trace, slow, onlyName, onlyFailed, onlySlow } = this;
    const hasText = new Uint8Array(trace.count).fill(this.#pattern ? 0 : 1);
    if (this.#pattern) trace.texts.search(new RegExp(this.#pattern, "gim"), (serial) => (hasText[serial] = 1));
    return new SliceSet(
      trace.count,
      (slice) =>
        hasText[trace.serial[slice]] &&
        (onlyName === NONE || trace.name[slice] === onlyName) &&
        (!onlyFailed || trace.failed.has(slice)) &&
        (!onlySlow || slow.has(slice)),
    );
  }

  #namesOfMatches() {
    const { trace, matches } = this;
    const isMatched = new Uint8Array(trace.run.names.length);
    for (let slice = 0; matches && slice < trace.count; slice++) {
      if (matches.has(slice)) isMatched[trace.name[slice]] = 1;
    }
    return new Set(trace.run.names.filter((_, index) => isMatched[index]).map(({ name }) => name));
  }

  /** For the flame graph, which has only names. One matches if any of its calls does, or else by its text. */
  matchesName(name) {
    if (!this.matches || this.#matchedNames.has(name)) return true;
    return this.onlyName === NONE && !this.onlyFailed && !this.onlySlow && this.#pattern.test(name);
  }

  /** The selection's place among the matches, from 1; or 0 if it is none of them. */
  rank() {
    const { trace, matches, selected } = this;
    if (selected === NONE || !matches.has(selected)) return 0;
    let rank = 1;
    for (let slice = 0; slice < trace.count; slice++) {
      if (matches.has(slice) && trace.precedes(slice, selected)) rank++;
    }
    return rank;
  }

  /** Selects the next match in time, or the previous. One pass costs less than keeping them sorted. */
  step(isForward) {
    const { trace, matches, selected } = this;
    if (!matches?.size) return;
    const leads = isForward ? (a, b) => trace.precedes(a, b) : (a, b) => trace.precedes(b, a);
    let next = NONE;
    let first = NONE;
    for (let slice = 0; slice < trace.count; slice++) {
      if (!matches.has(slice)) continue;
      if (first === NONE || leads(slice, first)) first = slice;
      if (selected !== NONE && leads(selected, slice) && (next === NONE || leads(slice, next))) next = slice;
    }
    this.select(next === NONE ? first : next, true);
  }
}
