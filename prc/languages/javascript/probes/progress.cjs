// One line of JSON for each event, written at once, so that a crash or a hang loses none.
const { openSync, writeSync } = require("node:fs");

const { stringify } = JSON;

exports.open = (runner) => {
  const out = openSync(`${process.env.PRC_OUT}/progress-${runner}-${process.pid}`, "a");
  const emit = (event, fields) => writeSync(out, stringify({ event, ...fields }) + "\n");
  emit("run", { number: process.env.PRC_STEP });
  return emit;
};
