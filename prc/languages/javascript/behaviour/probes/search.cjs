// Runs one fix beside the old code until they differ, or until the inputs are good enough to say that they do not.
"use strict";
const { confirm, counterexample } = require("./counterexample.cjs");
const { Entries } = require("./entries.cjs");
const { compareImports, unlikeVariables } = require("./imports.cjs");
const { Inputs, placesIn, edgesLike, OTHER_TYPES, UNDEFINED } = require("./inputs.cjs");
const { limits, call, load } = require("./observe.cjs");
const { Probe, isNoticed } = require("./mutants.cjs");
const { World } = require("./world.cjs");

const MAX_SECONDS = 6; // of processor time, for one fix
const SUSPECT_TRIALS = 12000; // more inputs, when there is a sign of a difference
const STATE_CHECKS = 8; // calls that are made again on fresh modules, to see what they store
const cheaper = (one, other) => (one.cost > other.cost + 1 ? other : one);
const seconds = () => process.cpuUsage().user / 1e6;

class Search {
  constructor(plan, fix, recorded) {
    Object.assign(this, { plan, fix, recorded });
    this.inputs = new Inputs(fix);
    this.samples = Array.from({ length: 200 }, (_, n) =>
      fix.patterns.length && n % 2 ? this.inputs.matching() : this.inputs.several(() => this.inputs.word()).join(""),
    );
    this.unplayed = [...recorded];
    this.promising = []; // inputs that reached something new, or on which the change gave another value
    this.pool = []; // inputs that are worth varying
    this.witnesses = fix.sites.map(() => []); // by site, the inputs that reach it
    this.mutants = fix.sites.flatMap(({ mutants }, site) => mutants.map((how) => ({ site, how })));
    this.seen = new Set();
    this.count = this.spent = this.stateChecks = 0;
    this.skipsMisses = !fix.atLoad && !fix.inserts; // the new version need not run where the old one misses the change
    this.doubt = null;
    this.ends = seconds() + MAX_SECONDS;
  }

  async open(side, mutant) {
    const { plan, fix } = this;
    const named = Object.fromEntries(Object.entries(plan.named).filter(([file]) => !fix.splices[file]));
    const edits = side === "old" ? [named, fix.probes.old] : [named, fix.splices, fix.probes.new];
    const world = new World(edits, plan.variables, new Probe(fix.sites, this.samples, mutant));
    world.probe.fuel *= 100; // a module may fill large tables
    world.loaded = await load(world, this.files);
    world.atLoad = new Set(world.probe.reached.keys());
    return world;
  }

  async run() {
    const { plan, fix } = this;
    const classFiles = [
      ...new Set(this.recorded.flatMap((each) => [each.file, ...each.classes.map((name) => plan.classes[name])])),
    ];
    const imports = await compareImports(plan, fix, classFiles.filter(Boolean));
    if (!imports.files) return imports;
    this.files = imports.files;
    const modules = fix.atLoad ? fix.files.length : 0;
    if (fix.onlyImport) return imports.doubt ? { unknown: imports.doubt, suspect: true } : { modules, inputs: 0 };
    this.worlds = { old: await this.open("old"), new: await this.open("new") };
    if (fix.files.some((file) => this.worlds.old.loaded.failures[file] || this.worlds.new.loaded.failures[file])) {
      return { unknown: `${fix.files[0]} cannot be loaded with prc's probes in it` };
    }
    this.refitted = unlikeVariables(this.worlds, fix.files);
    this.entries = new Entries(this.worlds.old, fix.entries.length ? fix.entries : this.files, plan.hints);
    this.inputs.classes = this.entries.classes;
    this.doubt =
      imports.doubt || (fix.unbound[0] && `it still uses \`${fix.unbound[0]}\`, which it no longer declares`);
    const found = await this.explore();
    if (found) return { difference: await counterexample(this.setting(), fix, found) };
    if (this.doubt) return { unknown: this.doubt, suspect: true, differed: this.differed || !!imports.doubt };
    if (fix.spreads) return { unknown: "it passes a list as arguments, which fails on a long one", suspect: true };
    const gap = await this.gap();
    const suspect = this.survivor && fix.sites[this.survivor.site].side === "old" && this.survivor.how !== "other";
    return gap
      ? { unknown: gap, suspect: Boolean(suspect) }
      : { modules, inputs: this.count, private: this.usedPrivate };
  }

