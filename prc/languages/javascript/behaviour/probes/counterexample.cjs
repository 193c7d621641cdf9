// Confirms a difference on the plain code, shrinks it, says it in one line, and writes it as a test.
"use strict";
const { createHash } = require("crypto");
const fs = require("fs");
const { ZONE } = require("./effects.cjs");
const { smaller } = require("./inputs.cjs");
const { replay, call, load, brief, isError, isEngineError, exportsOf, describe } = require("./observe.cjs");
const { show, isPlain, nameOf } = require("./values.cjs");
const { World, attempt } = require("./world.cjs");

const SHRINKS = 400;
const RUNTIME = ["effects", "world", "values", "observe"];
const cut = (text, size = 110) => (text.length > size ? `${text.slice(0, size - 1)}…` : text);

/** "differs", "same", or "unsteady" if a version differs from itself. */
async function confirm(setting, fix) {
  const [before, after] = [await replay(setting), await replay(setting, [fix.splices])];
  if (before.text === after.text) return "same";
  const again = [await replay(setting), await replay(setting, [fix.splices])];
  return again[0].text === before.text && again[1].text === after.text ? "differs" : "unsteady";
}

async function shrink(setting, fix, input, accepts, parameters) {
  const worlds = [new World([], setting.variables), new World([fix.splices], setting.variables)];
  for (const world of worlds) await load(world, setting.files);
  function* simpler({ twice, detached, self, args }) {
    if (twice || detached) yield { ...input, twice: false, detached: false };
    if (args.length > parameters.length) yield { ...input, args: args.slice(0, -1) };
    for (const less of smaller(
      { args },
      parameters.some(([, written]) => written),
    ))
      yield { ...input, args: less.args };
    for (const less of smaller(self)) yield { ...input, self: less };
  }
  const first = await call(worlds[0], input);
  if (!first || (await call(worlds[1], input))?.endless) return input;
  for (let tries = 0, options = simpler(input), next; tries < SHRINKS && !(next = options.next()).done; tries++) {
    const [before, after] = [await call(worlds[0], next.value), await call(worlds[1], next.value)];
    if (!before || !after || before.endless || after.endless || before.crashed !== first.crashed) continue;
    if (before.text !== after.text && accepts(before, after)) options = simpler((input = next.value));
  }
  return input;
}

async function counterexample(base, fix, { inputs, accepts, parameters }) {
  let setting = { ...base, inputs };
  if (inputs.length === 1 && !inputs[0].resultOnly) {
    const shrunk = { ...base, inputs: [await shrink(base, fix, inputs[0], accepts, parameters)] };
    if ((await confirm(shrunk, fix)) === "differs") setting = shrunk;
  }
  const [before, after] = [await replay(setting), await replay(setting, [fix.splices])];
  const input = setting.inputs[inputs.length - 1];
  const given = Object.entries(base.environment || {}).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const summary =
    (given.length ? `with ${cut(given.join(" "))}, ` : "") +
    (input ? callSummary(setting.inputs, before, after) : loadSummary(setting, before, after));
  const body =
    (inputs.length === 1 && plainTest(summary, input, before, after)) || replayingTest(summary, setting, before);
  const test = `${HEAD}Object.assign(process.env, ${JSON.stringify({ TZ: ZONE, ...base.environment })});\n${body}`;
  return { summary, test, name: input ? nameOf(input.at) : "import" };
}

function callText({ at, isNew, self, args }) {
  const method =
    at.keys.includes("prototype") && self?.make ? `${show(self)}.${at.keys[at.keys.length - 1]}` : nameOf(at);
  return `${isNew ? "new " : ""}${cut(method)}${at.accessor === "get" ? "" : `(${cut(args.map(show).join(", "))})`}`;
}

function ending({ last, promised, endless }, past, withMessage) {
  if (endless) return "does not finish";
  const { error, value, threw } = last;
  const thrown = !isError(error)
    ? brief(error)
    : withMessage && !isEngineError(error)
      ? `${error.name}(${brief(error.message)})`
      : error.name;
  const verbs = promised
    ? ["rejected with", "rejects with", "resolved to", "resolves to"]
    : ["threw", "throws", "returned", "returns"];
  return `${verbs[(threw ? 0 : 2) + (past ? 0 : 1)]} ${threw ? thrown : brief(value)}`;
}

/** Two texts, cut to where they begin to differ. */
function contrast(first, second) {
  const same = [...first].findIndex((character, at) => character !== [...second.slice(0, 5000)][at]);
  const from = same > 90 ? same - 30 : 0;
  return [first, second].map((text) => cut(from ? `${text.split(" ")[0]} …${text.slice(from)}` : text));
}

function callSummary(inputs, before, after) {
  const subject = inputs.map(callText).join(", then ");
  const said = (past, message) => (outcome) => ending(outcome, past, message);
  for (const message of [false, true]) {
    if (said(true, message)(before) === said(true, message)(after)) continue;
    const [old, now] = contrast(said(true, message)(before).slice(0, 2000), said(true, message)(after));
    const present = said(false, message)(after).split(" ")[0];
    return `${subject} ${old}, and now ${now.replace(/^\S+/, present)}`;
  }
  const [old, now] = [before.parts(), after.parts()];
  if (old.given !== now.given) {
    const at = before.given.findIndex((value, place) => describe(value) !== describe(after.given[place]));
    const [left, leaves] = contrast(` ${brief(before.given[at]).slice(0, 2000)}`, ` ${brief(after.given[at])}`);
    return `${subject} left ${at ? `argument ${at}` : "its object"} as${left}, and now leaves${leaves}`;
  }
  if (String(old.log) !== String(now.log)) return `${subject}: ${logSummary(before.log, after.log)}`;
  return `${subject} returns a value that prints the same, but has other properties or shares other objects`;
}

