// Loaded by instrumented sources during a test run. Writes down the calls that reach a changed place.
"use strict";
const { appendFileSync, readFileSync } = require("fs");

const MAX_PARTS = 3000; // of one call's arguments
const BUDGET = 600000; // parts that one process encodes in all
const KEPT = 12; // calls for each function, place and kind of value, before it keeps ever fewer
const KINDS = "/prc/out/kinds"; // what earlier processes have kept
const FILE = `/prc/out/calls-${process.pid}`;

class TooLarge extends Error {}
const tagOf = (value) => Object.prototype.toString.call(value).slice(8, -1);

/** Enough of a function's text to find it again, or to run it if it is short. */
function shortSource(fn) {
  const text = Function.prototype.toString.call(fn);
  const key = /"prc:[^"]+"/.exec(text.slice(0, 300));
  return key ? key[0] : text.slice(0, 300);
}

/** A value as JSON, in the form that `build` in values.cjs takes. Runs no getter of the project's. */
function encode(value, state) {
  if (++state.parts > MAX_PARTS) throw new TooLarge();
  if (typeof value === "string" && value.length > 20000) throw new TooLarge();
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isFinite(value) && !Object.is(value, -0)) return value;
  if (typeof value === "function") return { fn: shortSource(value), name: String(value.name) };
  const code = codeOf(value);
  if (code) return { code };
  if (state.ids.has(value)) return { same: state.ids.get(value) };
  const spec = { id: state.ids.size };
  state.ids.set(value, spec.id);
  const tag = tagOf(value);
  const maker = Object.getPrototypeOf(value) && Object.getPrototypeOf(value).constructor;
  spec.of = maker ? String(maker.name) : null;
  if (Array.isArray(value)) {
    if (value.length > MAX_PARTS) throw new TooLarge();
    spec.items = Array.from(value, (item, at) => (at in value ? encode(item, state) : { hole: true }));
  } else if (tag === "Map" || tag === "Set") {
    spec.collection = tag;
    spec.items = Array.from(value, (item) => encode(item, state));
  }
  spec.props = [];
  for (const key of Reflect.ownKeys(value)) {
    const own = Object.getOwnPropertyDescriptor(value, key);
    const isItem = Array.isArray(value) && typeof key === "string" && /^(\d+|length)$/.test(key);
    if ("value" in own && !isItem && key !== "stack") {
      spec.props.push([encode(key, state), encode(own.value, state), ...(own.enumerable ? [] : ["hidden"])]);
    }
  }
  return spec;
}

function codeOf(value) {
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "symbol") return `Symbol.for(${JSON.stringify(value.description || "")})`;
  if (typeof value !== "object") return Object.is(value, -0) ? "-0" : String(value);
  if (value === globalThis || value === process) return "undefined";
  const tag = tagOf(value);
  if (tag === "Date") return `new Date(${value.getTime()})`;
  if (tag === "RegExp") return String(value);
  if (tag === "URL") return `new URL(${JSON.stringify(value.href)})`;
  if (!ArrayBuffer.isView(value)) return null;
  if (value.length > MAX_PARTS) throw new TooLarge();
  return `${Buffer.isBuffer(value) ? "Buffer" : tag}.from([${value.join()}])`;
}

function start() {
  const stack = [];
  const counts = new Map();
  const entered = new Map();
  let spent = 0;
  let busy = false;

  const wanted = (table, key, first) => {
    const count = (table.get(key) || 0) + 1;
    table.set(key, count);
    return count <= first || count % (1 << Math.floor(Math.log2(count) - 1)) === 0;
  };
  try {
    for (const kind of readFileSync(KINDS, "utf8").split("\n")) counts.set(kind, (counts.get(kind) || 0) + 1);
  } catch {
    counts.clear();
  }
  const reach = (site, kind) => {
    for (const call of stack) if (call) call.sites.add(`${site} ${kind}`);
  };
  return {
    enter(key, self, args, isNew, always) {
      let call = null;
      const outermost = stack.length === 0;
      if (!busy && spent < BUDGET && (outermost || wanted(entered, key, 4))) {
        const state = { parts: 0, ids: new Map() };
        busy = true;
        try {
          const receiver = isNew || tagOf(self) === "Module" ? undefined : self;
          call = { key, isNew: Boolean(isNew), outermost, self: encode(receiver, state), sites: new Set() };
          call.args = Array.from(args, (value) => encode(value, state));
        } catch {
          call = null;
        }
        busy = false;
        spent += state.parts;
      }
      stack.push(call);
      if (always) reach(key.replace(/^prc:(new:)?|:\d+$/g, ""), key);
    },
    leave() {
      const call = stack.pop();
      const kinds = call ? [...call.sites].map((site) => call.key + site) : [];
      const rare = kinds.filter((kind) => wanted(counts, kind, KEPT));
      if (!rare.length) return;
      try {
        appendFileSync(KINDS, `${rare.join("\n")}\n`);
        appendFileSync(
          FILE,
          `${JSON.stringify({ ...call, sites: undefined }).slice(0, -1)},"sites":${JSON.stringify([...call.sites])}}\n`,
        );
      } catch {
        spent = BUDGET;
      }
    },
    value(site, value) {
      reach(site, typeof value === "number" && Math.abs(value) < 3 ? Math.trunc(value) : typeof value + Boolean(value));
      return value;
    },
    runs(site) {
      reach(site, "");
      return true;
    },
  };
}

if (!globalThis.__prc) Object.defineProperty(globalThis, "__prc", { value: start() });
