// Runs an example against one module, statement by statement, and prints how each check ended.
// This text is sent to the project's own Node, so it uses only built-in modules.

async function main(file, statements, mark, entryName, aliases) {
  const fs = await import("node:fs");
  const path = await import("node:path");
  const url = await import("node:url");
  const vm = await import("node:vm");
  const { createRequire } = await import("node:module");
  const { inspect } = await import("node:util");
  const { Session } = await import("node:inspector");
  const assert = (await import("node:assert")).default;
  const root = fs.realpathSync(".") + path.sep;
  const ownRequire = createRequire(root);

  const projectName = (place) => {
    const real = place.startsWith("file:") ? url.fileURLToPath(place) : place;
    const isOurs = real.startsWith(root) && !real.includes("node_modules") && fs.existsSync(real);
    return isOurs ? real.slice(root.length).split(path.sep).join("/") : "";
  };

  const session = new Session();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });

  // The lines that have run since the last call. Inner ranges come later, and overrule the outer ones.
  const linesRun = () => {
    const lines = [];
    session.post("Profiler.takePreciseCoverage", (error, coverage) => {
      for (const script of coverage.result.filter((each) => projectName(each.url))) {
        const name = projectName(script.url);
        const ranges = script.functions.flatMap((each) => each.ranges);
        let offset = 0;
        fs.readFileSync(name, "utf8").split("\n").forEach((line, index) => {
          const start = offset + line.search(/\S|$/);
          const range = ranges.findLast((each) => each.startOffset <= start && start < each.endOffset);
          if (range?.count) lines.push([name, index + 1]);
          offset += line.length + 1;
        });
      }
    });
    return lines;
  };

  const load = (name) => import(url.pathToFileURL(path.resolve(name)));
  const modules = [await load(file)];
  try {
    modules.push(await load(ownRequire.resolve(root)));
  } catch {
    // Not every project has an entry point.
  }
  const library = modules.at(-1).default ?? modules.at(-1);
  for (const each of modules) {
    Object.assign(globalThis, each.default, each, each.default?.name && { [each.default.name]: each.default });
  }
  for (const name of aliases) globalThis[name] ??= modules[0].default ?? modules[0];
  if (entryName && !(entryName in globalThis)) globalThis[entryName] = library;
  globalThis.assert = assert;
  globalThis.require = (name) => {
    try {
      return ownRequire(name);
    } catch {
      return library; // A model guesses where things are.
    }
  };

  const checks = [];
  for (const code of statements) {
    const result = { code, ending: "passed", message: "", frames: [] };
    linesRun();
    try {
      await vm.runInThisContext(/^await /.test(code) ? code.slice("await ".length) : code, { filename: "<example>" });
    } catch (error) {
      const places = [...String(error?.stack).matchAll(/at (?:.* \()?(.+):(\d+):\d+\)?$/gm)];
      result.frames = places.map(([, place, line]) => [projectName(place), Number(line)]).filter(([name]) => name);
      const isMismatch = error instanceof assert.AssertionError;
      result.ending = result.frames.length ? "crashed" : isMismatch ? "mismatch" : "invalid";
      const hasValue = isMismatch && error.operator !== "throws";
      result.message = (hasValue ? `it gave ${inspect(error.actual, { breakLength: 200 })}` : String(error)).slice(0, 400);
    }
    if (result.ending !== "passed" || code.includes("assert")) checks.push({ ...result, lines: linesRun() });
  }
  process.stdout.write(`\n${mark}${JSON.stringify(checks)}\n`, () => process.exit(0));
}
