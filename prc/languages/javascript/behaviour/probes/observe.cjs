// Loads modules and makes calls in one version, and describes all that a caller could notice.
"use strict";
const { inspect, types } = require("util");
const vm = require("vm");
const effects = require("./effects.cjs");
const { build, standIns } = require("./values.cjs");
const { World, attempt } = require("./world.cjs");

const SECONDS = 1;
// The engine's own messages quote the code, so only the type of such an error is behaviour.
const LACKS_METHOD = /is not (a function|(async )?iterable)|non-callable/;
const LACKS_VALUE =
  /^Cannot (read|set) propert|^Cannot destructure|undefined or null|null or undefined|^Cannot use 'in'|^Cannot convert object/;
const ENGINE = new RegExp(
  `${LACKS_METHOD.source}|${LACKS_VALUE.source}|^Cannot (convert|mix|access|assign|create|add|define|delete)|` +
    "is not (defined|a constructor)|^Invalid (array|string) length|^Maximum call stack|^Assignment to const|^Reduce of",
);

const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";
const isError = (value) => isObject(value) && !types.isProxy(value) && value instanceof Error;
const isEngineError = (error) =>
  isError(error) && /^(Type|Range|Reference)Error$/.test(error.name) && ENGINE.test(error.message);
const brief = (value) => attempt(() => inspect(value, { depth: 6, breakLength: Infinity, compact: true })) || "?";

/** The whole of a value as text. An object that is met twice is named by number, so aliasing shows. */
function describe(value, limit = 4000, shapes = false) {
  const seen = new Map();
  const visit = (part, depth) => {
    if (typeof part === "string") return JSON.stringify(part.length > 1e5 ? part.length : part);
    if (!isObject(part)) return typeof part === "bigint" ? `${part}n` : Object.is(part, -0) ? "-0" : String(part);
    if (seen.has(part)) return `#${seen.get(part)}`;
    if (part === globalThis || part === process || types.isProxy(part)) return "opaque";
    if (seen.size > limit || depth > 40) return "…";
    seen.set(part, seen.size);
    if (isEngineError(part)) return part.name;
    const isFunction = typeof part === "function";
    if (isFunction && !shapes) return "function";
    const prototype = Object.getPrototypeOf(part);
    let head = isFunction ? "function" : prototype ? attempt(() => prototype.constructor.name) : "null";
    if (types.isMap(part) || types.isSet(part)) head += visit([...part], depth + 1);
    else if (types.isDate(part)) head += part.getTime();
    else if (types.isRegExp(part)) head += `/${part.source}/${part.flags}`;
    else if (types.isBoxedPrimitive(part) || ArrayBuffer.isView(part) || part instanceof URL) return brief(part);
    else if (Array.isArray(part) && part.length > limit) return `${head}(${part.length})`;
    const keys = Reflect.ownKeys(part).filter(
      (key) => key !== "stack" && !(isFunction && /^(arguments|caller)$/.test(String(key))),
    );
    if (isFunction || (shapes && (depth < 1 || keys.includes("constructor"))))
      keys.sort((a, b) => (String(a) < String(b) ? -1 : 1));
    let text = "";
    for (const key of keys) {
      const own = attempt(() => Object.getOwnPropertyDescriptor(part, key)) || {};
      if (isFunction && key === "prototype" && Reflect.ownKeys(Object(own.value)).length < 2) continue;
      const shown = own.get && shapes && depth < 1 ? attempt(() => part[key]) : own.value;
      text += `${own.enumerable ? "" : "~"}${String(key)}:${own.get && shown === undefined ? "accessor" : visit(shown, depth + 1)},`;
    }
    return `${head}${Object.isFrozen(part) && keys.length ? " frozen" : ""}{${text}}`;
  };
  return attempt(() => visit(value, 0)) ?? "unreadable";
}

const guard = new vm.Script("__prc.action()");

// A time limit costs a thread for each call. Code that counts the turns of its loops does without one at first.
const limits = { eachCall: true, alive() {} };

function limited(action) {
  limits.alive("calling");
  if (!limits.eachCall && globalThis.__prc.turn) return action();
  globalThis.__prc.action = action;
  const started = process.cpuUsage();
  try {
    return guard.runInThisContext({ timeout: SECONDS * 1000 });
  } catch (error) {
    limits.starved ||= error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT" && process.cpuUsage(started).user < 30000;
    throw error;
  }
}

function outcomeOf(action) {
  try {
    return { value: action() };
  } catch (error) {
    return { error, threw: true };
  }
}

