// Hands the whole turn to `agentic-workspace turn`, which holds all the logic, and relays what it says.
import type { PluginContext, PredictionLoopHandlerController as Controller } from "@lmstudio/sdk";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Blocks, type Part } from "./blocks";
import { lend } from "./model";
import { causeOf, launch } from "./program";
import { chosen, schematics } from "./settings";

// After Stop, the program has this long to end a command and take back an attempt.
const STOP_MS = 60_000;
const MAX_ERROR_CHARS = 2000;
const NO_LOOP_API =
  "This LM Studio cannot hand a turn to a plugin. Update it, or use the other route: " +
  "turn this plugin off, and turn on the agentic-workspace server and the agentic-workspace plugin.";

export async function main(context: PluginContext): Promise<void> {
  context.withConfigSchematics(schematics);
  if (typeof context.withPredictionLoopHandler === "function") {
    context.withPredictionLoopHandler(takeTurn);
    return;
  }
  context.withPromptPreprocessor(async (ctl, message) => {
    ctl.createStatus({ status: "error", text: NO_LOOP_API });
    return message;
  });
}

async function takeTurn(ctl: Controller): Promise<void> {
  try {
    const model = await ctl.tokenSource();
    if (!("getModelInfo" in model)) throw new Error("Pick a model for this chat. A generator plugin cannot be used.");
    const loan = await lend(model);
    await relay(ctl, loan.url, loan.token).finally(loan.end);
  } catch (error) {
    ctl.guardAbort();
    ctl.createStatus({ status: "error", text: causeOf(error) });
  }
  ctl.guardAbort();
}

async function relay(ctl: Controller, url: string, token: string): Promise<void> {
  const first = await opening(ctl, url);
  const { program, args, env } = launch("turn");
  const child = spawn(program, args, { env: { ...env, LM_API_TOKEN: token }, windowsHide: true });
  const send = (value: object) => child.stdin.write(`${JSON.stringify(value)}\n`);
  let errors = "";
  child.stderr.setEncoding("utf8").on("data", (text) => (errors = (errors + text).slice(-MAX_ERROR_CHARS)));
  child.on("error", (error) => (errors = error.message));
  child.stdin.on("error", () => {});
  const ended = new Promise((resolve) => child.on("close", resolve));
  const stop = () => {
    child.stdin.end();
    setTimeout(() => child.kill(), STOP_MS).unref();
  };
  send(first);
  ctl.onAborted(stop);
  const blocks = new Blocks(ctl);
  try {
    for await (const line of createInterface({ input: child.stdout })) {
      const part = JSON.parse(line) as Part;
      if (part.type !== "ask") blocks.show(part);
      // With no answer the request stays pending, and /accept can still decide it.
      else send(await ctl.requestConfirmToolCall(part).catch(() => ({ type: "unanswered" })));
    }
  } finally {
    blocks.end();
    stop();
  }
  if ((await ended) !== 0) throw new Error(`agentic-workspace failed. ${errors}`);
}

async function opening(ctl: Controller, url: string): Promise<object> {
  const messages = (await ctl.pullHistory())
    .getMessagesArray()
    .map((each) => ({ role: each.getRole(), text: each.getText(), has_files: each.hasFiles() }));
  return { messages, model_url: url, chat: chatFolder(ctl), ...chosen(ctl) };
}

// LM Studio gives each chat a folder, and the SDK throws where there is none.
function chatFolder(ctl: Controller): string {
  try {
    return ctl.getWorkingDirectory();
  } catch {
    return "";
  }
}
