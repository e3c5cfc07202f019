/* Reads the data that document.c wrote into the page. That file describes it. */

async function inflate(block) {
  const packed = Uint8Array.fromBase64?.(block.textContent) ?? bytesOf(atob(block.textContent));
  block.remove();
  return new Response(new Response(packed).body.pipeThrough(new DecompressionStream("deflate")));
}

function bytesOf(text) {
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** A function that gives the next LEB128 number. Shifts would stop at 32 bits. */
function numberReader(bytes) {
  let at = 0;
  return () => {
    let value = 0;
    let scale = 1;
    for (; bytes[at] > 127; scale *= 128) value += (bytes[at++] - 128) * scale;
    return value + bytes[at++] * scale;
  };
}

const newColumns = (count) => ({
  track: new Uint32Array(count),
  row: new Uint32Array(count),
  name: new Uint32Array(count),
  failed: new Uint8Array(count),
  suspended: new Uint8Array(count),
  end: new Float64Array(count),
  duration: new Float64Array(count),
  inside: new Float64Array(count),
  spent: new Float64Array(count),
});

function readColumns(columns, bytes, first, last) {
  const next = numberReader(bytes);
  for (const column of Object.values(columns)) {
    for (let i = first; i < last; i++) column[i] = next();
  }
  for (let i = Math.max(first, 1); i < last; i++) columns.end[i] += columns.end[i - 1];
}

/** The slices' texts stay in a few long strings, which a search runs through at once. */
class Texts {
  batches = [];

  constructor(batchSize) {
    this.batchSize = batchSize;
  }

  setBatch(index, text) {
    const starts = new Uint32Array(this.batchSize + 1);
    for (let line = 1, at = 0; (at = text.indexOf("\n", at) + 1); line++) starts[line] = at;
    this.batches[index] = { text, starts };
  }

  at(serial) {
    const { text, starts } = this.batches[Math.floor(serial / this.batchSize)];
    const line = serial % this.batchSize;
    return text.slice(starts[line], starts[line + 1] - 1);
  }

  /** Calls `found` with the serial number of each text that `pattern`, a global one, matches. */
  search(pattern, found) {
    this.batches.forEach(({ text, starts }, index) => {
      let line = 0;
      for (pattern.lastIndex = 0; pattern.lastIndex < text.length && pattern.test(text); ) {
        while (starts[line + 1] && starts[line + 1] <= pattern.lastIndex) line++;
        if (!starts[line + 1]) break;
        found(index * this.batchSize + line);
        pattern.lastIndex = starts[++line];
      }
    });
  }
}

/** The slices come in the order in which they ended. A slice's place in it is its serial number. */
async function loadRun() {
  if (!byId("end")) throw new Error("its end is missing");
  const blocks = (kind) => [...document.querySelectorAll(`script.${kind}`)].map(inflate);
  const run = await (await blocks("run")[0]).json();
  const columns = newColumns(run.slices);
  const texts = new Texts(run.batch);
  const reading = blocks("texts").map(async (block, i) => texts.setBatch(i, await (await block).text()));
  for (const [index, block] of blocks("numbers").entries()) {
    const bytes = new Uint8Array(await (await block).arrayBuffer());
    readColumns(columns, bytes, index * run.batch, Math.min((index + 1) * run.batch, run.slices));
  }
  await Promise.all(reading);
  return { run, columns, texts };
}
