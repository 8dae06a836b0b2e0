// Hands each message of the user's to `agentic-workspace slash`, which holds all the logic.
import type { ChatMessage, PluginContext, PromptPreprocessorController } from "@lmstudio/sdk";
import { execFile } from "node:child_process";
// Written by `agentic-workspace attach lmstudio`.
import launch from "./launch.json";

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 256_000_000;

interface Rewritten {
  text: string;
  status: string;
  ok: boolean;
}

export async function main(context: PluginContext): Promise<void> {
  context.withPromptPreprocessor(preprocess);
}

async function preprocess(ctl: PromptPreprocessorController, message: ChatMessage): Promise<ChatMessage> {
  if (!message.isUserMessage()) return message;
  try {
    const isFirst = !(await ctl.pullHistory()).getMessagesArray().some((earlier) => earlier.isUserMessage());
    const { text, status, ok } = await rewrite(message.getText(), isFirst, ctl.abortSignal);
    if (status) ctl.createStatus({ status: ok ? "done" : "error", text: status });
    // A copy keeps the attached files.
    const rewritten = message.asMutableCopy();
    rewritten.replaceText(text);
    return rewritten;
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    const text = `agentic-workspace did not answer, so your message went as typed: ${cause}`;
    ctl.createStatus({ status: "error", text: `${text}\nRun again: agentic-workspace attach lmstudio FOLDER` });
    return message;
  }
}

// The message goes on stdin, so it never meets a shell or an argument parser.
function rewrite(message: string, isFirst: boolean, signal: AbortSignal): Promise<Rewritten> {
  const [program, ...args] = isFirst ? [...launch.argv, "--first"] : launch.argv;
  const env = { ...process.env, ...launch.env };
  const options = { env, signal, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true };
  return new Promise<string>((resolve, reject) => {
    const child = execFile(program, args, options, (error, stdout) => (error ? reject(error) : resolve(stdout)));
    // A program that ends without reading is reported through the callback.
    child.stdin?.on("error", () => {}).end(message);
  }).then((stdout) => JSON.parse(stdout) as Rewritten);
}
