/*
 * The table of names. Its figures count every call, even if the timeline was thinned. Under a search,
 * its figures and links are those of the matches.
 */

const SUMMARY_PAGE = 300;
const EXAMPLE_LENGTH_MAX = 200;

class Summary {
  #shown = SUMMARY_PAGE;
  #isAscending = false;
  /** Null if the search has changed since they were summed up. */
  #rows = null;

  /** `value` orders a column, and `cell` gives what it shows. */
  #columns = [
    { title: "Name", isText: true, value: (row) => row.name, cell: (row) => this.#nameCell(row) },
    { title: "Layer", isText: true, value: (row) => this.#layerOf(row), cell: (row) => [layerSwatch(row.layer), this.#layerOf(row)] },
    { title: "Calls", value: (row) => row.calls, cell: (row) => [formatCount(row.calls)] },
    { title: "Failed", value: (row) => row.errors, cell: (row) => this.#failedCell(row) },
    { title: "Total", value: (row) => row.total, cell: (row) => [formatDuration(row.total)] },
    { title: "In itself", value: (row) => row.self, cell: (row) => [formatDuration(row.self), this.#shareBar(row)] },
    { title: "Mean", value: meanOf, cell: (row) => [formatDuration(meanOf(row))] },
    { title: "Longest", value: (row) => row.longest, cell: (row) => this.#longestCell(row) },
  ];
  #order = this.#columns.find(({ title }) => title === "In itself");

  constructor(state, finder) {
    Object.assign(this, { state, finder, trace: state.trace });
    this.allRows = this.trace.run.names.map((name, index) => ({ ...name, index })).filter(({ calls }) => calls);
    this.examples = this.#findExamples();
    for (const column of this.#columns) {
      column.head = element("th", { scope: "col" }, linkButton(column.title, () => this.#sortBy(column), "Sort"));
      document.querySelector("#summary thead tr").append(column.head);
    }
    byId("summary-more").onclick = () => {
      this.#shown *= 4;
      this.#fill();
    };
    state.addEventListener("search", () => {
      this.#rows = null;
      this.refresh();
    });
  }

  /** Summing up the matches takes a pass over the slices, so it waits until the table is shown. */
  refresh() {
    if (this.#rows || byId("summary").hidden) return;
    const { trace, state } = this;
    const rows = state.matches ? totalsOf(trace, trace.latestFirst(state.matches)) : this.allRows;
    this.#rows = rows.filter(({ mark }) => !mark);
    this.allSelf = sumOf(this.#rows, "self");
    byId("summary-scope").hidden = !state.matches;
    byId("summary-scope").textContent = trace.run.thinning
      ? "These figures count only the matches that the thinned timeline has, so they may be too low."
      : "These figures count only the calls that match.";
    this.#fill();
  }

  save() {
    return { order: this.#columns.indexOf(this.#order), isAscending: this.#isAscending };
  }

  restore({ order, isAscending }) {
    this.#order = this.#columns[indexIn(order, this.#columns.length)] ?? this.#order;
    this.#isAscending = isAscending === true;
  }

  #layerOf(row) {
    return this.trace.run.layers[row.layer];
  }

  #nameCell(row) {
    const example = this.examples.get(row.index);
    const hint = example ? [element("small", { className: "example", title: example }, `as in ${example}`)] : [];
    return [linkButton(row.name, () => this.finder.findName(row.index, false)), element("small", {}, row.module), ...hint];
  }

  /** Overloads and static functions may share a name, a layer and a module. One of its calls tells each apart. */
  #findExamples() {
    const { trace } = this;
    const keyOf = ({ name, layer, module }) => `${layer}\n${module}\n${name}`;
    const counts = new Map();
    for (const row of this.allRows) counts.set(keyOf(row), (counts.get(keyOf(row)) ?? 0) + 1);
    const wanted = new Set(this.allRows.filter((row) => counts.get(keyOf(row)) > 1).map(({ index }) => index));
    const examples = new Map();
    for (let slice = 0; wanted.size && slice < trace.count; slice++) {
      if (wanted.delete(trace.name[slice])) examples.set(trace.name[slice], trace.lineOf(slice, EXAMPLE_LENGTH_MAX));
    }
    return examples;
  }

  #failedCell(row) {
    if (!row.errors) return [];
    const link = linkButton(formatCount(row.errors), () => this.finder.findName(row.index, true), "Find them in the timeline");
    return [element("span", { className: "bad" }, link)];
  }

  #longestCell(row) {
    return [linkButton(formatDuration(row.longest), () => this.#seekLongest(row), "Find it in the timeline")];
  }

  #seekLongest(row) {
    const { trace } = this;
    const ofName = { has: (slice) => trace.name[slice] === row.index };
    const { longestSlice } = this.state.matches ? row : totalsOf(trace, trace.latestFirst(ofName))[0];
    this.state.select(longestSlice, true);
  }

  #shareBar(row) {
    const share = formatShare(row.self, this.allSelf);
    const bar = element("span", { className: "share", title: share });
    bar.style.background = `linear-gradient(90deg, var(${layerProperty(row.layer)}) ${share}, var(--panel) 0)`;
    return bar;
  }

  #sortBy(column) {
    this.#isAscending = column === this.#order ? !this.#isAscending : Boolean(column.isText);
    this.#order = column;
    this.#fill();
  }

  #fill() {
    const { value, isText, head } = this.#order;
    const compare = isText ? new Intl.Collator().compare : (a, b) => a - b;
    const rows = this.#rows;
    rows.sort((a, b) => compare(value(a), value(b)) * (this.#isAscending ? 1 : -1));
    for (const column of this.#columns) column.head.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", this.#isAscending ? "ascending" : "descending");
    const body = document.querySelector("#summary tbody");
    body.replaceChildren();
    for (const row of rows.slice(0, this.#shown)) {
      body.append(element("tr", {}, ...this.#columns.map(({ cell }) => element("td", {}, ...cell(row)))));
    }
    if (!rows.length) body.append(element("tr", {}, element("td", { colSpan: this.#columns.length }, "No call matches.")));
    byId("summary-more").hidden = rows.length <= this.#shown;
    byId("summary-more").textContent = `Show more of the other ${formatCount(rows.length - this.#shown)}`;
  }
}
