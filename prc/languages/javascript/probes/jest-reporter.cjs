// A reporter for jest: each test as it starts and ends, and what each test file executed.
const { open } = require("./progress.cjs");

module.exports = class Reporter {
  emit = open("progress");

  constructor({ maxWorkers }) {
    this.inBand = maxWorkers === 1;
  }

  onTestStart({ path }) {
    this.emit("start", { file: path });
  }

  onTestCaseStart({ path }, { ancestorTitles, title }) {
    this.emit("start", { file: path, ancestorTitles, title }, this.inBand ? [...ancestorTitles, title] : []);
  }

  onTestCaseResult({ path }, { ancestorTitles, title, status, failureMessages, duration }) {
    this.emit("result", { file: path, ancestorTitles, title, status, failureMessages, duration });
  }

  onTestResult({ path }, { coverage }) {
    // Counts that went through a source map do not fit the final report's statements.
    const counts = Object.entries(coverage ?? {}).map(([name, { s, f, b, inputSourceMap }]) => [
      name,
      inputSourceMap ? null : { s, f, b },
    ]);
    this.emit("finish", { file: path, counts: Object.fromEntries(counts) });
  }
};