  setting() {
    return { files: this.files, variables: this.plan.variables, environment: this.plan.environment };
  }

  /** The tests' own calls; then made-up calls of what is exported; and only if those fall short, of the rest. */
  async explore() {
    const { fix, entries, plan } = this;
    const replayed = await this.replay(plan.recordedOnly ? Infinity : plan.trials);
    if (replayed || plan.recordedOnly) return replayed;
    const all = [...entries.byKey.values()];
    const changed = all.filter((entry) => fix.units.includes(entry.key));
    const inFile = all.filter((entry) => fix.files.includes(entry.file) && entry.reach !== "private");
    const open = (entry) => entry.reach === "public" || entry.parameters.every(([, written]) => written);
    const callers = [...inFile.filter(open), ...all.filter((entry) => entry.reach === "public").slice(0, 20)];
    const direct = changed.filter((entry) => entry.reach !== "private" && open(entry));
    for (const entry of fix.atLoad ? callers.filter((each) => fix.files.includes(each.file)).slice(0, 8) : []) {
      const found = await this.alone(entry);
      if (found) return found;
    }
    const lists = [direct, direct, direct, callers].filter((list) => list.length);
    const first = (await this.rounds(lists, plan.trials)) || (await this.sweep(plan.trials * 5));
    if (first || (!this.doubt && !(await this.gap()))) return first;
    const more = this.doubt ? [callers] : [changed, changed, inFile, callers];
    const second =
      (await this.replay(plan.trials * 2)) ||
      (await this.rounds(
        more.filter((list) => list.length),
        plan.trials * 2,
      ));
    return second || (this.doubt && this.rounds(lists, SUSPECT_TRIALS));
  }

  /** Calls one function on freshly loaded modules, as calls of others can overwrite what loading stored. */
  async alone(entry) {
    this.worlds = { old: await this.open("old"), new: await this.open("new") };
    const named = this.fix.near.slice(0, 10).map((constant) => {
      const candidate = this.madeUp(entry);
      candidate.input.args[0] = entry.parameters[0]?.[1] ? candidate.input.args[0] : constant;
      return candidate;
    });
    for (const candidate of [
      ...(entry.parameters.length ? named : []),
      ...Array.from({ length: 20 }, () => this.madeUp(entry)),
    ]) {
      const found = await this.attempt(candidate);
      if (found) return found;
    }
    return null;
  }

  /** Goes on through the recorded calls. */
  async replay(trials) {
    const { entries } = this;
    for (const last = this.spent + trials; this.unplayed.length && this.spent < last && seconds() < this.ends; ) {
      const { key, self, args, isNew } = JSON.parse(this.unplayed.shift().line);
      const entry = entries.byKey.get(key);
      if (!entry) continue;
      const input = { at: entry.at, isNew, self: entries.link(self), args: args.map((arg) => entries.link(arg)) };
      if (this.plan.recordedOnly) input.resultOnly = true;
      this.inputs.learn(input.args);
      const found = await this.attempt({ input, entry, origin: "recorded" });
      if (found) return found;
    }
    return null;
  }

