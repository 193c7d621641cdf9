// A reporter for vitest. From version 3 it hears of each test as it starts and ends.
import { createRequire } from "node:module";

const { open } = createRequire(import.meta.url)("../progress.cjs");

const titlesOf = (task) => (task.type === "module" ? [] : [...titlesOf(task.parent), task.name]);
const named = (test) => ({ file: test.module.moduleId, ancestorTitles: titlesOf(test.parent), title: test.name });

export default class Reporter {
  emit = open("progress");
  said = new Set();

  // Old versions have no flags for these. The cache is in node_modules, which is read-only.
  onInit({ config, cache, projects = [] }) {
    for (const one of [config, ...projects.map((project) => project.config)]) one.bail = 0;
    if (cache?.results) cache.results.writeToCache = async () => {};
  }

  // The JSON report leaves out errors that belong to no test. The first name is that of old versions.
  onFinished(files, errors) {
    this.onTestRunEnd(files, errors);
  }

  onTestRunEnd(_, errors = []) {
    for (const error of errors.flatMap((one) => [one, one?.cause])) {
      const text = error?.stack ?? error?.message;
      if (text && !this.said.has(text)) console.error(text);
      this.said.add(text);
    }
  }

  onTestModuleQueued({ moduleId }) {
    this.emit("start", { file: moduleId });
  }

  onTestCaseReady(test) {
    this.emit("start", named(test));
  }

  onTestCaseResult(test) {
    const { state, errors = [] } = test.result();
    const failureMessages = errors.map((error) => error.stack ?? error.message);
    this.emit("result", { ...named(test), status: state, failureMessages, duration: test.diagnostic()?.duration });
  }

  onTestModuleEnd({ moduleId }) {
    this.emit("finish", { file: moduleId });
  }
}
