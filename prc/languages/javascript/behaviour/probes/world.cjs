// One version of the project, with module instances of its own. Installed packages are shared by all versions.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const vm = require("vm");
const effects = require("./effects.cjs");

const ROOT = process.cwd();
const SUFFIXES = ["", ".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json"];
const WRAPPED = ["exports", "require", "module", "__filename", "__dirname", "__prc_meta"];

const remembered =
  (compute, table = new Map()) =>
  (key, ...rest) => {
    if (table.size > 600) table.clear();
    if (!table.has(key)) table.set(key, compute(key, ...rest));
    return table.get(key);
  };
const attempt = (action) => {
  try {
    return action();
  } catch {
    return undefined;
  }
};
const requireFrom = remembered((file) => Module.createRequire(path.join(ROOT, file)));
const read = remembered((file) => fs.readFileSync(path.join(ROOT, file), "latin1"));
const isFile = (file) => attempt(() => fs.statSync(path.join(ROOT, file)).isFile());
const nearest = (name, file) => {
  const folder = path.dirname(file);
  return isFile(path.join(folder, name)) ? read(path.join(folder, name)) : folder === "." ? "" : nearest(name, folder);
};

/** The project's file that an import names, or undefined for a package. */
const resolve = remembered((_, name, from) => {
  if (name.startsWith(".")) {
    const base = path.join(path.dirname(from), name);
    const stems = [base, base.replace(/\.[cm]?jsx?$/, ""), path.join(base, "index")];
    const found = stems.flatMap((stem) => SUFFIXES.map((suffix) => stem + suffix)).find(isFile);
    if (found) return found;
  }
  const found = attempt(() => requireFrom(from).resolve(name)) || "";
  return found.startsWith(`${ROOT}/`) && !found.includes("/node_modules/") ? path.relative(ROOT, found) : undefined;
});

const compilerFor = remembered((_, file) => {
  const [esbuild, load] = [attempt(() => requireFrom(file)("esbuild")), () => requireFrom(file)("typescript")];
  const config = nearest("tsconfig.json", file) || "{}";
  if (esbuild && attempt(() => esbuild.transformSync("", { tsconfigRaw: config }))) {
    const options = { format: "cjs", target: `node${process.versions.node}`, tsconfigRaw: config };
    return (text, name) => esbuild.transformSync(text, { ...options, loader: name.endsWith("x") ? "tsx" : "ts" }).code;
  }
  const ts = attempt(load);
  if (ts && ts.transpileModule) {
    const own = ts.parseConfigFileTextToJson("", config).config || {};
    const ours = { module: "commonjs", esModuleInterop: true, sourceMap: false, verbatimModuleSyntax: false };
    const compilerOptions = { target: "es2020", jsx: "react", ...own.compilerOptions, ...ours };
    return (text, name) =>
      ts.transpileModule(text, { compilerOptions, fileName: name.replace(/\.[cm]ts$/, ".ts") }).outputText;
  }
  return undefined;
});

