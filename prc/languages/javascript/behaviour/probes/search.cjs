// Runs one fix beside the old code until they differ, or until the inputs are good enough to say that they do not.
"use strict";
const { confirm, counterexample } = require("./counterexample.cjs");
const { Entries } = require("./entries.cjs");
const { compareImports } = require("./imports.cjs");
const { Inputs, OTHER_TYPES, UNDEFINED } = require("./inputs.cjs");
const { call, load, describe, exportsOf } = require("./observe.cjs");
const { World } = require("./world.cjs");

const FUEL = 200000; // times that one call may pass a changed place
const MAX_SECONDS = 6; // of processor time, for one fix
const WITNESSES = 60; // inputs that each mutant is tried on
const MUTATIONS = {
  true: () => true,
  false: () => false,
  up: (value) => (typeof value === "number" ? value + 1 : value),
  down: (value) => (typeof value === "number" ? value - 1 : value),
  other: (value) => ({ string: () => `${value}~`, number: () => value + 1 || 1, boolean: () => !value })[typeof value]?.() ?? (value ? undefined : 1),
};
const seconds = () => process.cpuUsage().user / 1e6;

/** Notes which changed places a call reaches and with what, and can make one of them go wrong. */
class Probe {
  constructor(sites, mutant) {
    Object.assign(this, { sites, mutant });
    this.reset();
  }
  reset() {
    Object.assign(this, { reached: new Map(), trace: [], fuel: FUEL });
  }
  value(site, value) {
    if (this.fuel-- < 0) throw new RangeError("Maximum call stack size exceeded");
    const kinds = this.reached.get(site) || this.reached.set(site, new Set()).get(site);
    kinds.add(typeof value === "number" && Math.abs(value) < 3 ? value : typeof value + Boolean(value));
    const { paired, mutants } = this.sites[site];
    if (paired && this.trace.length < 200) this.trace.push(mutants.includes("true") ? Boolean(value) : describe(value, 20));
    return this.mutant?.site === site && this.mutant.how !== "skip" ? MUTATIONS[this.mutant.how](value) : value;
  }
  runs(site) {
    this.value(site, true);
    return this.mutant?.site !== site;
  }
}

class Search {
  constructor(plan, fix, recorded) {
    Object.assign(this, { plan, fix, recorded });
    this.inputs = new Inputs(fix.near, fix.constants);
    this.pool = []; // inputs that are worth varying
    this.witnesses = fix.sites.map(() => []); // by site, the inputs that reach it
    this.mutants = fix.sites.flatMap(({ mutants }, site) => mutants.map((how) => ({ site, how, tried: 0 })));
    this.seen = new Set();
    this.count = 0;
    this.doubt = null;
    this.ends = seconds() + MAX_SECONDS;
  }

  async open(side, mutant) {
    const { plan, fix } = this;
    const named = Object.fromEntries(Object.entries(plan.named).filter(([file]) => !fix.splices[file]));
    const edits = side === "old" ? [named, fix.probes.old] : [named, fix.splices, fix.probes.new];
    const world = new World(edits, plan.variables, new Probe(fix.sites, mutant));
    world.loaded = await load(world, this.files);
    world.atLoad = new Set(world.probe.reached.keys());
    return world;
  }

  async run() {
    const { plan, fix } = this;
    const classFiles = [...new Set(this.recorded.flatMap((each) => [each.file, ...each.classes.map((name) => plan.classes[name])]))];
    const imports = await compareImports(plan, fix, classFiles.filter(Boolean));
    if (!imports.files) return imports;
    this.files = imports.files;
    const modules = fix.atLoad ? fix.files.length : 0;
    if (fix.onlyImport) return imports.doubt ? { unknown: imports.doubt, suspect: true } : { modules, inputs: 0 };
    this.worlds = { old: await this.open("old"), new: await this.open("new") };
    if (fix.files.some((file) => this.worlds.old.loaded.failures[file] || this.worlds.new.loaded.failures[file])) {
      return { unknown: `${fix.files[0]} cannot be loaded with prc's probes in it` };
    }
    this.entries = new Entries(this.worlds.old, fix.entries.length ? fix.entries : this.files, plan.hints);
    this.inputs.classes = this.entries.classes;
    this.doubt = imports.doubt;
    const found = await this.explore();
    if (found) return { difference: await counterexample(this.setting(), fix, found) };
    if (this.doubt) return { unknown: this.doubt, suspect: true };
    const gap = await this.gap();
    return gap ? { unknown: gap } : { modules, inputs: this.count, private: this.usedPrivate };
  }

  setting() {
    return { files: this.files, variables: this.plan.variables };
  }

