// A control shows only what the server has confirmed: a click asks, and the next state that arrives moves it.
import { el, redraw, spelled, watcher } from "./dom.js";

const MODES = {
  manual: "Each change waits for you.",
  plan: "You accept a plan, and its changes then run.",
  auto: "Changes run without asking.",
};

function card(title, ...fields) {
  const hint = el("p.muted");
  return { hint, element: el("fieldset", {}, el("legend", {}, title), fields, hint) };
}

function asking(properties, ask) {
  function onclick(event) {
    event.preventDefault();
    const wanted = event.target.checked;
    setTimeout(() => ask(wanted)); // By then the browser has put the control back.
  }
  function onkeydown(event) {
    if (event.key.startsWith("Arrow")) event.preventDefault(); // It would choose the next radio button.
  }
  return el("input", { ...properties, onclick, onkeydown });
}

// A text field that follows the server, except while it holds text that is not saved.
function typed(input, label, save, ...moreButtons) {
  let confirmed = "";
  async function onsubmit(event) {
    event.preventDefault();
    const sent = input.value;
    if (!(await save(sent))) confirmed = sent;
  }
  function show(text) {
    if (input.value === confirmed && input.value !== text) input.value = text;
    if (input.value === text) confirmed = text;
    mark.hidden = input.value === text;
  }
  const mark = el("span.tag.warn", { hidden: true }, "not saved");
  const discard = () => (confirmed = input.value);
  return { show, discard, element: el("form", { onsubmit }, input, mark, el("button", {}, label), moreButtons) };
}

export function settingsPane(send) {
  let settings;
  const isNewFolder = watcher();
  const everywhere = el("input", { type: "checkbox", id: "everywhere", onchange: () => draw() });
  const save = (key, value) => send("setting", { key, value, everywhere: everywhere.checked });
  const radios = Object.keys(MODES).map((mode) =>
    asking({ type: "radio", id: `mode-${mode}`, value: mode }, () => save("permission_mode", mode)),
  );
  const allow = asking({ type: "checkbox", id: "allow" }, (wanted) => save("allow_destructive", wanted));
  const folderField = el("input", { id: "folder", ariaLabel: "Folder", spellcheck: false });
  const programsField = el("textarea", { id: "programs", ariaLabel: "Allowed programs", rows: 3, spellcheck: false });
  const folder = typed(folderField, "Use", (text) => save("workspace", text));
  async function resetPrograms() {
    if (!(await save("allowed_executables", null))) programs.discard();
  }
  const reset = el("button", { type: "button", id: "reset", onclick: resetPrograms }, "Reset");
  const programs = typed(programsField, "Save", (text) => save("allowed_executables", text), reset);
  const modes = radios.map((radio) => el("label", {}, radio, el("strong", {}, radio.value), MODES[radio.value]));
  const [rules, areNewRules] = [el("ul.rules"), watcher()];
  const cards = {
    workspace: card("Folder", folder.element),
    permission_mode: card("Mode", ...modes),
    allow_destructive: card("Destructive changes", el("label", {}, allow, "Allow deleting, moving and overwriting")),
    allowed_executables: card("Allowed programs", programs.element),
    approved_commands: card("Always allowed in this folder", rules),
  };

  function rule(text) {
    const remove = el("button.danger", { onclick: () => send("revoke", { rule: text }) }, "Remove");
    return el("li", {}, el("code", {}, spelled(text)), remove);
  }

  function draw() {
    if (!settings) return;
    const value = (key) => settings[key][everywhere.checked ? "everywhere" : "value"];
    const hints = {
      workspace: `Chat apps work on: ${settings.workspace.origin || "no folder yet"}.`,
      approved_commands: settings.approved_commands.value.length
        ? "A command that starts with one of these runs without asking, with any further arguments."
        : "No command is.",
    };
    for (const [key, { hint }] of Object.entries(cards)) {
      const text = hints[key] ?? `In this folder it is set by: ${settings[key].origin}.`;
      if (hint.textContent !== text) hint.textContent = text;
    }
    for (const radio of radios) radio.checked = radio.value === value("permission_mode");
    allow.checked = value("allow_destructive");
    folder.show(settings.workspace.value);
    programs.show(value("allowed_executables").join(", "));
    if (areNewRules(settings.approved_commands.value)) redraw(rules, settings.approved_commands.value.map(rule));
  }

  function update(items) {
    settings = Object.fromEntries(items.map((item) => [item.id, item]));
    // What was typed for one folder must not be saved for the next.
    if (isNewFolder(settings.workspace.value)) programs.discard();
    draw();
  }
  const body = el(
    "div.body.settings",
    {},
    cards.workspace.element,
    el("label", {}, everywhere, "Show and change the settings for every folder, not only this one"),
    Object.values(cards).slice(1).map((each) => each.element),
    el("p.muted", {}, "A change holds from the next call. A server started with a flag keeps that flag's value."),
  );
  return { elements: [body], update };
}
