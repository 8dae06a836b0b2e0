// What LM Studio's installer wraps around a plugin: a client, and a context whose methods register with the host.
import { LMStudioClient } from "@lmstudio/sdk";
import { main } from "../src/index";

const env = process.env;
const client = new LMStudioClient({
  baseUrl: env.LMS_PLUGIN_BASE_URL,
  clientIdentifier: env.LMS_PLUGIN_CLIENT_IDENTIFIER,
  clientPasskey: env.LMS_PLUGIN_CLIENT_PASSKEY,
});
const host = (client.plugins as any).getSelfRegistrationHost();
const context: any = {};
for (const part of ["PredictionLoopHandler", "PromptPreprocessor", "ConfigSchematics"]) {
  if (part === env.LACKS) continue;
  context[`with${part}`] = (given: unknown) => (host[`set${part}`](given), context);
}
main(context).then(() => host.initCompleted());