  /** The tests' own calls; then made-up calls of what is exported; and only if those fall short, of the rest. */
  async explore() {
    const { fix, entries, plan } = this;
    for (const { key, self, args, isNew, outermost } of this.recorded) {
      const entry = entries.byKey.get(key);
      if (!entry || (!outermost && !fix.units.includes(key) && !fix.files.includes(entry.file))) continue;
      const input = { at: entry.at, isNew, self: entries.link(self), args: args.map((arg) => entries.link(arg)) };
      const found = seconds() < this.ends && (await this.attempt({ input, entry, origin: "recorded" }));
      if (found) return found;
    }
    if (plan.recordedOnly) return null;
    const all = [...entries.byKey.values()];
    const changed = all.filter((entry) => fix.units.includes(entry.key));
    const inFile = all.filter((entry) => fix.files.includes(entry.file) && entry.reach !== "private");
    const open = (entry) => entry.reach === "public" || entry.parameters.every(([, written]) => written);
    const callers = [...inFile.filter(open), ...all.filter((entry) => entry.reach === "public").slice(0, 20)];
    const direct = changed.filter((entry) => entry.reach !== "private" && open(entry));
    const lists = [direct, direct, direct, callers].filter((list) => list.length);
    const first = (await this.rounds(lists, plan.trials)) || (await this.otherTypes());
    if (first || (!this.doubt && !(await this.gap()))) return first;
    const more = this.doubt ? [callers] : [changed, changed, inFile, callers];
    return this.rounds(more.filter((list) => list.length), plan.trials * 2);
  }

  /** Each other type for each untyped argument of a changed public function, and for all of them at once. */
  async otherTypes() {
    const own = this.pool.filter(({ entry }) => this.fix.units.includes(entry.key));
    for (const { input, entry } of own.slice(0, 2)) {
      const untyped = [...input.args.keys()].filter((at) => isUntyped(entry, at));
      for (const places of [...untyped.map((at) => [at]), untyped]) {
        for (const other of OTHER_TYPES) {
          const args = input.args.map((arg, at) => (places.includes(at) ? other : arg));
          const found = await this.attempt({ input: { ...input, args }, entry, origin: "made up" });
          if (found) return found;
        }
      }
    }
    return null;
  }

  async rounds(lists, trials) {
    const { inputs } = this;
    for (let trial = 0; trial < trials && seconds() < this.ends; trial++) {
      const varies = this.pool.length && (!lists.length || inputs.chance(this.recorded.length ? 0.8 : 0.55));
      if (!varies && !lists.length) break;
      const candidate = varies ? this.varied(inputs.pick(this.pool)) : this.madeUp(inputs.pick(inputs.pick(lists)));
      const found = await this.attempt(candidate);
      if (found) return found;
    }
    return null;
  }

  madeUp(entry) {
    const { inputs } = this;
    inputs.hints = entry.hints;
    const input = { at: entry.at, isNew: entry.builds, args: inputs.args(entry.parameters), later: [inputs.anything(1), inputs.anything(1)] };
    input.self = entry.owner ? inputs.instance(entry.owner) : UNDEFINED;
    input.twice = inputs.chance(0.2);
    input.detached = this.fix.atLoad && inputs.chance(0.1);
    return { input, entry, origin: entry.parameters.every(([, written]) => written) ? "typed" : "made up" };
  }

