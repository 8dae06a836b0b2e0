// A language server over the project's own tsserver, which has a protocol of its own up to TypeScript 6.
// It answers only what `server.py` asks. Node is given this text with -e, and the path of tsserver.js after it.
const { fork } = require("node:child_process");
const { fileURLToPath, pathToFileURL } = require("node:url");

const FLAGS = ["--useNodeIpc", "--disableAutomaticTypingAcquisition", "--useSingleInferredProject"];
const WITHOUT_TSCONFIG = { allowJs: true, jsx: "preserve", target: "esnext", module: "esnext", moduleResolution: "node" };
const CHANGED = 2;
const REQUEST_FAILED = -32803;

const tsserver = fork(process.argv[1], FLAGS, { execArgv: [], stdio: ["ignore", "ignore", "inherit", "ipc"] });
const waiting = new Map();
const opened = new Set();
let sequence = 0;

function tell(command, args) {
  tsserver.send({ seq: ++sequence, type: "request", command, arguments: args });
  return sequence;
}

function ask(command, args) {
  return new Promise((resolve, reject) => waiting.set(tell(command, args), { resolve, reject }));
}

tsserver.on("exit", () => process.exit(1));
tsserver.on("message", ({ request_seq, success, body, message }) => {
  const caller = waiting.get(request_seq);
  waiting.delete(request_seq);
  if (success) caller?.resolve(body);
  else caller?.reject(new Error(message));
});

// tsserver counts lines and columns from 1, and the protocol from 0.
const fileOf = ({ textDocument }) => fileURLToPath(textDocument.uri);
const placeOf = (params) => ({ file: fileOf(params), line: params.position.line + 1, offset: params.position.character + 1 });
const position = ({ line, offset }) => ({ line: line - 1, character: offset - 1 });
const range = ({ start, end }) => ({ start: position(start), end: position(end) });
const locations = (spans) => (spans ?? []).map((span) => ({ uri: pathToFileURL(span.file).href, range: range(span) }));

function open(params, fileContent) {
  opened.add(fileOf(params));
  tell("open", { file: fileOf(params), fileContent });
}

const handlers = {
  initialize() {
    tell("configure", { preferences: { providePrefixAndSuffixTextForRename: true } });
    tell("compilerOptionsForInferredProjects", { options: WITHOUT_TSCONFIG });
    const questions = ["definition", "implementation", "references", "diagnostic"];
    return { capabilities: Object.fromEntries(questions.map((name) => [`${name}Provider`, true])) };
  },
  "textDocument/didOpen": (params) => open(params, params.textDocument.text),
  "textDocument/didChange": (params) => open(params, params.contentChanges[0].text),
  "textDocument/didClose"(params) {
    opened.delete(fileOf(params));
    tell("close", { file: fileOf(params) });
  },
  "workspace/didChangeWatchedFiles"({ changes }) {
    if (changes.some(({ type, uri }) => type !== CHANGED || uri.endsWith(".json"))) return tell("reloadProjects");
    // Its own watcher may be late. Opening and closing a file makes it read the file again.
    const files = changes.map(({ uri }) => fileURLToPath(uri)).filter((file) => !opened.has(file));
    for (const file of files) {
      tell("open", { file, fileContent: "" });
      tell("close", { file });
    }
  },
  "textDocument/definition": async (params) => locations(await ask("definition", placeOf(params))),
  "textDocument/implementation": async (params) => locations(await ask("implementation", placeOf(params))),
  "textDocument/references": async (params) => locations((await ask("references", placeOf(params)))?.refs),
  async "textDocument/rename"(params) {
    const { info, locs } = await ask("rename", placeOf(params));
    if (!info.canRename) throw new Error(info.localizedErrorMessage);
    const edit = (span) => ({ range: range(span), newText: (span.prefixText ?? "") + params.newName + (span.suffixText ?? "") });
    return { changes: Object.fromEntries(locs.map((each) => [pathToFileURL(each.file).href, each.locs.map(edit)])) };
  },
  async "textDocument/diagnostic"(params) {
    const questions = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"];
    const found = (await Promise.all(questions.map((question) => ask(question, { file: fileOf(params) })))).flat();
    const errors = found.filter(({ category }) => category === "error");
    return { items: errors.map((error) => ({ range: range(error), message: error.text })) };
  },
};

async function answer({ id, method, params }) {
  let reply;
  try {
    reply = { result: (await handlers[method]?.(params)) ?? null };
  } catch (error) {
    reply = { error: { code: REQUEST_FAILED, message: error.message } };
  }
  if (id === undefined) return;
  const text = JSON.stringify({ jsonrpc: "2.0", id, ...reply });
  process.stdout.write(`Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
}

let unread = Buffer.alloc(0);
process.stdin.on("end", () => process.exit(0));
process.stdin.on("data", (chunk) => {
  unread = Buffer.concat([unread, chunk]);
  for (;;) {
    const headerEnd = unread.indexOf("\r\n\r\n");
    if (headerEnd < 0) return;
    const start = headerEnd + 4;
    const end = start + Number(/Content-Length: (\d+)/i.exec(unread.toString("ascii", 0, start))[1]);
    if (unread.length < end) return;
    answer(JSON.parse(unread.toString("utf8", start, end)));
    unread = unread.subarray(end);
  }
});
