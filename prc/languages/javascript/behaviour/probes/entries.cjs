// Finds the functions of a loaded version and the way to each, and turns recorded calls into inputs.
"use strict";
const { types } = require("util");
const { isObject } = require("./observe.cjs");
const { isPrimitive } = require("./values.cjs");
const { attempt } = require("./world.cjs");

const textOf = (fn) => Function.prototype.toString.call(fn);
const keyIn = (text) => (/^class\b/.test(text) ? /"(prc:new:[^"]+)"/ : /"(prc:[^"]+)"/).exec(text)?.[1];

class Entries {
  /** `offered` are the files whose exports the package's users get. */
  constructor(world, offered, hints) {
    this.byKey = new Map();
    this.byText = new Map();
    this.classes = new Map();
    this.seen = new Set();
    this.hints = hints;
    const exported = (file) => [attempt(() => world.modules.get(file).exports), { file, keys: [] }];
    this.walk(offered.map(exported), "public");
    this.walk([...world.modules.keys()].map(exported), "exported");
    const variables = ([file, getters]) =>
      Object.keys(getters).map((variable) => [attempt(getters[variable]), { file, variable, keys: [] }]);
    this.walk([...world.scopes].flatMap(variables), "private");
  }

  walk(pending, reach) {
    for (const [value, at, owner] of pending) {
      if (!isObject(value) || types.isProxy(value) || this.seen.has(value) || this.seen.size > 20000) continue;
      this.seen.add(value);
      const entry = typeof value === "function" ? this.add(value, at, reach, owner) : owner;
      for (const key of at.keys.length < 5 && !at.accessor ? Reflect.ownKeys(value) : []) {
        const own = attempt(() => Object.getOwnPropertyDescriptor(value, key)) || {};
        const name = typeof key === "string" ? key : String(key.description).replace(/^Symbol\./, "@@");
        const inner = { ...at, keys: [...at.keys, name] };
        const reexport = own.get && !at.keys.length && !at.variable && !keyIn(textOf(own.get));
        const home = key === "prototype" || at.keys[at.keys.length - 1] === "prototype" ? entry : undefined;
        if (typeof key !== "string" && !name.startsWith("@@")) continue;
        pending.push([reexport ? attempt(() => value[key]) : own.value, inner, home]);
        for (const accessor of reexport ? [] : ["get", "set"])
          pending.push([own[accessor], { ...inner, accessor }, home]);
      }
    }
  }

  add(fn, at, reach, owner) {
    const text = textOf(fn);
    const inherits = /^class\b/.test(text) && this.hints[at.file] && `prc:new:${at.file}:${-this.seen.size}`;
    const key = keyIn(text) || inherits; // a class with no constructor of its own still has fields
    const file = key && key.replace(/^prc:(new:)?|:-?\d+$/g, "");
    const hints = this.hints[file];
    const named = typeof fn.name === "string" && /^[A-Z]/.test(fn.name) && fn.prototype;
    if (reach === "public" && /^_/.test(at.keys[at.keys.length - 1])) reach = "exported";
    const entry = { at, key, file, reach, owner, hints, parameters: hints?.units[key] || [], methods: [] };
    entry.builds = /^class\b/.test(text) || Boolean(named);
    if (key && !this.byKey.has(key)) this.byKey.set(key, entry);
    if (!this.byText.has(text.slice(0, 300))) this.byText.set(text.slice(0, 300), entry);
    if (entry.builds && !this.classes.has(fn.name)) this.classes.set(fn.name, entry);
    if (owner && key && !at.accessor) owner.methods.push(entry);
    return entry;
  }

  /** A recorded value with the project's own classes and functions put back. */
  link(spec) {
    if (isPrimitive(spec)) return spec;
    if (spec.fn !== undefined) {
      const entry = this.classes.get(spec.name) || this.byKey.get(keyIn(spec.fn)) || this.byText.get(spec.fn);
      return entry ? { at: entry.at } : spec;
    }
    const linked = { ...spec, class: this.classes.get(spec.of)?.at };
    if (spec.items) linked.items = spec.items.map((item) => this.link(item));
    if (spec.props) linked.props = spec.props.map(([key, value, ...rest]) => [key, this.link(value), ...rest]);
    return linked;
  }
}

module.exports = { Entries };
