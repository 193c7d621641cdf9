// Fixes the clock and the seed, and logs what code does to the world outside it in place of doing it.
"use strict";
const realImmediate = setImmediate;
const READS = /^(read|exists|l?stat|access|realpath)/;
const OUTSIDE = /^(fs|fs\/promises|child_process|net|tls|http|https|http2|dgram|dns|cluster|worker_threads)$/;
const WATCHED = [globalThis, Object.prototype, Array.prototype, String.prototype, Function.prototype, Object, Math];

const ZONE = "America/St_Johns"; // local time differs from UTC in its hours and minutes

let log = [];
let timers = [];
let seed = 1;
let now = 0;

const note = (what, ...values) => log.length < 500 && log.push([what, ...values]);

class Exit extends Error {}

function install() {
  const RealDate = Date;
  process.env.TZ = ZONE;
  Object.defineProperty(globalThis, "__prc", { value: undefined, writable: true });
  RealDate.now = () => 1700000000000 + now;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args, made) => Reflect.construct(target, args.length ? args : [RealDate.now()], made),
  });
  if (globalThis.performance) globalThis.performance.now = () => now;
  Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  for (const name of ["setTimeout", "setInterval", "setImmediate"]) {
    globalThis[name] = (callback, ...rest) => {
      const delay = name === "setImmediate" ? 0 : Number(rest.shift()) || 0;
      const timer = { due: now + delay, run: () => callback(...rest), ref: () => timer, unref: () => timer };
      note(name, delay);
      timers.push(timer);
      return timer;
    };
    globalThis[name.replace("set", "clear")] = (timer) => void (timers = timers.filter((t) => t !== timer));
  }
  process.on("unhandledRejection", () => note("unhandled rejection"));
  process.on("uncaughtException", (error) => note("uncaught", error && error.name));
  for (const stream of ["stdout", "stderr"]) {
    process[stream].write = (text) => note(stream, String(text).replace(/\n\s+at .*/g, "")) && true;
  }
  for (const name of ["on", "once", "kill", "abort", "chdir", "emitWarning"]) {
    process[name] = (first) => (note(`process.${name}`, first), process);
  }
  process.exit = (code) => {
    note("process.exit", code);
    throw new Exit();
  };
}

/** A built-in module whose calls are logged. Of those that reach outside, only reading files is done. */
function guarded(name, real) {
  if (!OUTSIDE.test(name)) return real;
  const inert = (label) =>
    new Proxy(() => {}, {
      get: (_, key) => (typeof key === "string" && key !== "then" ? inert(key) : undefined),
      apply: (_, __, args) => (note(label, ...args), inert(label)),
    });
  const wrap = (key, value) => {
    if (key === "promises" || key === "default") return guarded(name, value);
    if (typeof value !== "function" || !/^[a-z]/.test(key)) return value;
    if (!name.startsWith("fs") || !READS.test(key)) return inert(`${name}.${key}`);
    return Object.assign((...args) => (note(`fs.${key}`, args[0]), value(...args)), value);
  };
  return Object.fromEntries(Object.keys(real).map((key) => [key, wrap(key, real[key])]));
}

/** Starts a fresh log. The returned function ends it, notes new globals and variables, and hands each global to `take`. */
function begin(thorough) {
  const outer = log;
  const keysOf = thorough ? Reflect.ownKeys : Object.keys;
  const targets = thorough ? WATCHED : WATCHED.slice(0, 2);
  const before = targets.map((target) => new Set(keysOf(target)));
  const variables = thorough && { ...process.env };
  [log, timers, seed, now] = [[], [], 1, 0];
  return (take = (target, key) => delete target[key]) => {
    targets.forEach((target, at) => {
      for (const key of keysOf(target).filter((each) => !before[at].has(each))) {
        note("global", key, Object.getOwnPropertyDescriptor(target, key).value);
        take(target, key);
      }
    });
    for (const name of variables ? Object.keys(process.env) : []) {
      if (process.env[name] === variables[name]) continue;
      note("process.env", name, process.env[name]);
      if (name in variables) process.env[name] = variables[name];
      else delete process.env[name];
    }
    if (process.exitCode !== undefined) note("process.exitCode", process.exitCode);
    process.exitCode = undefined;
    const ended = log;
    log = outer;
    return ended;
  };
}

/** Lets promises and timers run, without waiting, until nothing is left or `patience` turns have passed. */
async function drain(patience = () => 1) {
  for (let turn = 0, fired = 0; turn < patience() || (timers.length && fired < 20); turn++) {
    await new Promise(realImmediate);
    const timer = fired < 20 && timers.sort((a, b) => a.due - b.due).shift();
    if (!timer) continue;
    [now, fired, turn] = [timer.due, fired + 1, -1];
    try {
      timer.run();
    } catch (error) {
      note("uncaught", error && error.name);
    }
  }
}

const isOutside = (what) => OUTSIDE.test(what.split(".")[0]);

module.exports = { ZONE, install, isOutside, guarded, begin, drain, note, hasTimers: () => timers.length > 0 };