/** Uses what a call handed back: steps through an iterator, and calls the functions in it. */
function use(value, args, waiting, depth = 0) {
  if (!isObject(value) || types.isProxy(value) || standIns.has(value) || waiting.used++ > 30) return;
  const logged = (what, action) => {
    const outcome = outcomeOf(action);
    effects.note(what, outcome);
    if (types.isPromise(outcome.value)) follow(outcome.value, (settled) => effects.note(what, settled), waiting);
    return outcome;
  };
  if (typeof value === "function") {
    for (const given of [args, args, args.slice(1)]) logged("a returned function gave", () => value(...given));
  } else if (
    attempt(() => typeof value.next === "function" && (value[Symbol.iterator] || value[Symbol.asyncIterator]))
  ) {
    for (let step = 0; step < (value[Symbol.iterator] ? 200 : 8); step++) {
      const outcome = logged("the iterator gave", () => value.next(step));
      if (outcome.threw || !outcome.value || outcome.value.done) break;
    }
  } else if (depth < 2 && [Object.prototype, Array.prototype].includes(Object.getPrototypeOf(value))) {
    for (const own of Object.values(Object.getOwnPropertyDescriptors(value))) use(own.value, args, waiting, depth + 1);
  }
}

function follow(promise, then, waiting) {
  waiting.count++;
  waiting.any = true;
  const settle = (outcome) => (waiting.count--, then(outcome));
  promise.then(
    (value) => settle({ value }),
    (error) => settle({ error, threw: true }),
  );
}

/** One call. `text` is equal on two versions if nothing tells them apart. Null if the input cannot be built. */
async function call(world, input) {
  world.enter();
  const end = effects.begin();
  const waiting = { count: 0, used: 0 };
  let given, outcome, settled;
  const run = () => {
    const made = new Map();
    const [self, ...args] = [input.self, ...input.args].map((spec) => build(spec, world, made, describe));
    const { value: fn, owner } = world.find(input.at);
    const later = (input.later || []).map((spec) => build(spec, world, made, describe));
    const onOwner = !input.at.keys.includes("prototype") && !input.detached;
    given = [onOwner ? undefined : self, ...args];
    const once = () =>
      outcomeOf(() => (input.isNew ? new fn(...args) : Reflect.apply(fn, onOwner ? owner : self, args)));
    outcome = once();
    if (input.twice) effects.note("a second call gave", once());
    effects.note("returned");
    if (types.isPromise(outcome.value)) follow(outcome.value, (late) => (settled = late), waiting);
    else use(outcome.value, later, waiting);
  };
  const stopped = outcomeOf(() => limited(run));
  if (waiting.any || effects.hasTimers() || input.waits) await effects.drain(() => (waiting.count ? 30 : 1));
  const log = end();
  if ((stopped.threw && given) || world.probe.fuel < 0)
    return { text: "endless", said: "does not finish", endless: true };
  if (!given) return null;
  const last = settled || outcome;
  const promised = types.isPromise(outcome.value);
  const result = [promised, Boolean(settled), last.threw, last.threw ? last.error : last.value];
  const message = last.threw && isEngineError(last.error) ? last.error.message : "";
  return {
    text: describe(input.resultOnly ? result : [given, result, log]),
    parts: () => ({ result: describe(result), given: describe(given), log: log.map((entry) => describe(entry)) }),
    last,
    promised,
    given,
    log,
    wentOutside: log.some(([what]) => effects.isOutside(what)),
    crashed: Boolean(message),
    lacksMethod: LACKS_METHOD.test(message),
    lacksValue: LACKS_VALUE.test(message),
  };
}

/** Loads files in order, and describes what that did. */
async function load(world, files) {
  limits.alive("loading");
  world.enter();
  const end = effects.begin(true);
  const failures = {};
  for (const file of files) await world.load(file).catch((error) => (failures[file] = error));
  await effects.drain();
  const log = end((target, key) => world.globals.push([target, key, Object.getOwnPropertyDescriptor(target, key)]));
  const failed = Object.entries(failures).map(([file, error]) => `${file} throws ${error && error.name}`);
  return { failures, failed, log, text: describe([failed, log]) };
}

const exportsOf = (world, file) =>
  describe(
    attempt(() => world.modules.get(file).exports),
    20000,
    true,
  );

/** From nothing: loads, then makes the calls. What is returned describes the last thing done. */
async function replay({ files, variables, inputs, shown }, edits = [], tries = 3) {
  const world = new World(edits, variables);
  const loaded = await load(world, files);
  if (!inputs.length) return { ...loaded, world, text: loaded.text + shown.map((file) => exportsOf(world, file)) };
  let last;
  limits.starved = false; // the time ran out only because the machine was busy
  for (const input of inputs) last = await call(world, input);
  if (limits.starved && tries) return replay({ files, variables, inputs }, edits, tries - 1);
  return last || { text: "no input" };
}

module.exports = { limits, call, load, replay, describe, exportsOf, brief, isObject, isError, isEngineError };