/** A CommonJS module as a function, or an ES module as its text. */
const compile = remembered((text, file) => {
  text = text.slice(text.indexOf("\n") + 1).replace(/^\ufeff?(#!.*)?/, "");
  if (/\.([cm]?ts|[jt]sx)$/.test(file)) {
    const compiler = compilerFor(nearest("package.json", file), file);
    if (!compiler && !Module.stripTypeScriptTypes) throw new Error("prc: no compiler");
    if (!compiler) text = Module.stripTypeScriptTypes(text, { mode: "transform" });
    else return vm.compileFunction(compiler(text.replace(/\bimport\.meta\b/g, "__prc_meta"), file), WRAPPED);
  }
  const typed = /"type"\s*:\s*"module"/.test(nearest("package.json", file));
  if (/\.m[jt]s$/.test(file) || (typed && !/\.c[jt]s$/.test(file))) return text;
  const plain = () => vm.compileFunction(text, WRAPPED, { filename: file });
  return /^\s*(import|export)\b/m.test(text) ? attempt(plain) || text : plain();
});

const applied = (text, splices = []) =>
  splices.reduceRight((whole, [start, end, added]) => whole.slice(0, start) + added + whole.slice(end), text);

const packages = new Map();
let current;

class World {
  /** `edits` are lists of splices by file, to be applied one after the other. `variables` names those to show. */
  constructor(edits, variables, probe = {}) {
    this.modules = new Map();
    this.globals = []; // that its modules added while they loaded
    this.scopes = new Map();
    this.packages = new Set();
    this.probe = Object.assign(probe, {
      name() {},
      scope: (file, getters) => this.scopes.set(file, { ...this.scopes.get(file), ...getters }),
    });
    this.code = (file) => {
      const text = edits.reduce((whole, byFile) => applied(whole, byFile[file]), read(file));
      const getters = (variables[file] || []).map((name) => `${name}:()=>${name}`);
      const shown = `\n;__prc.scope(${JSON.stringify(file)},{${getters}});`;
      return compile(`${file}\n${Buffer.from(text, "latin1")}${shown}`, file);
    };
  }

  enter() {
    if (current === this) return;
    for (const [target, key] of current?.globals || []) delete target[key];
    for (const [target, key, property] of this.globals) attempt(() => Object.defineProperty(target, key, property));
    [current, globalThis.__prc] = [this, this.probe];
  }

  async load(file) {
    const module = this.module(file);
    if (!module.source) return this.require(file);
    if (module.source.status === "unlinked") await module.source.link((name, from) => this.link(name, from.identifier));
    await module.source.evaluate({ timeout: 5000 });
    return module.exports;
  }

  /** What a locator leads to: from a file's exports or variables, by keys, to a value or an accessor. */
  find({ file, variable, keys, accessor }) {
    let value = variable ? this.scopes.get(file)[variable]() : this.modules.get(file).exports;
    let owner;
    for (const [at, text] of keys.entries()) {
      const key = text.startsWith("@@") ? Symbol[text.slice(2)] : text;
      owner = value;
      value = accessor && at === keys.length - 1 ? Object.getOwnPropertyDescriptor(owner, key)[accessor] : owner[key];
    }
    return { value, owner };
  }

  module(file) {
    if (!this.modules.has(file)) {
      const code = file.endsWith(".json") ? null : this.code(file);
      const module = { exports: {}, code, id: file, filename: path.join(ROOT, file) };
      if (typeof code === "string") {
        const source = new vm.SourceTextModule(code, {
          identifier: file,
          initializeImportMeta: (meta) => Object.assign(meta, metaOf(file)),
          importModuleDynamically: (name) => this.importLater(name, file),
        });
        Object.defineProperties(module, { source: { value: source }, exports: { get: () => source.namespace } });
      }
      this.modules.set(file, module);
    }
    return this.modules.get(file);
  }

  require(file) {
    const module = this.module(file);
    if (module.source) throw new Error("prc: require of an ES module");
    if (module.started) return module.exports;
    module.started = true;
    if (!module.code) return (module.exports = JSON.parse(Buffer.from(read(file), "latin1").toString().trim()));
    const require = (name) => {
      const own = resolve(`${file} ${name}`, name, file);
      return own
        ? this.require(own)
        : this.used(
            name,
            fetched(name, file, () => requireFrom(file)(name)),
          );
    };
    Object.assign(require, requireFrom(file), { main: undefined });
    const place = [module.filename, path.dirname(module.filename), metaOf(file)];
    module.code.call(module.exports, module.exports, require, module, ...place);
    return module.exports;
  }

  used(name, { value, log }) {
    if (!this.packages.has(name)) log.forEach((entry) => effects.note(...entry));
    if (!Module.builtinModules.includes(name.replace("node:", ""))) this.packages.add(name);
    return value;
  }

  async link(name, from) {
    const own = resolve(`${from} ${name}`, name, from);
    if (own && this.module(own).source) return this.module(own).source;
    const record = own ? null : await imported(name, from);
    const names = own ? ["default", ...this.wantedBy(from)] : Object.keys(record.value);
    const module = new vm.SyntheticModule([...new Set(names)], () => {
      const value = own ? this.require(own) : this.used(name, record);
      const whole = own && !(value && value.__esModule);
      for (const key of new Set(names)) module.setExport(key, whole && key === "default" ? value : value[key]);
    });
    return module;
  }

  /** A CommonJS module's names are not known until it has run, so it offers every word of its importer. */
  wantedBy(file) {
    return this.module(file).code.match(/[\w$]+/g);
  }

  async importLater(name, from) {
    const module = await this.link(name, from);
    if (module.status === "unlinked") await module.link((inner, by) => this.link(inner, by.identifier));
    await module.evaluate();
    return module;
  }
}

/** A package is loaded once, so what that did is kept and told to each version that asks for it. */
function fetched(name, from, load, kind = "require") {
  const key = `${kind} ${name} ${nearest("package.json", from)}`;
  if (!packages.has(key)) {
    const end = effects.begin(true);
    const keep = (value) => {
      const log = end(() => {}).map((entry) => entry.slice(0, 2));
      return { value: effects.guarded(name.replace("node:", ""), value), log };
    };
    const fail = (error) => {
      end();
      throw error;
    };
    try {
      packages.set(key, kind === "require" ? keep(load()) : load().then(keep, fail));
    } catch (error) {
      fail(error);
    }
  }
  return packages.get(key);
}

let importing = Promise.resolve();

function imported(name, from) {
  const importer = new Module(from);
  importer._compile("module.exports = (name) => import(name)", path.join(ROOT, `${from}.cjs`));
  const next = () => fetched(name, from, () => importer.exports(name), "import");
  return (importing = importing.then(next, next));
}

function metaOf(file) {
  const filename = path.join(ROOT, file);
  return { url: pathToFileURL(filename).href, filename, dirname: path.dirname(filename) };
}

module.exports = { World, attempt, remembered };
