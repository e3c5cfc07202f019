/* The controls of the search. */

class Finder {
  #state;
  #timer = 0;
  #onlyName = NONE;

  constructor(state) {
    const TYPING_PAUSE_MS = 120;
    this.#state = state;
    byId("search").oninput = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#search(), TYPING_PAUSE_MS);
    };
    byId("slow-limit").onchange = () => this.#search();
    for (const toggle of document.querySelectorAll("#only [aria-pressed]")) {
      toggle.onclick = () => {
        toggle.setAttribute("aria-pressed", !isPressed(toggle.id));
        this.#search();
      };
    }
    byId("only-name").onclick = () => {
      this.#onlyName = NONE;
      this.#search();
    };
    byId("next").onclick = () => this.step(true);
    byId("previous").onclick = () => this.step(false);
    bindKeys(byId("search"), { Enter: (event) => this.step(!event.shiftKey) });
    state.onChange(() => this.#showCount());
    this.#search();
  }

  /** Narrows the search to one entry of run.names, and goes to the first match. */
  findName(index, onlyFailed) {
    this.#onlyName = index;
    if (onlyFailed) byId("only-failed").setAttribute("aria-pressed", true);
    this.#search();
    this.#state.select(NONE);
    this.step(true);
  }

  save() {
    const { onlyName, onlyFailed, onlySlow } = this.#state;
    return { text: byId("search").value, onlyName, onlyFailed, onlySlow, slowLimit: byId("slow-limit").value };
  }

  restore({ text, onlyName, onlyFailed, onlySlow, slowLimit }) {
    byId("search").value = typeof text === "string" ? text : "";
    this.#onlyName = indexIn(onlyName, this.#state.trace.run.names.length);
    byId("only-failed").setAttribute("aria-pressed", onlyFailed === true);
    byId("only-slow").setAttribute("aria-pressed", onlySlow === true);
    chooseOption("slow-limit", slowLimit);
    this.#search();
  }

  step(isForward) {
    if (this.#timer) this.#search();
    this.#state.step(isForward);
  }

  #search() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    this.#showName();
    this.#state.search({
      text: byId("search").value,
      onlyName: this.#onlyName,
      onlyFailed: isPressed("only-failed"),
      onlySlow: isPressed("only-slow"),
      slowLimit: Number(byId("slow-limit").value),
    });
  }

  #showName() {
    const entry = this.#state.trace.run.names[this.#onlyName];
    byId("only-name").hidden = !entry;
    if (entry) byId("only-name").replaceChildren(layerSwatch(entry.layer), element("span", {}, entry.name), "×");
  }

  #showCount() {
    const { matches } = this.#state;
    const rank = matches && this.#state.rank();
    byId("next").disabled = byId("previous").disabled = !matches?.size;
    if (!matches) byId("count").value = "";
    else if (rank) byId("count").value = `${formatCount(rank)} of ${formatCount(matches.size)}`;
    else byId("count").value = formatMany(matches.size, "match", "matches");
  }
}

const isPressed = (id) => byId(id).getAttribute("aria-pressed") === "true";
