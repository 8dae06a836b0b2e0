// Lends the chat's model to the program for one turn, on a loopback port that only the holder of a token can use.
import { Chat, type LLM } from "@lmstudio/sdk";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { causeOf } from "./program";

export interface Loan {
  url: string;
  token: string;
  end: () => void;
}

export async function lend(model: LLM): Promise<Loan> {
  const token = randomBytes(32).toString("hex");
  const entry = { ...(await model.getModelInfo()), id: model.modelKey, owned_by: "lmstudio-plugin" };
  const server = createServer((request, response) => {
    if (request.headers.authorization !== `Bearer ${token}`) response.writeHead(401).end();
    else if (request.method === "GET") response.end(JSON.stringify({ data: [entry] }));
    else void respond(model, request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const end = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, token, end };
}

async function respond(model: LLM, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const send = (event: object) => response.write(`${JSON.stringify(event)}\n`);
  const hungUp = new AbortController();
  response.on("close", () => hungUp.abort());
  try {
    const { history, options } = (await json(request)) as { history: { messages: [] }; options: object };
    const { stats } = await model.respond(Chat.from(history), {
      ...options,
      signal: hungUp.signal,
      onPredictionFragment: (fragment) => send({ fragment }),
      onToolCallRequestEnd: (_, { toolCallRequest }) => send({ call: toolCallRequest }),
      onToolCallRequestFailure: (_, error) => send({ unread: error.rawContent ?? "" }),
    });
    send({ stats });
  } catch (error) {
    send({ error: causeOf(error) });
  }
  response.end();
}
