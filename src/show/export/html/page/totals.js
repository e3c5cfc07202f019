/* Sums over some of the slices, by the rules by which html.c sums over all of them. */

/**
 * A row for each name among `slices`, with the fields of run.names and `index`, its place there.
 * The slices must come latest first, so that a call comes before those inside it.
 */
function totalsOf(trace, slices) {
  const rows = new Map();
  for (const slice of slices) {
    const index = trace.name[slice];
    if (!rows.has(index)) {
      const zeros = { calls: 0, errors: 0, total: 0, self: 0, longest: 0 };
      rows.set(index, { ...trace.nameOf(slice), ...zeros, index, outermost: new Map() });
    }
    const row = rows.get(index);
    const time = trace.timeOf(slice);
    const track = trace.track[slice];
    const isSample = trace.isSample(slice);
    const isRecursive = !isSample && trace.end[slice] > (row.outermost.get(track) ?? Infinity);
    if (!isRecursive) {
      row.outermost.set(track, trace.start[slice]);
      row.total += time;
    }
    // Inside a call, a sample's time is that call's own already.
    row.self += isSample && slice < trace.run.tracks[track].rows[1].last ? time : trace.self[slice];
    row.calls += trace.isSuspended[slice] ? 0 : 1;
    row.errors += trace.failed.has(slice) ? 1 : 0;
    if (time >= row.longest) Object.assign(row, { longest: time, longestSlice: slice });
  }
  return [...rows.values()];
}

/** A coroutine's call may have stretches among the slices, and its end elsewhere. */
const meanOf = ({ total, calls }) => total / (calls || 1);
