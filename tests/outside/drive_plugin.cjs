// Stands in for LM Studio: gives the compiled plugin each message from stdin as a real ChatMessage.
const { readFileSync } = require("node:fs");
const { Chat, ChatMessage } = require("@lmstudio/sdk");

async function drive() {
  let preprocess;
  await require(process.argv[2]).main({ withPromptPreprocessor: (given) => (preprocess = given) });
  const results = [];
  for (const { role, text, isFirst } of JSON.parse(readFileSync(0, "utf8"))) {
    const statuses = [];
    const ctl = {
      abortSignal: new AbortController().signal,
      createStatus: (state) => statuses.push(state),
      pullHistory: async () => Chat.from(isFirst ? [] : [{ role: "user", content: "Earlier" }]),
    };
    const file = { type: "file", name: "a.png", identifier: "a", sizeBytes: 1, fileType: "image" };
    const message = ChatMessage.from({ role, content: [{ type: "text", text }, file] }).asImmutableCopy();
    const result = await preprocess(ctl, message);
    results.push({ text: result.getText(), keptFile: result.hasFiles(), statuses });
  }
  console.log(JSON.stringify(results));
}

drive();