  varied({ input, entry, origin }) {
    const { inputs, fix } = this;
    inputs.hints = entry.hints;
    const args = [...input.args];
    const next = { ...input, args, twice: inputs.chance(0.1) };
    origin = origin === "recorded" ? "varied" : origin;
    do {
      const at = inputs.below(Math.max(args.length, entry.parameters.length) + Boolean(entry.owner));
      const [name = "", written] = entry.parameters[at] || [];
      const other = inputs.pick(this.pool);
      if (at >= Math.max(args.length, entry.parameters.length)) next.self = inputs.vary(next.self);
      else if (isUntyped(entry, at) && at < args.length && inputs.chance(0.3)) {
        const depth = fix.units.includes(entry.key) ? inputs.pick([1, 1, 2, 3]) : 1;
        [args[at], origin] = [inputs.vary(args[at], depth, name), "made up"];
      } else if (other.entry === entry && at < other.input.args.length && at <= args.length && inputs.chance(0.2)) {
        args[at] = other.input.args[at];
        origin = other.origin === "made up" ? other.origin : origin;
      } else if (written && at <= args.length && (/["'|]/.test(written) || inputs.chance(0.2))) args[at] = inputs.make(name, written);
      else if (at < args.length) args[at] = inputs.vary(args[at], 0, name);
    } while (inputs.chance(0.35));
    return { input: next, entry, origin };
  }

  async both(input) {
    const outcomes = [];
    for (const world of Object.values(this.worlds)) {
      world.probe.reset();
      outcomes.push(await call(world, input));
      if (!outcomes[0] || outcomes[0].endless) break;
    }
    return outcomes;
  }

  /** Returns the candidate, with the calls that show it, if the two versions differ on it. */
  async attempt(candidate) {
    const { input, entry, origin } = candidate;
    const text = JSON.stringify(input);
    if (this.seen.has(text)) return null;
    this.seen.add(text);
    const [before, after] = await this.both(input);
    if (!before || !after || !accepts(before, after, candidate)) return null;
    if (before.text !== after.text) return this.differs(candidate);
    const probes = Object.values(this.worlds).map((world) => world.probe);
    const reached = probes.flatMap((probe) => [...probe.reached]);
    if (before.crashed && origin !== "recorded") return null;
    if (!reached.length && !(this.fix.atLoad && this.fix.files.includes(entry.file)) && origin !== "recorded") return null;
    const paired = this.fix.sites.filter((site) => site.paired).length === 2;
    const infected = paired && String(probes[0].trace) !== String(probes[1].trace);
    if (infected && (origin !== "made up" || entry.reach === "public")) {
      this.doubt = "the changed expression has another value on some inputs, and none of them showed the effect";
    }
    const features = reached.flatMap(([site, kinds]) => [...kinds].map((kind) => `${entry.key} ${site} ${kind} ${before.last.threw}`));
    const novel = features.filter((feature) => !this.seen.has(feature) && this.seen.add(feature)).length;
    if (origin === "recorded" || novel || infected || this.pool.length < 20) this.pool.push(candidate);
    for (const [site] of reached) this.witnesses[site][novel ? "unshift" : "push"](candidate);
    if (this.fix.atLoad) this.witnesses.forEach((list, site) => this.isAtLoad(site) && list.push(candidate));
    this.usedPrivate ||= (entry.reach === "private" && origin !== "recorded") || undefined;
    this.count += reached.length || this.fix.atLoad ? 1 : 0;
    this.previous = input;
    return null;
  }

  async differs(candidate) {
    const { input, entry, origin } = candidate;
    const meetable = entry.reach === "public" || (entry.reach === "exported" && origin !== "made up");
    if (!meetable) {
      this.doubt = "a function that is not public differs on some inputs, and no public call showed it";
      if (this.pool.length < 200 && origin !== "made up") this.pool.push(candidate);
      return null;
    }
    if ((this.unconfirmed || 0) > 5) return null;
    for (const inputs of [[input], [input, input], [this.previous || input, input]]) {
      const verdict = await confirm({ ...this.setting(), inputs }, this.fix);
      if (verdict === "differs") return { inputs, accepts: (before, after) => accepts(before, after, candidate) };
      if (verdict === "unsteady") break;
      if (inputs[0] !== input || !this.previous) this.doubt = "the versions differed after earlier calls, and a fresh run did not show it";
    }
    this.unconfirmed = (this.unconfirmed || 0) + 1;
    return null;
  }

  isAtLoad(site) {
    return this.worlds[this.fix.sites[site].side].atLoad.has(site);
  }

  /** Why the inputs are not good enough, if they are not. */
  async gap() {
    const { sites } = this.fix;
    const missed = sites.find((_, site) => !this.witnesses[site].length && !this.isAtLoad(site));
    if (missed) return `no input reached ${missed.place}`;
    if (!this.count && !this.fix.atLoad) return "no input reached it";
    if (this.plan.recordedOnly) return null;
    for (const mutant of this.mutants) {
      mutant.killed ||= await this.kills(mutant);
      if (!mutant.killed) return `no input told the code at ${sites[mutant.site].place} from a wrong version of it`;
    }
    return null;
  }

  async kills(mutant) {
    const { side } = this.fix.sites[mutant.site];
    this.spare ||= {};
    const right = (this.spare[side] ||= await this.open(side));
    const atLoad = this.isAtLoad(mutant.site);
    const wrong = atLoad ? await this.open(side, mutant) : right;
    const loaded = (world) => world.loaded.text + this.fix.files.map((file) => exportsOf(world, file));
    if (atLoad && loaded(wrong) !== loaded(await this.open(side))) return true;
    const textOf = async (world, input, active) => {
      world.probe.reset();
      world.probe.mutant = active;
      return (await call(world, input))?.text;
    };
    mutant.seen ||= new Set();
    for (const candidate of this.witnesses[mutant.site].filter((each) => !mutant.seen.has(each)).slice(0, WITNESSES)) {
      mutant.seen.add(candidate);
      const expected = await textOf(right, candidate.input);
      if ((await textOf(wrong, candidate.input, mutant)) === expected) continue;
      if ((await textOf(right, candidate.input)) === expected) return true;
      const fresh = [await this.open(side), await this.open(side), await this.open(side, mutant)]; // it keeps state
      const [one, two] = [await textOf(fresh[0], candidate.input), await textOf(fresh[1], candidate.input)];
      return one === two && one !== (await textOf(fresh[2], candidate.input, mutant));
    }
    return false;
  }
}

const isUntyped = (entry, at) => entry.reach === "public" && /^(any|unknown|\*)(?![\w[])/.test(entry.parameters[at]?.[1] || "any");

/** Whether a caller could have relied on what the old code did with this input. */
function accepts(before, after, { origin, entry }) {
  if (before.endless) return false;
  if (origin === "recorded" || !before.crashed) return true;
  const precondition = before.lacksMethod || (before.lacksValue && origin === "made up") || entry.reach !== "public";
  return !precondition && !after.crashed;
}

module.exports = { Search };
