// The chat's settings panel. The program writes panel.json from its own schema when it copies the plugin.
import { createConfigSchematics, type PredictionLoopHandlerController as Controller } from "@lmstudio/sdk";
import generated from "./panel.json";

const AS_CONFIGURED = { value: "configured", displayName: "As in your config" };
const modes = [
  { value: "manual", displayName: "Manual: approve each change" },
  { value: "plan", displayName: "Plan: approve one plan" },
  { value: "auto", displayName: "Auto: approve nothing" },
];
const ceilings = [
  { value: "off", displayName: "Ask each time" },
  { value: "on", displayName: "Allow" },
];

const builder = createConfigSchematics()
  .field("folder", "string", { displayName: "Folder", subtitle: "Its whole path. Empty: the attached folder." }, "")
  .field("mode", "select", { displayName: "Mode", options: [AS_CONFIGURED, ...modes] }, AS_CONFIGURED.value)
  .field(
    "destructive",
    "select",
    { displayName: "Deleting, moving and overwriting", options: [AS_CONFIGURED, ...ceilings] },
    AS_CONFIGURED.value,
  );
for (const { key, label, help, choices } of generated) {
  const shown = { displayName: label, hint: help };
  if (choices.length === 0) builder.field(key, "string", shown, "");
  else builder.field(key, "select", { ...shown, options: [AS_CONFIGURED, ...choices] }, AS_CONFIGURED.value);
}
export const schematics = builder.build();

// What the user has set. An empty value means that the config decides.
export function chosen(ctl: Controller): object {
  const panel = ctl.getPluginConfig(schematics);
  const value = (key: string) => {
    const text = panel.get(key as "folder");
    return text === AS_CONFIGURED.value ? "" : text;
  };
  const settings = Object.fromEntries(generated.map(({ key }) => [key, value(key)]));
  return { folder: value("folder"), mode: value("mode"), destructive: value("destructive"), settings };
}
