// One line of JSON for each event, written at once, so that a crash or a hang loses none.
const { openSync, writeSync } = require("node:fs");
const { Worker } = require("node:worker_threads");

const { stringify } = JSON;
const { PRC_OUT, PRC_STEP, PRC_SILENCE_SECONDS } = process.env;

// On a thread of its own, since a test that loops gives no timer a turn. It starts to count at the first event.
const WATCHDOG = `
const { count, milliseconds, mark } = require("node:worker_threads").workerData;
Atomics.wait(count, 0, 0);
while (Atomics.wait(count, 0, Atomics.load(count, 0), milliseconds) !== "timed-out");
require("node:fs").writeFileSync(mark, "");
process.kill(process.pid, "SIGKILL");`;

exports.open = (name) => {
  const out = openSync(`${PRC_OUT}/${name}-${process.pid}`, "a");
  const write = (event, fields) => writeSync(out, stringify({ event, ...fields }) + "\n");
  const count = new Int32Array(new SharedArrayBuffer(4));
  if (PRC_SILENCE_SECONDS) {
    const workerData = { count, milliseconds: 1000 * PRC_SILENCE_SECONDS, mark: `${PRC_OUT}/silent-too-long` };
    new Worker(WATCHDOG, { eval: true, workerData, execArgv: [], env: {} }).unref();
  }
  write("run", { number: PRC_STEP });
  return (event, fields) => {
    write(event, fields);
    Atomics.add(count, 0, 1);
    Atomics.notify(count, 0);
  };
};
