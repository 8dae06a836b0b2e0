// Keeps the page in step with the folder.
//
// Nothing that arrives may change what a key press acts on. The selection is an id, and only the user moves it:
// when its item is decided elsewhere or replaced, it stays on screen with its new status. The buttons of a newly
// drawn item stay off for a moment, so a press that was already on its way cannot land on it.
import { get, post } from "./api.js";
import { itemPane, journalPane } from "./details.js";
import { el, empty, redraw, spelled, tag, watcher, when } from "./dom.js";
import { listen } from "./keys.js";
import { settingsPane } from "./settings.js";

const POLL_MS = 700;
const MESSAGE_MS = 15_000;
const EMPTY = {
  pending: ["Nothing is waiting for you", "Plans and changes appear here as the model asks."],
  history: ["No changes yet", "Every edit is listed here, and can be undone."],
  jobs: ["No jobs yet", "Commands that the model runs are listed here."],
  turns: ["No turns yet", "Each message that you send in chat, run or an editor is listed here."],
  boards: ["No boards yet", "The model keeps a board for long work."],
};
const $ = (id) => document.getElementById(id);
const tabs = [...document.querySelectorAll("nav button")];
let [view, folder, items, selected, pane, turn, fading] = ["pending", "", [], "", null, 0, 0];
let [isNewList, isNewItem] = [watcher(), watcher()];
const PANES = { journal: journalPane(), settings: settingsPane((path, order) => act(path, { folder, ...order })) };

function tell(text, className = "") {
  Object.assign($("message"), { textContent: text, className });
  clearTimeout(fading);
  fading = setTimeout(() => ($("message").textContent = ""), MESSAGE_MS);
}

function drawHeader(state) {
  document.title = `${state.waiting ? `(${state.waiting}) ` : ""}${state.name} · Review`;
  Object.assign($("name"), { textContent: state.name, title: state.name });
  Object.assign($("waiting"), { textContent: state.waiting, hidden: !state.waiting });
  Object.assign($("mode"), { textContent: `${state.mode} mode`, hidden: false });
  $("ceiling").hidden = !state.destructive;
  Object.assign($("plan"), { textContent: `${state.plan} in force`, hidden: !state.plan });
  if (state.notices.length) tell(state.notices.join(" "));
}

function drawList() {
  $("list").hidden = view in PANES || !items.length;
  if ($("list").hidden || !isNewList(view, items, selected)) return;
  // The list is one stop for Tab.
  const stop = items.find((item) => item.id === selected) ?? items[0];
  const rows = items.map((item) => {
    const status = item.status !== "pending" && tag(item.status);
    const facts = el("span.facts", {}, tag(item.kind), status, item.warning && el("span.tag.bad", {}, "destructive"));
    facts.append(when(item.time));
    const properties = { id: `row-${item.id}`, ariaCurrent: item.id === selected, tabIndex: item === stop ? 0 : -1 };
    const row = el("button", properties, el("span.title", {}, spelled(item.title)), facts);
    row.onclick = () => select(item.id);
    return el("li", {}, row);
  });
  if (!redraw($("list"), rows)) isNewList = watcher();
}

function open(made) {
  pane = made;
  $("detail").replaceChildren(...pane.elements);
}

async function drawDetail(mine) {
  if (view in PANES) {
    if (pane !== PANES[view]) open(PANES[view]);
    return pane.update(items);
  }
  if (!selected) return $("detail").hasChildNodes() || $("detail").append(empty(...EMPTY[view]));
  const isNew = isNewItem(view, selected, items.find((item) => item.id === selected));
  // A staged edit goes stale, and a job or a board moves on, with no change in the list.
  if (!isNew && pane && ["history", "turns"].includes(view)) return;
  const seen = pane?.folder ?? folder;
  const item = await get("item", { folder: seen, view, id: selected }).catch((error) => ({ error: error.message }));
  if (mine !== turn || item.error) isNewItem = watcher();
  if (mine !== turn) return;
  if (!pane) open({ folder, ...itemPane(view, selected, (path, order) => act(path, { folder: seen, ...order })) });
  pane.update(item);
}

async function refresh() {
  const mine = ++turn;
  try {
    const state = await get("state", { view });
    if (mine !== turn) return;
    // An empty list is no reason to let go of the item: it is also empty for a moment while a plan is replaced.
    const isOtherFolder = folder && state.folder !== folder;
    if (isOtherFolder && !(view in PANES) && !pane?.isBeingWritten()) clear();
    ({ folder, items } = state);
    const first = view === "pending" ? items.find((item) => item.status === "pending") : items[0];
    if (!selected && !(view in PANES)) selected = first?.id ?? "";
    drawHeader(state);
    drawList();
    await drawDetail(mine);
    $("trouble").hidden = true;
  } catch (error) {
    Object.assign($("trouble"), { textContent: error.message, hidden: false });
  }
}

function clear() {
  [selected, pane] = ["", null];
  $("detail").replaceChildren();
}

function select(id) {
  if (id === selected) return;
  const hadFocus = $("list").contains(document.activeElement);
  clear();
  tell("");
  selected = id;
  drawList();
  $(`row-${id}`)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (hadFocus) $(`row-${id}`)?.focus();
  refresh();
}

function move(step) {
  const place = items.findIndex((item) => item.id === selected);
  const next = items[place < 0 ? 0 : place + step];
  if (next && !(view in PANES)) select(next.id);
}

function show(name) {
  [view, items] = [name, []];
  sessionStorage.setItem("view", name);
  for (const tab of tabs) tab.ariaCurrent = tab.dataset.view === name;
  clear();
  tell("");
  drawList();
  refresh();
}

async function act(path, order) {
  const buttons = $("detail").querySelectorAll("[data-key]");
  buttons.forEach((button) => (button.disabled = true));
  try {
    tell((await post(path, order)).message);
    if (order.id === selected && view !== "turns") clear();
  } catch (error) {
    tell(error.message, "failed");
    return error;
  } finally {
    buttons.forEach((button) => (button.disabled = false));
    refresh();
  }
}

$("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
};
for (const tab of tabs) tab.onclick = () => show(tab.dataset.view);
listen({ move, show: (place) => show(tabs[place].dataset.view), warn: (text) => tell(text, "failed") });
show(tabs.find((tab) => tab.dataset.view === sessionStorage.getItem("view"))?.dataset.view ?? "pending");
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  await refresh();
}
