// Inputs are JSON, so that each version gets its own copy. This builds them, and writes them as code.
"use strict";
const { note } = require("./effects.cjs");
const { attempt, remembered } = require("./world.cjs");

const makerOf = remembered((code) => new Function(`return (${code});`));
const evaluate = (code) => makerOf(code)();
const functionOf = remembered(
  (text) => attempt(() => evaluate(text)) || attempt(() => Object.values(evaluate(`{${text}}`))[0]),
);
const isPrimitive = (spec) => spec === null || typeof spec !== "object";
const standIns = new WeakSet();

function build(spec, world, made, describe) {
  if (isPrimitive(spec)) return spec;
  const inner = (part) => build(part, world, made, describe);
  if (spec.code) return evaluate(spec.code);
  if (spec.at) return world.find(spec.at).value;
  if (spec.fn !== undefined) return standIn(spec, describe);
  if (spec.same !== undefined) return made.get(spec.same);
  if (spec.make) {
    const instance = new (world.find(spec.make).value)(...spec.args.map(inner));
    for (const [name, args] of spec.calls) attempt(() => instance[name](...args.map(inner)));
    return instance;
  }
  const value = spec.collection ? new globalThis[spec.collection]() : spec.items ? [] : {};
  made.set(spec.id, value);
  for (const item of spec.items || []) {
    if (spec.collection === "Map") attempt(() => value.set(...inner(item)));
    else if (spec.collection) value.add(inner(item));
    else if (item && item.hole) value.length++;
    else value.push(inner(item));
  }
  const maker = spec.class ? world.find(spec.class).value : /Error$/.test(spec.of) && globalThis[spec.of];
  for (const [key, part, hidden] of spec.props || []) {
    if (!hidden && key !== "__proto__") value[inner(key)] = inner(part);
    else
      Object.defineProperty(value, inner(key), {
        value: inner(part),
        enumerable: !hidden,
        writable: true,
        configurable: true,
      });
  }
  if (maker || spec.of === null) Object.setPrototypeOf(value, maker ? maker.prototype : null);
  return spec.frozen ? Object.freeze(value) : value;
}

/** A function that logs its calls. It does what its text says, as far as that works without its closure. */
function standIn(spec, describe) {
  const real = functionOf(spec.fn);
  function logged(...args) {
    note(
      `call of ${spec.name || "a callback"}(${args.map((arg) => (isPrimitive(arg) && typeof arg !== "function" ? String(arg).slice(0, 20) : "…")).join(", ")})`,
      describe(args, 200),
      this === globalThis ? "undefined" : typeof this,
    );
    try {
      return typeof real === "function" ? real.apply(this, args) : undefined;
    } catch (error) {
      if (error instanceof ReferenceError) return undefined;
      throw error;
    }
  }
  standIns.add(logged);
  return Object.defineProperty(logged, "length", { value: typeof real === "function" ? real.length : 0 });
}

const nameOf = ({ variable, keys, file }) =>
  [variable, ...keys].filter((key) => key && key !== "prototype").join(".") || file.replace(/.*\/|\..*/g, "");

/** The value as code. That is exact if `isPlain`. */
function show(spec) {
  if (isPrimitive(spec)) return JSON.stringify(spec);
  if (spec.code || spec.hole) return spec.code || "";
  if (spec.fn !== undefined) return spec.fn.length < 60 ? spec.fn : spec.name || "callback";
  if (spec.at) return nameOf(spec.at);
  if (spec.same !== undefined) return "…";
  if (spec.make) {
    const calls = spec.calls.map(([name, args]) => `.${name}(${args.map(show).join(", ")})`);
    return `new ${nameOf(spec.make)}(${spec.args.map(show).join(", ")})${calls.join("")}`;
  }
  const keyOf = (key) => (/^(?!__proto__)[a-z_$][\w$]*$/i.test(key) && isPrimitive(key) ? key : `[${show(key)}]`);
  const props = (spec.props || []).map(([key, value]) => `${keyOf(key)}: ${show(value)}`).join(", ");
  const last = spec.items && spec.items[spec.items.length - 1];
  let text = spec.items
    ? `[${spec.items.map(show).join(", ")}${last && last.hole ? "," : ""}]`
    : props
      ? `{ ${props} }`
      : "{}";
  if (spec.collection) text = `new ${spec.collection}(${text})`;
  if (spec.of === null) text = `Object.assign(Object.create(null), ${text})`;
  return spec.frozen ? `Object.freeze(${text})` : spec.class ? `${spec.of} ${text}` : text;
}

function isPlain(spec) {
  if (isPrimitive(spec) || spec.code || spec.hole) return true;
  const props = spec.props || [];
  const own = !spec.class && !/Error$/.test(spec.of) && (spec.items ? !props.length : Boolean(spec.props));
  return own && (spec.items || []).every(isPlain) && props.every((prop) => !prop[2] && isPlain(prop[1]));
}

module.exports = { build, show, isPlain, isPrimitive, nameOf, standIns };
