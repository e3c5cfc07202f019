/* The dialog that has each process's whole command line, to be read and copied. */

function commandItem({ name, pid, command }) {
  const text = element("pre", {}, command || "Its command line was not recorded.");
  const copy = element("button", { disabled: !command }, "Copy");
  // navigator.clipboard is missing from a page that is served without TLS.
  copy.onclick = () => {
    getSelection().selectAllChildren(text);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  return element("li", {}, element("p", {}, formatThread({ name, pid, tid: pid })), copy, text);
}

/** Those of the processes that `tracks` belong to. */
function showCommands(tracks) {
  const processes = new Map();
  // An exec by another thread gives a process a second first thread, which has the later command.
  for (const track of tracks) {
    if (track.tid && (!processes.has(track.pid) || track.command)) processes.set(track.pid, track);
  }
  byId("commands-list").replaceChildren();
  for (const track of processes.values()) byId("commands-list").append(commandItem(track));
  byId("commands").showModal();
}

function startCommands({ tracks }) {
  byId("commands-open").hidden = false;
  byId("commands-open").onclick = () => showCommands(tracks);
  byId("commands-close").onclick = () => byId("commands").close();
}
