// Runs a test command, and prints how often each line of the project's functions ran, in the form of a Go profile.
// Node is given this text on stdin. Its arguments are the command.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const counts = new Map();

function add(file, line, count) {
  const name = path.relative(process.cwd(), file).split(path.sep).join("/");
  const place = `${name}:${line}.0,${line}.0`;
  if (count) counts.set(place, (counts.get(place) ?? 0) + count);
}

// V8 counts ranges of characters, the outer ones first. Its first function is the module itself, which every test runs.
function readV8({ url, functions }) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : "";
  if (!file.startsWith(process.cwd() + path.sep) || file.includes("node_modules") || !fs.existsSync(file)) return;
  const text = fs.readFileSync(file, "utf8");
  const isWhole = ({ ranges }) => ranges[0].startOffset === 0 && ranges[0].endOffset >= text.length;
  const ranges = functions.filter((each) => each.functionName || !isWhole(each)).flatMap((each) => each.ranges);
  const runs = new Int32Array(text.length).fill(-1);
  ranges.sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset);
  for (const { startOffset, endOffset, count } of ranges) runs.fill(count, startOffset, endOffset);
  let start = 0;
  text.split("\n").forEach((line, index) => {
    const first = line.search(/[^\s{}]/);
    // A function that begins in the middle of a line, as an arrow does, is counted at the line's end.
    const last = line.replace(/[;,\s]+$/, "").length - 1;
    if (first >= 0) add(file, index + 1, Math.max(0, runs[start + first] < 0 ? runs[start + last] : runs[start + first]));
    start += line.length + 1;
  });
}

// Jest rewrites the code that it runs, so V8's positions would be wrong. Its own report counts statements.
function readJest({ path: file, statementMap, s: runs, fnMap }) {
  const isBefore = (a, b) => a.line < b.line || (a.line === b.line && a.column <= (b.column ?? Infinity));
  const bodies = Object.values(fnMap).map(({ loc }) => loc);
  for (const [id, { start }] of Object.entries(statementMap)) {
    if (bodies.some((body) => isBefore(body.start, start) && isBefore(start, body.end))) add(file, start.line, runs[id]);
  }
}

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "line-counts-"));
try {
  const [program, ...words] = process.argv.slice(2);
  const isJest = program === "jest";
  const flags = isJest ? ["--coverage", "--coverageProvider=babel", "--coverageReporters=json", `--coverageDirectory=${folder}`] : [];
  const env = isJest ? process.env : { ...process.env, NODE_V8_COVERAGE: folder };
  spawnSync(program, [...flags, ...words], { env, stdio: "ignore" });
  for (const name of fs.readdirSync(folder)) {
    const report = JSON.parse(fs.readFileSync(path.join(folder, name), "utf8"));
    if (isJest) Object.values(report).forEach(readJest);
    else report.result.forEach(readV8);
  }
} finally {
  fs.rmSync(folder, { recursive: true, force: true });
}
for (const [place, count] of counts) console.log(`${place} 1 ${count}`);
