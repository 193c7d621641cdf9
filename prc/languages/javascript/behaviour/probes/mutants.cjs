// Watches the changed places during a call, and makes one of them go wrong to test the inputs.
"use strict";
const { call, describe, exportsOf } = require("./observe.cjs");

const FUEL = 100000; // turns of loops in one call
const WITNESSES = 60; // inputs that each mutant is tried on
const MUTATIONS = {
  true: () => true,
  false: () => false,
  up: (value) => (typeof value === "number" ? value + 1 : value),
  down: (value) => (typeof value === "number" ? value - 1 : value),
  other: (value) =>
    ({ string: () => `~${value}~`, number: () => value + 1 || 1, boolean: () => !value })[typeof value]?.() ??
    (value ? undefined : 1),
};

/** Notes which changed places a call reaches and with what, and can make one of them go wrong. */
class Probe {
  constructor(sites, samples, mutant) {
    Object.assign(this, { sites, samples, mutant, patterns: new Map() });
    this.reset();
  }
  reset() {
    Object.assign(this, { reached: new Map(), trace: [], values: new Set(), fuel: FUEL });
  }
  turn() {
    if (--this.fuel < 0) throw new RangeError("prc: endless");
  }
  value(site, value) {
    const kinds = this.reached.get(site) || this.reached.set(site, new Set()).get(site);
    kinds.add(typeof value === "number" && Math.abs(value) < 3 ? value : typeof value + Boolean(value));
    if (this.values.size < 4 && typeof value !== "boolean" && typeof value !== "object" && typeof value !== "function")
      this.values.add(value);
    const { paired, mutants } = this.sites[site];
    if (paired && this.trace.length < 200)
      this.trace.push(mutants.includes("true") ? Boolean(value) : this.essence(value));
    return this.mutant?.site === site && this.mutant.how !== "skip" ? MUTATIONS[this.mutant.how](value) : value;
  }
  /** Two patterns are alike if they match alike. */
  essence(value) {
    if (!(value instanceof RegExp)) return describe(value, 20);
    const matches = () => describe(this.samples.map((text) => text.match(new RegExp(value))));
    return this.patterns.get(String(value)) ?? this.patterns.set(String(value), matches()).get(String(value));
  }
  runs(site) {
    this.value(site, true);
    return this.mutant?.site !== site;
  }
}

/** Whether one of the inputs that reach a mutant tells it from the real code. */
async function isNoticed(search, mutant) {
  const { side } = search.fix.sites[mutant.site];
  search.spare ||= {};
  const right = (search.spare[side] ||= await search.open(side));
  const atLoad = search.isAtLoad(mutant.site);
  const wrong = atLoad ? await search.open(side, mutant) : right;
  const loaded = (world) => world.loaded.text + search.fix.files.map((file) => exportsOf(world, file));
  if (atLoad && loaded(wrong) !== loaded(await search.open(side))) return true;
  const textOf = async (world, input, active) => {
    world.probe.reset();
    world.probe.mutant = active;
    return (await call(world, input))?.text;
  };
  mutant.seen ||= new Set();
  for (const candidate of search.witnesses[mutant.site].filter((each) => !mutant.seen.has(each)).slice(0, WITNESSES)) {
    mutant.seen.add(candidate);
    const expected = await textOf(right, candidate.input);
    if ((await textOf(wrong, candidate.input, mutant)) === expected) continue;
    if ((await textOf(right, candidate.input)) === expected) return true;
    const fresh = [await search.open(side), await search.open(side), await search.open(side, mutant)]; // it keeps state
    const [one, two] = [await textOf(fresh[0], candidate.input), await textOf(fresh[1], candidate.input)];
    return one === two && one !== (await textOf(fresh[2], candidate.input, mutant));
  }
  return false;
}

module.exports = { Probe, isNoticed };
