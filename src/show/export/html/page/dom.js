/* Elements. Traced text gets into the document only as text nodes, and nothing parses markup. */

const byId = (id) => document.getElementById(id);

/** A child that is a string becomes text. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const linkButton = (text, onclick, title = text) =>
  element("button", { className: "link", onclick, title }, text);

function showText(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: false });
}

const TIP_LENGTH_MAX = 300;

function showTip(pointer, text, note) {
  const tip = byId("tip");
  const shown = text.length > TIP_LENGTH_MAX ? `${text.slice(0, TIP_LENGTH_MAX)}…` : text;
  tip.replaceChildren(element("p", {}, shown), element("p", {}, note));
  tip.hidden = false;
  tip.style.left = "0";
  const below = pointer.clientY + 18;
  const fits = below + tip.offsetHeight < innerHeight;
  tip.style.top = `${fits ? below : pointer.clientY - tip.offsetHeight - 10}px`;
  tip.style.left = `${clamp(pointer.clientX + 12, 0, innerWidth - tip.offsetWidth - 8)}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}

/** `actions` has a function for each key. Letters count in either case. */
function bindKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const action = actions[event.key] ?? actions[event.key.toLowerCase()];
    const isTyping = event.target !== target && event.target.matches("input, select, dialog, dialog *");
    if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  });
}
