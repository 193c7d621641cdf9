// A reporter for jasmine: each test as it starts and ends. Before version 5 it names no file.
const { open } = require("./progress.cjs");

module.exports = class Reporter {
  emit = open("progress");
  titles = [];
  named = ({ filename, description }) => ({ file: filename, ancestorTitles: this.titles, title: description });

  specStarted(spec) {
    this.emit("start", this.named(spec));
  }

  specDone(spec) {
    const failureMessages = spec.failedExpectations.map(({ message, stack }) => `${message}\n${stack}`);
    this.emit("result", { ...this.named(spec), status: spec.status, failureMessages, duration: spec.duration });
  }

  suiteStarted({ description }) {
    this.titles.push(description);
  }

  suiteDone(suite) {
    this.titles.pop();
    if (suite.failedExpectations.length) this.specDone({ ...suite, status: "failed" });
  }

  jasmineDone(run) {
    if (run.failedExpectations.length) this.specDone({ ...run, description: "outside of any test", status: "failed" });
    this.emit("end");
  }
};
