// Finds the `agentic-workspace` program. Both plugins have this file.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
// `agentic-workspace attach lmstudio` fills in `argv` and `env`. A copy from the Hub has `install` instead.
import written from "./launch.json";

const NAME = process.platform === "win32" ? "agentic-workspace.exe" : "agentic-workspace";

export interface Launch {
  program: string;
  args: string[];
  env: NodeJS.ProcessEnv;
}

export function launch(command: string): Launch {
  const { argv, env, install } = written as { argv: string[]; env: Record<string, string>; install?: string };
  if (argv.length > 0 && existsSync(argv[0])) {
    return { program: argv[0], args: argv.slice(1), env: { ...process.env, ...env } };
  }
  const program = folders()
    .map((folder) => join(folder, NAME))
    .find((path) => existsSync(path) && statSync(path).isFile());
  const cure = install ? `To install it, run: ${install}` : "Install it again.";
  if (!program) throw new Error(`The agentic-workspace program was not found. ${cure}`);
  return { program, args: [command], env: { ...process.env, ...env } };
}

// An app that was not started from a shell lacks the PATH on which uv, pipx and Homebrew put programs.
function folders(): string[] {
  const usual = [join(homedir(), ".local", "bin"), "/opt/homebrew/bin", "/usr/local/bin"];
  return [...(process.env.PATH ?? "").split(delimiter), ...usual].filter((folder) => isAbsolute(folder));
}

export function causeOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
