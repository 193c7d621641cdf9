// Compares each fix of the plan in a child process, and starts another when one hangs or runs out of memory.
"use strict";
const { spawn } = require("child_process");
const fs = require("fs");

const SILENT_SECONDS = 60;
const FLAGS = ["--experimental-vm-modules", "--no-warnings", "--max-old-space-size=768"];
const FIXES_PER_PROCESS = 60; // Node never frees an ES module
const TRIALS = [120, 1500]; // inputs for each fix, in a large batch and in a small one
const MAX_RECORDED = 150;
const plan = JSON.parse(fs.readFileSync(`${__dirname}/plan.json`, "utf8"));

function work(start, results) {
  const flags = [...FLAGS, __filename, "--work", start];
  const child = spawn(process.execPath, flags, { stdio: ["ignore", "ignore", "inherit", "pipe"] });
  const watchdog = setTimeout(() => child.kill("SIGKILL"), SILENT_SECONDS * 1000);
  let next = start;
  require("readline").createInterface({ input: child.stdio[3] }).on("line", (line) => {
    watchdog.refresh();
    fs.appendFileSync(results, `${line}\n`);
    next++;
  });
  child.on("close", () => {
    clearTimeout(watchdog);
    if (next < Math.min(start + FIXES_PER_PROCESS, plan.fixes.length)) {
      const answer = { fix: next++, unknown: "running it used too much time or memory" };
      fs.appendFileSync(results, `${JSON.stringify(answer)}\n`);
    }
    if (next < plan.fixes.length) work(next, results);
    else process.exit(0);
  });
  return child;
}

function recordedCalls() {
  const lines = fs.readdirSync(__dirname).filter((name) => name.startsWith("calls-")).flatMap((name) => fs.readFileSync(`${__dirname}/${name}`, "utf8").split("\n"));
  return [...new Set(lines)].filter((line) => line.endsWith("]}")).sort((a, b) => a.length - b.length || (a < b ? -1 : 1)).map((line) => {
    const [, key, outermost] = /^\{"key":"([^"]*)".*?"outermost":(\w+)/.exec(line);
    const sites = JSON.parse(line.slice(line.lastIndexOf('"sites":') + 8, -1));
    return { line, key, outermost: outermost === "true", sites, file: key.replace(/^prc:(new:)?|:\d+$/g, "") };
  });
}

/** An even sample of the calls that reach a fix: half from the tests themselves, half from within its files. */
function callsFor(fix, calls) {
  const places = new Set([...fix.watched.map(String), ...(fix.atLoad ? fix.files : [])]);
  const reaching = calls.filter((call) => fix.units.includes(call.key) || call.sites.some((site) => places.has(site)));
  const sample = (list) => list.filter((_, at) => at % Math.ceil((2 * list.length) / MAX_RECORDED) === 0);
  const inner = reaching.filter((call) => !call.outermost && (fix.units.includes(call.key) || (fix.atLoad && fix.files.includes(call.file))));
  return [...sample(reaching.filter((call) => call.outermost)), ...sample(inner)].map(({ line, file }) => {
    const classes = new Set(line.match(/(?<="(?:of|name)":")[A-Z][\w$]*/g));
    return { ...JSON.parse(line), file, classes: [...classes] };
  });
}

async function compareFrom(start) {
  const exit = process.exit.bind(process);
  const keepAlive = setInterval(() => {}, 1000);
  const { Search } = require("./search.cjs");
  const calls = recordedCalls();
  plan.trials = Math.max(TRIALS[0], Math.round(TRIALS[1] / Math.sqrt(plan.fixes.length)));
  process.argv.length = 2;
  require("./effects.cjs").install();
  for (const [at, fix] of plan.fixes.slice(start, start + FIXES_PER_PROCESS).entries()) {
    const failed = (error) => ({ unknown: `prc's probe failed on it (${error && error.name})`, stack: error.stack });
    const answer = await new Search(plan, fix, callsFor(fix, calls)).run().catch(failed);
    const line = Buffer.from(`${JSON.stringify({ fix: start + at, ...answer })}\n`);
    for (let sent = 0; sent < line.length; ) sent += fs.writeSync(3, line, sent);
  }
  keepAlive.unref();
  exit(0);
}

if (process.argv[2] === "--work") {
  compareFrom(Number(process.argv[3]));
} else {
  setTimeout(() => process.exit(0), Math.min(Number(process.argv[3]), 86400) * 1000);
  work(0, process.argv[2]);
}
