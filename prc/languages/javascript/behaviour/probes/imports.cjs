// Same at import: each changed module is loaded fresh on both sides, alone and by way of its package.
"use strict";
const { confirm, counterexample } = require("./counterexample.cjs");
const { replay, describe, load } = require("./observe.cjs");
const { attempt } = require("./world.cjs");

const unique = (...lists) => [...new Set(lists.flat())];

/** An answer for the fix; or the files to load for calls, in an order that works, and any doubt that is left. */
async function compareImports(plan, fix, others) {
  const alone = unique(fix.files, fix.importers, fix.entries, others);
  const orders = fix.entries.length ? [alone, unique(fix.entries, alone)] : [alone, unique(fix.importers, alone)];
  let [working, doubt, failure] = [];
  for (const files of orders) {
    const setting = {
      files,
      variables: plan.variables,
      environment: plan.environment,
      inputs: [],
      shown: fix.atLoad ? unique(fix.files, fix.importers) : [],
    };
    const before = await replay(setting);
    failure = fix.files.map((file) => before.failures[file]).find(Boolean);
    if (failure) continue;
    working ||= files;
    if (!fix.atLoad || plan.recordedOnly) return { files };
    const after = await replay(setting, [fix.splices]);
    const verdict = before.text === after.text ? "same" : await confirm(setting, fix);
    if (verdict === "unsteady") return { unknown: "its module loads differently each time" };
    if (verdict === "differs") return { difference: await counterexample(setting, fix, { inputs: [] }) };
    doubt ||= await differentState(before.world, after.world, fix);
    if (String(orders[0]) === String(orders[1])) break;
  }
  if (working) return { files: working, doubt };
  const why = /^prc: no compiler/.test(failure?.message)
    ? "neither the project nor Node can compile it"
    : failure?.name;
  return { unknown: `${fix.files[0]} cannot be loaded alone (${why})` };
}

/** What a module holds but does not export is no counterexample, yet a difference in it is no evidence either. */
async function differentState(before, after, fix) {
  const dropped = [...before.packages].find((name) => !after.packages.has(name) && fix.loadedForEffect.includes(name));
  if (dropped) return `it no longer loads ${dropped}, which it loaded only for its effects`;
  const order = (world) =>
    String(
      [...world.packages].filter(
        (name) => fix.loadedForEffect.length && before.packages.has(name) && after.packages.has(name),
      ),
    );
  if (order(before) !== order(after)) return "it loads packages in another order, and some only for their effects";
  const held = (world, file, name) =>
    attempt(() => describe(name ? world.scopes.get(file)[name]() : { ...world.modules.get(file).exports }, 3000));
  for (const file of before.scopes.keys()) {
    if (!after.scopes.has(file)) await load(after, [file]); // it may have changed a module that it loaded
    for (const name of [...Object.keys(before.scopes.get(file)), ...(fix.files.includes(file) ? [] : [""])]) {
      const [old, now] = [held(before, file, name), held(after, file, name)];
      const refitted = fix.units.length && old?.match(/^\w*/)[0] !== now?.match(/^\w*/)[0]; // its users change with it
      if (old && now && old !== now && !refitted)
        return `loading leaves ${name ? `\`${name}\` in ` : ""}${file} different, and no call showed the effect`;
    }
  }
  return undefined;
}

/** The variables of some files, with the static fields of their classes, that the two versions hold differently. */
function unlikeVariables(worlds, files) {
  const held = (side, file, name) => {
    const value = attempt(() => worlds[side].scopes.get(file)[name]());
    return describe(typeof value === "function" ? { ...value } : value, 50);
  };
  return files.flatMap((file) =>
    Object.keys(worlds.old.scopes.get(file) || {}).filter(
      (name) => held("old", file, name) !== held("new", file, name),
    ),
  );
}

module.exports = { compareImports, unlikeVariables };
