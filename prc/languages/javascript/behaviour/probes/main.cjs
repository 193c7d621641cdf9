// Compares each fix of the plan in a child process, and starts another when one hangs or runs out of memory.
"use strict";
const { spawn } = require("child_process");
const fs = require("fs");
const { createInterface } = require("readline");

const SILENT_SECONDS = { calling: 10, loading: 45 };
const FLAGS = ["--experimental-vm-modules", "--no-warnings", "--max-old-space-size=768"];
const FIXES_PER_PROCESS = 60; // Node never frees an ES module
const TRIALS = [120, 1500]; // inputs for each fix, in a large batch and in a small one
const MAX_RECORDED = 400;
const VARIABLE_VALUES = ["", "0", "a"];
const plan = JSON.parse(fs.readFileSync(`${__dirname}/plan.json`, "utf8"));

/** A fix that hangs its process is tried once more, `carefully`: with a time limit on each call, and no huge numbers. */
function work(start, results, carefully = false) {
  const flags = [...FLAGS, __filename, "--work", start, carefully];
  const child = spawn(process.execPath, flags, { stdio: ["ignore", "ignore", "inherit", "pipe"] });
  let [next, watchdog] = [start];
  const expect = (state) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => child.kill("SIGKILL"), SILENT_SECONDS[state] * (carefully ? 2 : 1) * 1000);
  };
  const answer = (line) => (fs.appendFileSync(results, `${line}\n`), next++);
  expect("loading");
  createInterface({ input: child.stdio[3] }).on("line", (line) => {
    if (line.startsWith("{")) answer(line);
    expect(line === "calling" ? line : "loading");
  });
  child.on("close", () => {
    clearTimeout(watchdog);
    const stopped = next < Math.min(start + FIXES_PER_PROCESS, plan.fixes.length);
    const again = stopped && !(carefully && next === start);
    if (stopped && !again) answer(JSON.stringify({ fix: next, unknown: "running it used too much time or memory" }));
    if (next < plan.fixes.length) work(next, results, again);
    else process.exit(0);
  });
}

function send(text) {
  const line = Buffer.from(`${text}\n`);
  for (let sent = 0; sent < line.length; ) sent += fs.writeSync(3, line, sent);
}

function heartbeat() {
  let [said, at] = [];
  return (state) => {
    if (state !== said || process.uptime() > at + 0.5) [said, at] = [state, process.uptime(), send(state)];
  };
}

function recordedCalls() {
  const lines = fs
    .readdirSync(__dirname)
    .filter((name) => name.startsWith("calls-"))
    .flatMap((name) => fs.readFileSync(`${__dirname}/${name}`, "utf8").split("\n"));
  return [...new Set(lines)]
    .filter((line) => line.endsWith("]}"))
    .sort((a, b) => a.length - b.length || (a < b ? -1 : 1))
    .map((line) => {
      const [, key, outermost] = /^\{"key":"([^"]*)".*?"outermost":(\w+)/.exec(line);
      const sites = JSON.parse(line.slice(line.lastIndexOf('"sites":') + 8, -1));
      const classes = [...new Set(line.match(/(?<="(?:of|name)":")[A-Z][\w$]*/g))];
      return {
        line,
        classes,
        key,
        outermost: outermost === "true",
        sites,
        file: key.replace(/^prc:(new:)?|:\d+$/g, ""),
      };
    });
}

/** The calls that reach a fix. Each function, place and kind of value gets its turn, with its smallest calls first. */
function callsFor(fix, calls) {
  const places = new Set([...fix.watched.map(String), ...(fix.atLoad ? fix.files : [])]);
  const counts = new Map();
  const turns = [];
  for (const call of calls) {
    const own = fix.units.includes(call.key);
    if (!own && !call.outermost && !(fix.atLoad && fix.files.includes(call.file))) continue;
    const reached = call.sites.filter((site) => places.has(site.slice(0, site.lastIndexOf(" "))));
    const groups = (own && !reached.length ? [""] : reached).map((site) => `${call.key} ${site}`);
    groups.forEach((group) => counts.set(group, (counts.get(group) || 0) + 1));
    if (groups.length)
      turns.push([Math.min(...groups.map((group) => counts.get(group))) * (call.outermost ? 1 : 3), call]);
  }
  return turns
    .sort((a, b) => a[0] - b[0])
    .slice(0, MAX_RECORDED)
    .map(([, call]) => call);
}

/** Compares one fix, and does so again with values in the environment variables that its files name. */
async function answerFor(fix, calls) {
  const { Search } = require("./search.cjs");
  const answer = await new Search(plan, fix, calls).run();
  const names = answer.difference || plan.recordedOnly ? [] : fix.environment.filter((name) => !(name in process.env));
  for (const value of names.length ? VARIABLE_VALUES : []) {
    const environment = Object.fromEntries(names.map((name) => [name, value]));
    Object.assign(process.env, environment);
    const search = new Search({ ...plan, trials: TRIALS[0] / 4, environment }, fix, calls);
    const other = await search.run().finally(() => names.forEach((name) => delete process.env[name]));
    if (other.difference || other.differed) return other;
  }
  return answer;
}

async function compareFrom(start, carefully) {
  const exit = process.exit.bind(process);
  const keepAlive = setInterval(() => {}, 1000);
  require("./search.cjs"); // before the clock and the timers are replaced
  const { limits } = require("./observe.cjs");
  const calls = recordedCalls();
  plan.trials = Math.max(TRIALS[0], Math.round(TRIALS[1] / Math.sqrt(plan.fixes.length)));
  process.argv.length = 2;
  require("./effects.cjs").install();
  for (const [at, fix] of plan.fixes.slice(start, start + FIXES_PER_PROCESS).entries()) {
    Object.assign(limits, { eachCall: carefully && at === 0, alive: heartbeat() });
    const failed = (error) => ({ unknown: `prc's probe failed on it (${error && error.name})` });
    const answer = await answerFor(fix, callsFor(fix, calls)).catch(failed);
    send(JSON.stringify({ fix: start + at, ...answer }));
  }
  keepAlive.unref();
  exit(0);
}

if (process.argv[2] === "--work") {
  compareFrom(Number(process.argv[3]), process.argv[4] === "true");
} else {
  setTimeout(() => process.exit(0), Math.min(Number(process.argv[3]), 86400) * 1000);
  work(0, process.argv[2]);
}
