// One item in full, and the buttons that act on it. Each button is bound to the id that is drawn beside it.
import { el, empty, redraw, spelled, tag, watcher, when } from "./dom.js";

const ARMING_MS = 600;
const SIGNS = { added: "+", removed: "−", same: "" };
// What was typed for each item, so that looking at another loses none of it.
const drafts = new Map();

function diffRow({ kind, pieces, old, new: fresh }) {
  const code = pieces.map(([style, text]) => el("span", { className: style }, spelled(text)));
  if (!(kind in SIGNS)) return el(`div.row.${kind}`, {}, code);
  const numbers = [old, fresh].map((number) => el("span.line", {}, String(number ?? "")));
  return el(`div.row.${kind}`, {}, numbers, el("span.sign", {}, SIGNS[kind]), el("span.code", {}, code));
}

function boardItem(item) {
  const notes = item.notes.filter(Boolean).map((note) => el("p.muted", {}, spelled(note)));
  return el("li", {}, el("div", {}, el("p", {}, spelled(item.title)), notes), tag(item.status));
}

function contents(item) {
  if (item.error) return [empty("This cannot be shown", item.error)];
  return [
    item.warning && el("p.warning", {}, el("strong", {}, "Destructive: "), spelled(item.warning)),
    item.caution && el("p.warning", {}, item.caution),
    item.cut && el("p.warning", {}, item.cut),
    item.note && el("p", {}, `Your note: ${item.note}`),
    item.summary && el("p", {}, spelled(item.summary)),
    item.steps && el("ol.steps", {}, item.steps.map((step) => el("li", {}, el("p", {}, spelled(step))))),
    item.grants && el("p.muted", {}, spelled(item.grants)),
    item.entries?.length && el("ol.steps", {}, item.entries.map(boardItem)),
    item.evidence?.length && el("ul.evidence", {}, item.evidence.map((text) => el("li", {}, spelled(text)))),
    item.answer && el("p.answer", {}, spelled(item.answer)),
    item.command && el("pre.command", { tabIndex: 0 }, spelled(item.command)),
    item.rows && el("div.diff", {}, item.rows.map(diffRow)),
    item.text && el("pre", {}, spelled(item.text)),
  ];
}

function button(style, key, label, onclick) {
  const made = el(`button.${style}`, { onclick, disabled: true }, label, el("kbd", { ariaHidden: "true" }, key));
  made.dataset.key = key;
  return made;
}

function draftFor(id) {
  const field = (id, label) => el("input", { id, placeholder: label, ariaLabel: label, autocomplete: "off" });
  if (!drafts.has(id)) {
    const note = Object.assign(field("note", "A note for the model"), { maxLength: 2000 });
    drafts.set(id, { note, only: field("only", "Only these paths: src/**") });
  }
  return drafts.get(id);
}

function decision(item, { note, only }, send) {
  const always = el("input", { type: "checkbox" });
  const decide = (accept) => async () => {
    const order = { id: item.id, accept, note: note.value, always: always.checked, only: only.value };
    if (!(await send("decide", order))) drafts.delete(item.id);
  };
  if (["accepted", "stale"].includes(item.status)) return [button("danger", "d", "Take back", decide(false))];
  if (item.status === "denied") return [button("primary", "l", "Lift denial", () => send("lift", { id: item.id }))];
  if (!["pending", "offered"].includes(item.status)) return [el("p.muted", {}, "This no longer waits for you.")];
  return [
    item.always && el("label", {}, always, el("span", {}, spelled(item.always))),
    button("danger", "d", "Deny", decide(false)),
    button("primary", "a", item.status === "offered" ? "Allow once" : "Accept", decide(true)),
  ];
}

function undoing(view, item, send) {
  // Later changes to the same files are replaced only after a second question.
  async function reverse(path) {
    const error = await send(path, { id: item.id });
    if (error?.code !== "STALE" || !error.paths.length) return;
    const loss = "Go on anyway? Those later changes are replaced; undoing this brings them back.";
    if (confirm(`Changed since:\n${error.paths.join("\n")}\n\n${loss}`)) send(path, { id: item.id, force: true });
  }
  function undo() {
    if (confirm(`Undo “${item.title}”?\n${item.caution ?? ""}`)) reverse(view === "turns" ? "undo-turn" : "undo");
  }
  return [
    (item.mayUndo || item.mayRedo) && el("p.muted", {}, "An undo can be undone too."),
    item.mayRedo && button("primary", "r", "Redo", () => reverse("redo-turn")),
    item.mayUndo && button("danger", "u", "Undo", undo),
  ];
}

// The pane of one item. Its text fields are never made again or taken away, whatever becomes of the item: the rest
// of a half-typed note would land on the page as keys.
export function itemPane(view, id, send) {
  const draft = view === "pending" ? draftFor(id) : {};
  const fields = [draft.note, id.startsWith("plan_") && draft.only].filter(Boolean);
  const [heading, body, buttons] = [el("div.heading"), el("div.body", { tabIndex: 0 }), el("div.buttons")];
  const actions = el("div.actions", { hidden: true }, fields, buttons);
  const [isNewHeading, areNewButtons] = [watcher(), watcher()];
  let isNewBody = watcher();

  function update(item) {
    if (!item.error && isNewHeading(item.title, item.kind, item.status)) {
      const facts = el("p.facts", {}, tag(item.kind), tag(item.status), view !== "turns" && el("code", {}, item.id), when(item.time));
      heading.replaceChildren(el("h2", { title: item.title }, spelled(item.title)), facts);
    }
    const follows = view === "jobs" && body.scrollTop + body.clientHeight >= body.scrollHeight - 8;
    if (isNewBody({ ...item, status: "" }) && !redraw(body, contents(item))) isNewBody = watcher();
    if (follows) body.scrollTop = body.scrollHeight;
    if (areNewButtons(item.status, item.mayUndo, item.mayRedo)) {
      const made = (view === "pending" ? decision(item, draft, send) : undoing(view, item, send)).filter(Boolean);
      buttons.replaceChildren(...made);
      actions.hidden = !fields.length && !made.length;
      setTimeout(() => made.forEach((each) => (each.disabled = false)), ARMING_MS);
    }
  }
  const isBeingWritten = () => fields.some((field) => field.value || field === document.activeElement);
  return { elements: [heading, body, actions], update, isBeingWritten };
}

export function journalPane() {
  const body = el("div.body", { tabIndex: 0 });
  let isNew = watcher();

  function table(items) {
    const cells = (item) => [when(item.time), tag(item.status), el("code", {}, item.kind), spelled(item.title)];
    const rows = items.map((item) => el("tr", {}, cells(item).map((cell) => el("td", {}, cell))));
    const head = el("tr", {}, ["Time", "Event", "Operation", "What happened"].map((name) => el("th", {}, name)));
    return el("table", {}, el("thead", {}, head), el("tbody", {}, rows));
  }

  function update(items) {
    const nothing = empty("The journal is empty", "Every change, refusal and decision is recorded here.");
    if (isNew(items) && !redraw(body, [items.length ? table(items) : nothing])) isNew = watcher();
  }
  return { elements: [body], update };
}
