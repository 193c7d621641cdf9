// Makes up inputs from annotations and from how names are used, varies inputs, and shrinks them.
"use strict";
const { isPrimitive } = require("./values.cjs");
const { attempt } = require("./world.cjs");

const code = (text) => ({ code: text });
const UNDEFINED = code("undefined");
const NUMBERS = [0, 1, 2, 3, -1, 7, 10, 0.5, -2.5, 100, 255, 2 ** 31, 1e21];
const ODD_NUMBERS = ["NaN", "-0", "Infinity", "-Infinity"].map(code);
const STRINGS = [
  "",
  "a",
  "b",
  "abc",
  "Ab c",
  " a ",
  "0",
  "1",
  "7",
  "10",
  "010",
  "0x1f",
  "1.5",
  "-1",
  "a,b",
  "a.b",
  "aa",
];
const JSON_TEXTS = ['{"a":1}', '{"__proto__":{"a":1}}', "[1,null]", "null"];
const CHARACTERS = [..." \t\n\r.,-_/\\:=&%$'\"[]{}#+*0aZé😀", "$&", "\r\n", "__proto__", "constructor"];
const CALLBACKS = ["(x) => x", "() => true", "() => false", "(a, b) => a + b", "() => {}", "async (x) => x"];
const FAILING = ['() => { throw new Error("failed"); }', 'async () => { throw new Error("failed"); }'];
const OTHER_TYPES = [
  ...[null, UNDEFINED, true, false, 0, 1, "", "1", code("NaN"), code("2n"), code("[]"), code("[1, , 2]"), code("{}")],
  ...["{ valueOf: () => 7 }", "new Date(0)", "new Set([1])", 'new String("a")', "Object.create({ a: 1 })"].map(code),
  ...[
    'JSON.parse(\'{"__proto__":{"a":1}}\')',
    "Object.create(null)",
    "Object.create(Array.prototype)",
    "{ length: 1, 0: 1 }",
    "[[1], [2]]",
    "-0",
    "-1",
    "2 ** 31",
    "0.5",
    '"😀"',
    '"constructor"',
    "Object.freeze({})",
  ].map(code),
];
const PATTERN_PART = /\\.|\[(?:\\.|[^\]])*\]|\(\?(?:<\w+>|<?[:=!])|(?:[*+?]|\{[\d,]+\})\??|[^]/g;
const PROTOTYPES = {
  string: String,
  array: Array,
  number: Number,
  Map,
  Set,
  Date,
  RegExp,
  Promise,
  function: Function,
};

/** Splits at a separator that is outside all brackets. */
function split(text, separators) {
  const found = [""];
  let depth = 0;
  for (const character of text.replace(/=>/g, "→").replace(/\/\*[^]*?\*\/|\/\/.*/g, "")) {
    depth += "<([{".includes(character) - ">)]}".includes(character);
    if (!depth && separators.includes(character)) found.push("");
    else found[found.length - 1] += character;
  }
  return found.map((part) => part.trim()).filter(Boolean);
}

class Inputs {
  constructor({ near, constants, patterns }) {
    this.patterns = patterns;
    this.seed = 7;
    this.near = near;
    this.hints = { members: {}, types: {} };
    this.classes = new Map();
    this.props = [];
    this.texts = [];
    const both = [...near, ...near, ...near, ...constants];
    this.words = both.filter((value) => typeof value === "string");
    this.numbers = both.filter((value) => typeof value === "number");
  }

  /** Takes in values that real calls had: their properties, short strings and numbers. */
  learn(specs) {
    for (const spec of specs) {
      const known =
        typeof spec === "number" ? this.numbers : typeof spec === "string" && spec.length < 20 ? this.words : null;
      if (known && known.length < 150 && !known.includes(spec) && (known === this.words || Number.isFinite(spec)))
        known.push(spec);
      if (typeof spec === "string" && spec.length < 300 && this.texts.length < 200) this.texts.push(spec);
      if (spec?.props && !spec.class && this.props.length < 500)
        this.props.push(...spec.props.filter((prop) => !prop[1]?.same));
    }
  }

  random() {
    return (this.seed = (this.seed * 48271) % 2147483647) / 2147483647;
  }
  chance(odds) {
    return this.random() < odds;
  }
  below(limit) {
    return Math.floor(this.random() * limit);
  }
  pick(list) {
    return list[this.below(list.length)];
  }
  several(make) {
    return Array.from({ length: this.pick([0, 1, 1, 2, 2, 3, 4]) }, make);
  }

  number() {
    if (this.numbers.length && this.chance(0.4)) return this.pick(this.numbers) + this.pick([0, 0, 1, -1]);
    return this.chance(0.1) ? this.pick(ODD_NUMBERS) : this.pick(NUMBERS);
  }

  word() {
    if (this.words.length && this.chance(0.5)) return this.pick(this.words);
    const point = this.numbers.length && this.chance(0.3) ? this.pick(this.numbers) + this.pick([0, 0, 1, -1]) : -1;
    return Number.isInteger(point) && point >= 0 && point < 0x110000
      ? String.fromCodePoint(point)
      : this.pick(CHARACTERS);
  }

  /** A text that a regular expression near the change is likely to match, or nearly. */
  matching() {
    const parts = [];
    for (const part of this.pick(this.patterns).match(PATTERN_PART)) {
      if (part === "|" && this.chance(0.5)) break;
      if (part === "|") parts.length = 0;
      else if (/^[*+?{]/.test(part)) {
        const make = parts.pop() || (() => "");
        const times = Math.min(Number(this.pick(part.match(/\d+/g) || [0, 1, 1, 2, 3])), 300);
        parts.push(() => Array.from({ length: times + this.chance(0.1) }, make).join(""));
      } else if (!/^([()^$]|\\[bB])/.test(part)) {
        const fitting = [...CHARACTERS, ...part].filter((one) => attempt(() => new RegExp(`^${part}$`).test(one)));
        parts.push(() => (fitting.length && this.chance(0.97) ? this.pick(fitting) : this.word()));
      }
    }
    return parts.map((make) => make()).join("");
  }

  string() {
    if (this.patterns.length && this.chance(0.3)) return this.matching();
    if (this.chance(0.08)) return this.pick(JSON_TEXTS);
    if (this.chance(0.25)) return this.several(() => this.word() + this.pick(STRINGS)).join("");
    return this.words.length && this.chance(0.45) ? this.pick(this.words) : this.pick(STRINGS);
  }

  /** A value for a parameter or a property, by its written type or else by the members that are used of it. */
  make(name, written, depth = 0) {
    if (written) {
      const members = split(written, "|");
      const solid = members.filter((member) => member !== "undefined");
      const typed = this.ofType(this.pick(solid.length && this.chance(0.6) ? solid : members) || "", name, depth);
      if (typed !== undefined) return typed;
    }
    const used = this.usesOf(name);
    const plain = used.filter((member) => /^[\w$]/.test(member));
    const items = used.filter((member) => member.startsWith("[")).map((member) => member.slice(1, -1));
    const item = () => this.make(this.pick(items) || "", null, depth + 1);
    if (used.includes("()")) return this.callback();
    if (!used.length || depth > 3) return this.anything(depth);
    const isData = plain.every(
      (member) => member in {} || (member !== "length" && !this.usesOf(member).includes("()")),
    );
    const fitting = Object.keys(PROTOTYPES).filter((kind) =>
      plain.every((member) => member in PROTOTYPES[kind].prototype),
    );
    const kind = plain.length
      ? this.pick([...fitting.slice(0, 2), ...fitting.slice(0, 2), this.pick(fitting), ...(isData ? [null, null] : [])])
      : this.pick(["array", "array", "string", "table"]);
    if (kind === "array") return this.list(item);
    if (kind === "table") return { props: this.several(() => [this.string(), item()]) };
    if (kind) return this.ofType(kind, name, depth);
    const near = plain.filter(() => this.chance(plain.length > 12 ? 0.5 : 0.85));
    return { props: near.map((member) => [member, this.make(member, null, depth + 1)]) };
  }

  usesOf(name) {
    return name && Object.hasOwnProperty.call(this.hints.members, name) ? this.hints.members[name] : [];
  }

  list(item) {
    const first = item();
    const alike = () => (isPrimitive(first) && this.chance(0.9) ? this.vary(first) : item());
    return { items: this.several(this.pick([alike, alike, () => this.number(), () => this.string()])) };
  }

  callback() {
    return { fn: this.pick(this.chance(0.2) ? FAILING : CALLBACKS) };
  }

  anything(depth) {
    const kind = this.below(depth > 1 ? 7 : 10);
    if (kind < 6) return kind < 3 ? this.string() : this.number();
    if (kind === 6) return this.chance(0.5);
    if (kind < 9) return this.list(() => this.anything(depth + 1));
    return { props: this.several(() => [this.string(), this.anything(depth + 1)]) };
  }

  ofType(type, name, depth) {
    type = type.replace(/^readonly\s+/, "");
    const inner = (written) => this.make("", written, depth + 1);
    const [, generic = type, given = ""] = /^([\w.]+?)\.?<([^]*)>$/.exec(type) || [];
    const [first, second] = split(given, ",");
    if (depth > 4) return undefined;
    if (/^(["'`]).*\1$/.test(type)) return type.slice(1, -1);
    if (/^(-?[\d.]+|true|false|null)$/.test(type)) return JSON.parse(type);
    if (type.endsWith("[]") && !/^\(.*\)\s*→/.test(type))
      return { items: this.several(() => inner(type.slice(0, -2))) };
    if (/^\([^]*\)\s*→|^function/i.test(type)) return this.callback();
    if (type.startsWith("(")) return inner(type.slice(1, -1));
    if (type.startsWith("[")) return { items: split(type.slice(1, -1), ",").map(inner) };
    if (type.startsWith("{")) {
      const fields = split(type.slice(1, -1), ";,\n").map((field) =>
        /^(?:readonly )?([\w$]+)(\??)\s*:([^]*)/.exec(field),
      );
      const present = fields.filter((field) => field && (!field[2] || this.chance(0.6)));
      return { props: present.map(([, key, , written]) => [key, this.make(key, written, depth + 1)]) };
    }
    if (Object.hasOwnProperty.call(this.hints.types, generic))
      return this.make(name, this.hints.types[generic], depth + 1);
    if (this.classes.has(generic)) return this.instance(this.classes.get(generic), depth);
    const makers = {
      string: () => this.string(),
      number: () => this.number(),
      boolean: () => this.chance(0.5),
      bigint: () => code(`${this.below(9) - 2}n`),
      undefined: () => UNDEFINED,
      date: () => code(`new Date(${this.pick([0, 1700000000000, 951782400000, NaN])})`),
      regexp: () => code(this.pick(["/a/", "/\\d+/g", "/^$/"])),
      promise: () => code(`Promise.resolve(${this.below(3)})`),
      array: () => ({ items: this.several(() => inner(first)) }),
      set: () => ({ collection: "Set", items: this.several(() => inner(first)) }),
      map: () => ({
        collection: "Map",
        items: this.several(() => ({ items: [inner(first || "string"), inner(second)] })),
      }),
      record: () => ({ props: this.several(() => [this.string(), inner(second)]) }),
    };
    const maker = generic
      .toLowerCase()
      .replace(/^readonly/, "")
      .replace("iterable", "array");
    return Object.keys(makers).includes(maker) ? makers[maker]() : undefined;
  }

  args(parameters, depth = 0) {
    return parameters.flatMap(([name, written]) =>
      name.startsWith("...") ? this.several(() => this.make("", null, depth + 1)) : [this.make(name, written, depth)],
    );
  }

  instance({ at, parameters, methods }, depth = 0) {
    const called = depth || !methods.length ? [] : this.several(() => this.pick(methods));
    const calls = called.map((method) => [method.at.keys[method.at.keys.length - 1], this.args(method.parameters, 1)]);
    return { make: at, args: this.args(parameters, depth + 1), calls };
  }

  /** A value of the same type that differs in one place. With `foreign` above 0, of another type at that depth. */
  vary(spec, foreign = 0, name = "") {
    const [items, props] = isPrimitive(spec) ? [] : [spec.items, spec.props];
    const parts = (items || []).length + (props || []).length;
    if (foreign === 1 || (foreign && !parts)) return this.foreign(spec);
    if (typeof spec === "string") return this.varyString(spec);
    if (typeof spec === "number") return this.pick([0, spec + 1, spec - 1, -spec || 0, this.number(), this.number()]);
    if (typeof spec === "boolean") return !spec;
    if (spec && spec.make) return { ...spec, calls: spec.calls.slice(1), args: spec.args.map((arg) => this.vary(arg)) };
    if (spec && spec.fn !== undefined) return this.callback();
    if (!items && !props) return spec && /^(NaN|-0|-?Infinity)$/.test(spec.code) ? this.number() : spec;
    const deeper = Math.max(foreign - 1, 0);
    if (items && (foreign || this.chance(0.95)))
      return { ...spec, items: this.varyItems(items, deeper, spec.collection) };
    if (!spec.class && !foreign && (!parts || this.chance(0.3)))
      return { ...spec, props: this.varyKeys(props || [], name) };
    const named = [...(props || []).keys()].filter((place) => this.near.includes(props[place][0]));
    const at = named.length && this.chance(0.5) ? this.pick(named) : this.below((props || []).length);
    const varied = ([key, value, ...rest]) => [key, this.vary(value, deeper, key), ...rest];
    return { ...spec, props: (props || []).map((prop, place) => (place === at ? varied(prop) : prop)) };
  }

  foreign(spec) {
    if (typeof spec === "number" && this.chance(0.4))
      return this.pick([String(spec), code(`${BigInt(Math.trunc(spec))}n`)]);
    if (typeof spec === "string" && this.chance(0.2)) return Number(spec) || { items: [spec] };
    if (spec && spec.items && this.chance(0.4)) {
      return this.pick([
        { ...spec, collection: "Set" },
        { ...spec, items: [{ hole: true }, ...spec.items] },
      ]);
    }
    return spec?.props && !spec.class && this.chance(0.3) ? { ...spec, frozen: true } : this.pick(OTHER_TYPES);
  }

  varyString(text) {
    const [at, word] = [this.below(text.length + 1), this.word()];
    const [before, after, lines] = [text.slice(0, at), text.slice(at), text.split("\n")];
    return this.pick([
      ...[before + word + after, before + word + after, before + word + after.slice(1), before + after.slice(1)],
      ...[word + text, text + word, before, after, text.slice(1), text.slice(0, -1), this.string(), ""],
      ...[text.toUpperCase(), text.toLowerCase(), ` ${text} `, text.length < 200 ? text + text : before],
      text.replace(/\d+/, () => this.pick([...NUMBERS, ...this.numbers])),
      before + this.pick(this.texts.length ? this.texts : [text]).slice(this.below(3) && at),
      before + after.replace(/\w+/, () => this.string()),
      lines.filter(() => this.chance(0.7)).join("\n"),
    ]);
  }

  varyItems(items, foreign, collection) {
    const at = this.below(items.length);
    if (!items.length) return collection ? items : [this.anything(1)];
    const varied = this.vary(items[at], foreign);
    if (foreign || this.chance(0.5)) return items.map((item, place) => (place === at ? varied : item));
    return this.pick([
      [],
      items.slice(1),
      items.slice(0, -1),
      [...items].reverse(),
      [...items, items[at]],
      [...items, varied],
    ]);
  }

  varyKeys(props, name) {
    if (this.props.length && this.chance(0.4)) return [...props, this.pick(this.props)];
    if (this.typed) return props;
    const known = this.usesOf(name);
    const key = known.length && this.chance(0.7) ? this.pick(known) : this.string();
    const value = props.length && this.chance(0.4) ? this.pick(props)[1] : this.chance(0.4) || this.make(key, null, 2);
    const dropped = this.below(props.length);
    return this.chance(0.6) ? [...props, [key, value]] : props.filter((_, at) => at !== dropped);
  }
}

/** The places in some arguments, down to depth 2, each with a way to put another value there. */
function placesIn(args) {
  const within = (value, depth) => {
    const field =
      isPrimitive(value) || value.class || value.collection || depth > 1
        ? null
        : value.items
          ? "items"
          : value.props && "props";
    const parts = field ? value[field].slice(0, 6) : [];
    const inner = parts.flatMap((part, index) =>
      within(field === "props" ? part[1] : part, depth + 1).map((place) => ({
        ...place,
        put: (whole, other) => {
          const old = whole[field][index];
          const made = field === "props" ? [old[0], place.put(old[1], other)] : place.put(old, other);
          return { ...whole, [field]: whole[field].map((each, at) => (at === index ? made : each)) };
        },
      })),
    );
    return [{ value, leaf: !field && value?.fn === undefined, put: (_, other) => other }, ...inner];
  };
  const putting = (at, place) => (all, other) => all.map((arg, index) => (index === at ? place.put(arg, other) : arg));
  return args.flatMap((arg, at) => within(arg, 0).map((place) => ({ ...place, at, put: putting(at, place) })));
}

function edgesLike(spec) {
  if (typeof spec === "number") return [0, -1, 0.5, -2.5, 2 ** 31, ...ODD_NUMBERS];
  if (typeof spec === "string")
    return ["", " a ", "0", "010", "0x1f", "Aa", "😀", "$&", "a\na", "constructor", ...JSON_TEXTS];
  return spec?.items ? [{ ...spec, items: [] }] : [];
}

/** Smaller values, the smallest first. A `typed` object keeps its properties. */
function* smaller(spec, typed) {
  if (typeof spec === "string") {
    for (let size = spec.length; size > 0; size >>= 1) {
      for (let at = 0; at < spec.length; at += size) yield spec.slice(0, at) + spec.slice(at + size);
    }
  } else if (typeof spec === "number") {
    yield* [0, 1].filter((less) => less < Math.abs(spec));
  } else if (!isPrimitive(spec)) {
    for (const field of ["calls", "items", "props", "args"].filter((name) => spec[name] && !spec.class)) {
      const list = spec[field];
      const put = (at, part) => ({ ...spec, [field]: list.map((old, place) => (place === at ? part : old)) });
      const fixed = field === "args" || (field === "props" && typed);
      if (!fixed && list.length > 1) yield { ...spec, [field]: [] };
      for (const at of fixed ? [] : list.keys()) yield { ...spec, [field]: list.filter((_, place) => place !== at) };
      for (const [at, part] of field === "calls" ? [] : list.entries()) {
        for (const less of smaller(field === "props" ? part[1] : part, typed))
          yield put(at, field === "props" ? [part[0], less] : less);
      }
    }
  }
}

module.exports = { Inputs, smaller, placesIn, edgesLike, OTHER_TYPES, UNDEFINED };
