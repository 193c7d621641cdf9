// One line of JSON for each event, written at once, so that a crash or a hang loses none.
// This and mocha's reporter go through the project's loader, and one such as `esm` knows no `node:`, `?.` or `??`.
const { openSync, readFileSync, writeSync } = require("fs");
const { Worker } = require("worker_threads");

const { stringify } = JSON;
const { PRC_OUT, PRC_STEP, PRC_LIMITS } = process.env;

// On a thread of its own, since a test that loops gives no timer a turn. It starts to count at the first event.
const WATCHDOG = `
const { count, mark } = require("worker_threads").workerData;
Atomics.wait(count, 0, 0);
while (Atomics.wait(count, 0, Atomics.load(count, 0), Atomics.load(count, 1)) !== "timed-out");
require("fs").writeFileSync(mark, "");
process.kill(process.pid, "SIGKILL");`;

exports.open = (name) => {
  const out = openSync(`${PRC_OUT}/${name}-${process.pid}`, "a");
  const write = (event, fields) => writeSync(out, stringify({ event, ...fields }) + "\n");
  const count = new Int32Array(new SharedArrayBuffer(8)); // the events so far, and the milliseconds until the next
  const limits = PRC_LIMITS ? JSON.parse(readFileSync(PRC_LIMITS)) : {};
  const ofTests = new Map(limits.tests);
  if (PRC_LIMITS) {
    const workerData = { count, mark: `${PRC_OUT}/silent-too-long` };
    new Worker(WATCHDOG, { eval: true, workerData, execArgv: [], env: {} }).unref();
  }
  write("run", { number: PRC_STEP });
  // `titles` names a test that is sure to be the only thing that runs until the next event.
  return (event, fields, titles) => {
    write(event, fields);
    Atomics.store(count, 1, 1000 * ((titles && ofTests.get(titles.join(" > "))) || limits.silence));
    Atomics.add(count, 0, 1);
    Atomics.notify(count, 0);
  };
};