  /** Every edge value in every place of a few inputs to the changed function, and in all places at once. */
  async sweep(trials) {
    const own = [...new Set([...this.promising, ...this.pool])].filter(
      ({ entry }) => this.fix.units.includes(entry.key) || this.fix.atLoad,
    );
    const shape = ({ input }) =>
      String(input.args.map((arg) => (arg?.items?.length ? "items" : arg?.props?.length ? "props" : "")));
    const byShape = new Map(own.reverse().map((candidate) => [shape(candidate), candidate]));
    const seeds = [...byShape.keys()]
      .sort((a, b) => b.length - a.length)
      .slice(0, 5)
      .map((key) => byShape.get(key));
    const [together, alone] = [[], []];
    for (const seed of seeds) {
      const { input, entry } = seed;
      const untyped = (at) => isUntyped(entry, at) && this.fix.units.includes(entry.key);
      const places = placesIn(input.args)
        .filter(({ at }) => untyped(at) || !/["'|A-Z]/.test(entry.parameters[at]?.[1] || ""))
        .map((place) => ({ ...place, foreign: untyped(place.at) }));
      const free = places.filter(({ foreign }) => foreign);
      for (const chosen of [
        free.filter(({ at, value }) => value === input.args[at]),
        free.filter(({ leaf }) => leaf),
      ]) {
        together.push(...OTHER_TYPES.map((other) => replaced(seed, chosen, other)));
      }
      for (const place of places.slice(0, 10)) {
        alone.push(
          ...[...edgesLike(place.value), ...(place.foreign ? OTHER_TYPES : [])].map((other) =>
            replaced(seed, [place], other),
          ),
        );
      }
    }
    // A number that is parsed from a text has its edge at 0 too.
    const zeroed = own.flatMap((seed) =>
      placesIn(seed.input.args)
        .filter(({ value }) => typeof value === "string" && /[1-9]/.test(value))
        .map((place) => replaced(seed, [place], place.value.replace(/\d+/g, "0"))),
    );
    const last = this.spent + trials;
    for (const candidate of [...together, ...zeroed.slice(-30), ...alone]) {
      const found = this.spent < last && (await this.attempt(candidate));
      if (found) return found;
    }
    return null;
  }

  async rounds(lists, trials) {
    const { inputs } = this;
    for (const last = this.spent + trials; this.spent < last && seconds() < this.ends; ) {
      const varies = this.pool.length && (!lists.length || inputs.chance(this.recorded.length ? 0.8 : 0.55));
      if (!varies && !lists.length) break;
      const from = this.promising.length && inputs.chance(0.5) ? this.promising : this.pool;
      const candidate = varies
        ? this.varied(cheaper(inputs.pick(from), inputs.pick(from)))
        : this.madeUp(inputs.pick(inputs.pick(lists)));
      const found = await this.attempt(candidate);
      if (found) return found;
    }
    return null;
  }

  madeUp(entry) {
    const { inputs } = this;
    inputs.hints = entry.hints;
    const input = {
      at: entry.at,
      isNew: entry.builds,
      args: inputs.args(entry.parameters),
      later: [inputs.anything(1), inputs.anything(1)],
    };
    input.self = entry.owner ? inputs.instance(entry.owner) : UNDEFINED;
    const typed = entry.parameters.every(([, written]) => written);
    if (entry.reach === "public" && this.fix.atLoad && inputs.chance(0.2)) input.args.push(inputs.anything(1));
    input.twice = inputs.chance(0.2);
    input.detached = this.fix.atLoad && inputs.chance(0.1);
    return { input, entry, origin: typed ? "typed" : "made up" };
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
      inputs.typed = Boolean(written);
      if (at >= Math.max(args.length, entry.parameters.length)) next.self = inputs.vary(next.self);
      else if (isUntyped(entry, at) && at < args.length && inputs.chance(0.3)) {
        const depth = fix.units.includes(entry.key) ? inputs.pick([1, 1, 2, 3]) : 1;
        [args[at], origin] = [inputs.vary(args[at], depth, name), "made up"];
      } else if (other.entry === entry && at < other.input.args.length && at <= args.length && inputs.chance(0.2)) {
        args[at] = other.input.args[at];
        origin = other.origin === "made up" ? other.origin : origin;
      } else if (
        written &&
        at <= args.length &&
        (/["'|]/.test(written) || inputs.chance(origin === "typed" && /[A-Z{]/.test(written) ? 1 : 0.2))
      )
        args[at] = inputs.make(name, written);
      else if (at < args.length && args[at]?.code !== "undefined") args[at] = inputs.vary(args[at], 0, name);
      else if (at <= args.length && entry.reach === "public")
        args[at] = inputs.chance(0.7) ? inputs.vary({ props: [] }, 0, name) : inputs.make(name);
    } while (inputs.chance(0.35));
    return { input: next, entry, origin };
  }

  async outcome(side, input) {
    this.worlds[side].probe.reset();
    limits.starved = false;
    const outcome = await call(this.worlds[side], input);
    return limits.starved ? null : outcome;
  }

  /** What a call stores in its module is no counterexample, yet a difference in it is no evidence either. */
  async compareState(input) {
    const unlike = (worlds) => unlikeVariables(worlds, this.fix.files).find((name) => !this.refitted.includes(name));
    if (this.doubt || this.stateChecks >= STATE_CHECKS || !unlike(this.worlds)) return;
    this.stateChecks++;
    const fresh = { old: await this.open("old"), new: await this.open("new") };
    for (const world of Object.values(fresh)) await call(world, input);
    const name = unlike(fresh);
    if (name) [this.doubt, this.differed] = [`a call leaves \`${name}\` different`, true];
  }

  /** Returns the calls that show a difference, if the two versions differ on the candidate. */
  async attempt(candidate) {
    const { input, entry, origin } = candidate;
    if (entry.reach === "private" && this.fix.newHeads.includes(entry.key)) return void this.spent++;
    const text = JSON.stringify(input);
    candidate.cost = 1 + text.length / 2000;
    if (limits.eachCall && origin !== "recorded" && /\d{9}|e\+2|\*\*|Infinity/.test(text)) this.seen.add(text);
    this.spent += this.seen.has(text) ? 0.2 : candidate.cost;
    if (this.seen.has(text)) return null;
    this.seen.add(text);
    const before = await this.outcome("old", input);
    if (!before || before.endless) return null;
    const reachedIn = (side) => [...this.worlds[side].probe.reached].filter(([site]) => !this.fix.sites[site].optional);
    const novel = !before.crashed && this.isNovel(entry, before);
    if (novel || (origin === "recorded" && this.pool.length < 100)) this.pool.push(candidate);
    if (this.skipsMisses && !reachedIn("old").length) return null;
    const after = await this.outcome("new", input);
    if (!after || !accepts(before, after, candidate)) return null;
    if (before.text !== after.text) return this.differs(candidate);
    const probes = Object.values(this.worlds).map((world) => world.probe);
    const reached = [...reachedIn("old"), ...reachedIn("new")];
    if (before.crashed && origin !== "recorded") return null;
    if (!reached.length && !(this.fix.atLoad && this.fix.files.includes(entry.file)) && origin !== "recorded")
      return null;
    const paired = !this.plan.recordedOnly && this.fix.sites.filter((site) => site.paired).length === 2;
    const infected = paired && String(probes[0].trace) !== String(probes[1].trace);
    if (infected && (origin !== "made up" || entry.reach === "public")) {
      this.doubt = "the changed expression has another value on some inputs, and none of them showed the effect";
    }
    if ((novel || this.count < 20) && !this.plan.recordedOnly) await this.compareState(input);
    if ((novel || infected) && entry.reach !== "private") this.promising.push(candidate);
    this.inputs.learn([...probes[0].values]);
    if (infected || this.pool.length < 20) this.pool.push(candidate);
    for (const [site] of reached) this.witnesses[site][novel ? "unshift" : "push"](candidate);
    if (this.fix.atLoad) this.witnesses.forEach((list, site) => this.isAtLoad(site) && list.push(candidate));
    this.usedPrivate ||= (entry.reach === "private" && origin !== "recorded") || undefined;
    this.count += reached.length || this.fix.atLoad ? 1 : 0;
    this.previous = input;
    return null;
  }

  isNovel(entry, outcome) {
    const kinds = [...this.worlds.old.probe.reached].flatMap(([site, seen]) =>
      [...seen].map((kind) => `${site} ${kind}`),
    );
    const features = kinds.map((kind) => `${entry.key} ${kind} ${outcome.last.threw}`);
    return features.filter((feature) => !this.seen.has(feature) && this.seen.add(feature)).length > 0;
  }

  async differs(candidate) {
    const { input, entry, origin } = candidate;
    const alone = origin === "recorded" && this.fix.units.length === 1; // no caller changed along with it
    const meetable = entry.reach === "public" || (entry.reach === "exported" && origin !== "made up") || alone;
    if (!meetable && this.skipsMisses && !this.doubt) {
      this.skipsMisses = false;
      this.worlds = { old: await this.open("old"), new: await this.open("new") };
      if ((await this.outcome("old", input))?.text === (await this.outcome("new", input))?.text) return null;
    }
    this.differed ||= entry.reach !== "public";
    if (!meetable) {
      this.doubt = "a function that is not public differs on some inputs, and no public call showed it";
      if (this.pool.length < 200 && origin !== "made up") this.pool.push(candidate);
      return null;
    }
    if ((this.unconfirmed || 0) > 5) return null;
    for (const inputs of [[input], [input, input], [this.previous || input, input]]) {
      const verdict = await confirm({ ...this.setting(), inputs }, this.fix);
      if (verdict === "differs")
        return { inputs, parameters: entry.parameters, accepts: (before, after) => accepts(before, after, candidate) };
      if (verdict === "unsteady") break;
      if (inputs[0] !== input && !this.skipsMisses)
        this.doubt = "the versions differed after earlier calls, and a fresh run did not show it";
    }
    if (entry.reach === "private") this.doubt = "a function that is not public differs on an input of the tests";
    this.skipsMisses = false; // the module keeps state, so both versions must see every call
    this.worlds = { old: await this.open("old"), new: await this.open("new") };
    this.unconfirmed = (this.unconfirmed || 0) + 1;
    return null;
  }

  isAtLoad(site) {
    return this.worlds[this.fix.sites[site].side].atLoad.has(site);
  }

  /** Why the inputs are not good enough, if they are not. */
  async gap() {
    const { sites } = this.fix;
    const missed = sites.find(
      ({ optional }, site) => !optional && !this.witnesses[site].length && !this.isAtLoad(site),
    );
    if (missed) return `no input reached ${missed.place}`;
    if (!this.count && !this.fix.atLoad) return "no input reached it";
    if (this.plan.recordedOnly) return null;
    for (const mutant of this.mutants) {
      mutant.killed ||= await isNoticed(this, mutant);
      this.survivor = mutant.killed ? null : mutant;
      if (!mutant.killed) return `no input told the code at ${sites[mutant.site].place} from a wrong version of it`;
    }
    return null;
  }
}

function replaced({ input, entry, origin }, places, other) {
  const args = places.reduce((whole, { put }) => put(whole, other), input.args);
  const foreign = places.some((place) => place.foreign);
  return { input: { ...input, args }, entry, origin: foreign ? "made up" : origin.replace("recorded", "varied") };
}

const isUntyped = (entry, at) =>
  entry.reach === "public" && /^(any|unknown|\*)(?![\w[])/.test(entry.parameters[at]?.[1] || "any");

/** Whether a caller could have relied on what the old code did with this input. */
function accepts(before, after, { input, origin, entry }) {
  if (before.endless) return false;
  // The test's files and processes are gone, so a result that rests on them is not the one that the test saw.
  if (input.resultOnly) return !before.last.threw && !before.wentOutside && !after.wentOutside;
  if (origin === "recorded" || !before.crashed) return true;
  if (before.promised !== after.promised && entry.reach === "public") return true;
  const precondition = before.lacksMethod || (before.lacksValue && origin === "made up") || entry.reach !== "public";
  return !precondition && !after.crashed;
}

module.exports = { Search };
