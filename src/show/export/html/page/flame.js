/*
 * The flame graph, with the root on top. It draws run.tree, which counts every call even if the
 * timeline was thinned. A node that is narrower than half a pixel is not visited.
 */

function buildTree({ frames, tree, layers }) {
  const nodes = tree.map(([parent, frame, layer, calls, errors, self, total, samples]) => {
    return { parent, name: frames[frame], layer, calls, errors, self, total, samples, callsInside: calls, children: [] };
  });
  for (const [index, node] of nodes.entries()) {
    node.parent = index ? nodes[node.parent] : null;
    node.depth = index ? node.parent.depth + 1 : 0;
    node.parent?.children.push(node);
  }
  for (const node of nodes.slice(1).reverse()) {
    node.parent.callsInside += node.callsInside;
    node.parent.samples += node.samples;
    if (node.layer < 0 && node.samples && node.depth > 1) node.layer = layers.indexOf("sample");
  }
  nodes[0].name = "all";
  return nodes;
}

class Flame {
  /** What was painted last: { node, left, width }. */
  #bars = [];

  constructor(state) {
    this.state = state;
    this.nodes = buildTree(state.trace.run);
    this.root = this.zoomed = this.current = this.nodes[0];
    this.stage = new Stage(byId("frames"), () => this.#paint());
    this.stage.canvas.onpointermove = (event) => this.#hover(event);
    this.stage.canvas.onclick = (event) => this.#zoom(this.#nodeAt(event));
    byId("flame-measure").onchange = () => this.#zoom(this.root);
    state.onChange(() => this.stage.repaint());
    bindKeys(this.stage.scroller, {
      ArrowUp: () => this.#choose(this.current.parent),
      ArrowDown: () => this.#choose(this.#childrenOf(this.current)[0]),
      ArrowLeft: () => this.#choose(this.#sibling(-1)),
      ArrowRight: () => this.#choose(this.#sibling(1)),
      Enter: () => this.#zoom(this.current),
      Escape: () => this.#zoom(this.root),
    });
    this.#zoom(this.root);
  }

  save() {
    return { measure: this.measure, zoomed: this.nodes.indexOf(this.zoomed), current: this.nodes.indexOf(this.current) };
  }

  restore({ measure, zoomed, current }) {
    chooseOption("flame-measure", measure);
    this.#zoom(this.nodes[indexIn(zoomed, this.nodes.length)] ?? this.root);
    this.#choose(this.nodes[indexIn(current, this.nodes.length)]);
  }

  /** The widest first. */
  #childrenOf(node) {
    const { measure } = this;
    if (node.sortedBy !== measure) node.children.sort((a, b) => b[measure] - a[measure]);
    node.sortedBy = measure;
    return node.children;
  }

  #sibling(step) {
    const siblings = this.current.parent ? this.#childrenOf(this.current.parent) : [];
    return siblings[siblings.indexOf(this.current) + step];
  }

  #describe(node) {
    const share = formatShare(node[this.measure], this.root[this.measure]);
    const calls = node.calls ? formatMany(node.calls, "call") : node.callsInside && `${formatMany(node.callsInside, "call")} inside`;
    const samples = node.samples && formatMany(node.samples, "sample");
    const self = node.self && node.children.length && `${formatDuration(node.self)} in itself`;
    const errors = node.errors && `${formatCount(node.errors)} failed`;
    return [share, formatDuration(node.total), self, calls, errors, samples].filter(Boolean).join(" · ");
  }

  #choose(node) {
    if (!node) return;
    this.current = node;
    if (node.depth <= this.zoomed.depth) this.zoomed = node;
    byId("flame-facts").value = `${node.name}: ${this.#describe(node)}`;
    this.stage.reveal(node.depth * ROW_HEIGHT);
    this.stage.repaint();
  }

  #zoom(node) {
    this.measure = byId("flame-measure").value;
    this.zoomed = node ?? this.zoomed;
    this.#choose(node);
  }

  #nodeAt({ offsetX: x, offsetY: y }) {
    const depth = Math.floor((y + this.stage.scrolled) / ROW_HEIGHT);
    return this.#bars.find(({ node, left, width }) => node.depth === depth && x >= left && x < left + width)?.node;
  }

  #hover(event) {
    const node = this.#nodeAt(event);
    this.stage.canvas.style.cursor = node ? "pointer" : "";
    if (node) showTip(event, node.name, this.#describe(node));
    else hideTip();
  }

  #layOut() {
    const { measure, zoomed } = this;
    const full = this.stage.width;
    const bars = [{ node: zoomed, left: 0, width: full }];
    for (let { node, left } of bars) {
      for (const child of this.#childrenOf(node)) {
        const width = (child[measure] * full) / (zoomed[measure] || 1);
        if (width < 0.5) break;
        bars.push({ node: child, left, width });
        left += width;
      }
    }
    this.stage.setDrawingHeight((bars.at(-1).node.depth + 2) * ROW_HEIGHT);
    for (let node = zoomed.parent; node; node = node.parent) bars.push({ node, left: 0, width: full });
    return bars;
  }

  #paint() {
    const { stage } = this;
    this.#bars = this.#layOut();
    const { scrolled } = stage;
    const topOf = (node) => node.depth * ROW_HEIGHT - scrolled;
    for (const bar of this.#bars) {
      const y = topOf(bar.node);
      if (y > -ROW_HEIGHT && y < stage.height) this.#paintBar(bar, y);
    }
    stage.pen.globalAlpha = 1;
    const chosen = this.#bars.find(({ node }) => node === this.current);
    if (chosen?.node.parent) stage.outline(chosen.left + 1, topOf(chosen.node), chosen.width - 2, BAR_HEIGHT);
  }

  /** The hatched part is the share of the calls that failed. */
  #paintBar({ node, left, width }, y) {
    const { stage, state } = this;
    const x = Math.round(left);
    const room = Math.max(Math.round(left + width) - x - 1, 1);
    const isMatch = state.matchesName(node.name) && (!state.onlyFailed || node.errors);
    stage.pen.globalAlpha = !isMatch ? DIMMED : node.depth < this.zoomed.depth ? 0.6 : 1;
    stage.fill(layerColour(node.layer), x, y, room, BAR_HEIGHT);
    if (node.errors) stage.fill(theme.hatching, x + room, y, -Math.ceil((room * node.errors) / node.calls), BAR_HEIGHT);
    if (room >= LABEL_WIDTH_MIN) stage.write(theme.ink, node.name, x + 4, y + BAR_HEIGHT / 2, room - 7);
  }
}