function logSummary(before, after) {
  const at = [...Array(Math.max(before.length, after.length)).keys()].find(
    (n) => describe(before[n]) !== describe(after[n]),
  );
  const plain = (value) =>
    value && typeof value === "object" && ("value" in value || value.threw)
      ? value.threw
        ? value.error?.name
        : value.value
      : value;
  const said = (entry) =>
    entry
      ? cut(
          [
            entry[0],
            ...entry.slice(1, entry[0].startsWith("call of") ? 1 : 9).map((value) => brief(plain(value))),
          ].join(" "),
        )
      : "nothing";
  if (said(before[at]) === said(after[at])) return `the ${said(before[at])} has other arguments, or another \`this\``;
  return `where there was "${said(before[at])}" there is now "${said(after[at])}"`;
}

function loadSummary({ files, shown }, before, after) {
  const failure = after.failed.find((line) => !before.failed.includes(line));
  if (failure) return `loading ${failure.replace(" throws", " worked, and now throws")}`;
  const file = shown.find((each) => exportsOf(before.world, each) !== exportsOf(after.world, each));
  if (!file) return `loading ${files[0]}: ${logSummary(before.log, after.log)}`;
  const [old, now] = [before, after].map(({ world }) => Object(attempt(() => world.modules.get(file).exports)));
  const shape = (value) => describe(value, 5000, true);
  const name = [...Object.keys(old), ...Object.keys(now)].find(
    (key) => key in old !== key in now || shape(old[key]) !== shape(now[key]),
  );
  const pair = name === undefined ? [old, now] : [old[name], now[name]];
  const field =
    pair.every((value) => typeof value === "function") &&
    ["length", "name"].find((key) => pair[0][key] !== pair[1][key]);
  if (field) return `${name ?? file}.${field} was ${brief(pair[0][field])}, and is now ${brief(pair[1][field])}`;
  const told = brief(pair[0]) === brief(pair[1]) ? shape : brief;
  const [was, is] = contrast(...pair.map((value) => ` ${told(value).slice(0, 5000)}`));
  return `${file} exported ${name ?? "its value"} as${was}, and now as${is}`;
}

const HEAD = `// Run from the project's root with: node --test
"use strict";
const assert = require("node:assert");
const test = require("node:test");
`;

/** A test that a person would write, where the input is plain data and the result tells the versions apart. */
function plainTest(summary, { at, isNew, args, twice, detached }, before, after) {
  const simple = args.every(isPlain) && !twice && !detached && !at.accessor && !at.keys.includes("prototype");
  const { error, value, threw } = before.last;
  if (!simple || after.endless || !/\.[cm]?js$/.test(at.file) || (threw && !isError(error))) return null;
  if (ending(before, true, true) === ending(after, true, true) || /\n/.test(brief(threw ? "" : value))) return null;
  const isModule = /^\s*export\b/m.test(fs.readFileSync(at.file, "utf8"));
  const file = `require("node:path").resolve(${JSON.stringify(at.file)})`;
  const keys = at.keys.map((key) => (/^[a-z_$][\w$]*$/i.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`));
  const made = `${isNew ? "new " : ""}subject${keys.join("")}(${args.map(show).join(", ")})`;
  const expected =
    threw && JSON.stringify({ name: error.name, ...(isEngineError(error) ? {} : { message: error.message }) });
  const shown = (text) => `assert.strictEqual(show(${text}), ${JSON.stringify(brief(value))});`;
  const promised = threw
    ? `await assert.rejects(${made}, ${expected});`
    : shown(`await ${made}.then((value) => value)`);
  const showing = `const show = (value) => require("node:util").inspect(value, { depth: 6, breakLength: Infinity, compact: true });\n`;
  return `${threw ? "" : showing}
test(${JSON.stringify(summary)}, async () => {
  const subject = ${isModule ? `await import(${file})` : `require(${file})`};
  ${before.promised ? promised : threw ? `assert.throws(() => ${made}, ${expected});` : shown(made)}
});
`;
}

/** Any other test carries the code that observed the difference, and runs it in a process of its own. */
function replayingTest(summary, setting, before) {
  const sources = Object.fromEntries(
    RUNTIME.map((name) => [`./${name}.cjs`, fs.readFileSync(`${__dirname}/${name}.cjs`, "utf8")]),
  );
  const program = `
    const { sources, setting } = JSON.parse(require("fs").readFileSync(0, "utf8"));
    const loaded = {};
    const need = (name) => {
      if (!sources[name]) return require(name);
      if (!loaded[name]) new Function("module", "require", sources[name])((loaded[name] = {}), need);
      return loaded[name].exports;
    };
    const exit = process.exit;
    need("./effects.cjs").install();
    const { replay } = need("./observe.cjs");
    replay(setting).then(() => replay(setting)).then(({ text }) => {
      require("fs").writeSync(1, require("crypto").createHash("sha256").update(text).digest("hex"));
      exit(0);
    });`;
  return `
test(${JSON.stringify(summary)}, () => {
  const options = { input: JSON.stringify({ sources, setting }), encoding: "utf8" };
  const flags = ["--experimental-vm-modules", "--no-warnings", "-e", program];
  const observed = require("node:child_process").execFileSync(process.execPath, flags, options);
  assert.strictEqual(observed, "${createHash("sha256").update(before.text).digest("hex")}", "the behaviour has changed");
});

const setting = ${JSON.stringify(setting)};
const program = \`${program}\`;
const sources = ${JSON.stringify(sources)};
`.replace(/(test\([^]*?\n\}\);\n)\n([^]*)/, "$2\n$1");
}

module.exports = { confirm, counterexample };
