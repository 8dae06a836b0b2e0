// The one way that elements are made. Strings become text nodes, so nothing that a model wrote is ever markup.
export function el(spec, properties, ...children) {
  const [name, ...classes] = spec.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes.filter(Boolean));
  element.append(...children.flat().filter(Boolean));
  return element;
}

// Makes the characters that the server spelled out stand out.
export function spelled(text) {
  return text.split(/(<U\+[0-9A-F]{4,6}>)/).map((part, place) => (place % 2 ? el("mark", {}, part) : part));
}

const TONES = {
  good: ["accepted", "committed", "done", "succeeded", "mutation", "verified"],
  warn: ["pending", "planned", "running", "doing", "staged", "auto", "offered", "stale", "waiting", "unverified"],
  bad: ["denied", "failed", "blocked", "refusal", "timed_out", "lost", "stalled"],
};

export function tag(word) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(word)) ?? "";
  return word && el(`span.tag.${tone}`, {}, word.replaceAll("_", " "));
}

export function when(stamp) {
  const time = new Date(stamp);
  if (Number.isNaN(time.getTime())) return "";
  const today = time.toDateString() === new Date().toDateString();
  const text = time.toLocaleString([], today ? { timeStyle: "short" } : { dateStyle: "medium", timeStyle: "short" });
  return el("time", { dateTime: stamp, title: time.toLocaleString() }, text);
}

export const empty = (title, text) => el("div.empty", {}, el("h2", {}, title), el("p", {}, text));

// Replaces what an element holds, and keeps its scroll and focus. While the user has text in it selected, it waits:
// the caller learns that nothing was drawn, and tries again.
export function redraw(element, children) {
  const selection = getSelection();
  if (!selection.isCollapsed && element.contains(selection.anchorNode)) return false;
  const [focused, scroll] = [element.contains(document.activeElement) && document.activeElement.id, element.scrollTop];
  element.replaceChildren(...children.flat().filter(Boolean));
  element.scrollTop = scroll;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  return true;
}

// A function that tells whether it is given something other than last time.
export function watcher() {
  let last;
  return (...values) => last !== (last = JSON.stringify(values));
}
