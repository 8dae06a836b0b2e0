// Hands each message of the user's to `agentic-workspace slash`, which holds all the logic.
import type { Chat, ChatMessage, PluginContext, PromptPreprocessorController } from "@lmstudio/sdk";
import { execFile } from "node:child_process";
import { causeOf, launch } from "./program";

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 256_000_000;

interface Rewritten {
  text: string;
  status: string;
  ok: boolean;
  warning?: string;
}

export async function main(context: PluginContext): Promise<void> {
  context.withPromptPreprocessor(preprocess);
}

async function preprocess(ctl: PromptPreprocessorController, message: ChatMessage): Promise<ChatMessage> {
  if (!message.isUserMessage()) return message;
  try {
    const history = await ctl.pullHistory();
    const isFirst = !history.getMessagesArray().some((earlier) => earlier.isUserMessage());
    const flags = [...(isFirst ? ["--first"] : []), ...(await sizes(ctl, history))];
    const { text, status, ok, warning } = await rewrite(message.getText(), flags, ctl.abortSignal);
    if (status) ctl.createStatus({ status: ok ? "done" : "error", text: status });
    if (warning) ctl.createStatus({ status: "error", text: warning });
    // A copy keeps the attached files.
    const rewritten = message.asMutableCopy();
    rewritten.replaceText(text);
    return rewritten;
  } catch (error) {
    const text = `agentic-workspace did not answer, so your message went as typed. ${causeOf(error)}`;
    ctl.createStatus({ status: "error", text: `${text}\nThen run: agentic-workspace attach lmstudio FOLDER` });
    return message;
  }
}

// They only serve a warning, so a model that cannot give them must not cost the user their /accept.
async function sizes(ctl: PromptPreprocessorController, history: Chat): Promise<string[]> {
  try {
    const model = await ctl.tokenSource();
    if (!("countTokens" in model)) return [];
    const used = await model.countTokens(await model.applyPromptTemplate(history));
    return [`--context=${await model.getContextLength()}`, `--used=${used}`];
  } catch {
    return [];
  }
}

// The message goes on stdin, so it never meets a shell or an argument parser.
function rewrite(message: string, flags: string[], signal: AbortSignal): Promise<Rewritten> {
  const { program, args, env } = launch("slash");
  const options = { env, signal, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true };
  return new Promise<string>((resolve, reject) => {
    const child = execFile(program, [...args, ...flags], options, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    );
    // A program that ends without reading is reported through the callback.
    child.stdin?.on("error", () => {}).end(message);
  }).then((stdout) => JSON.parse(stdout) as Rewritten);
}
