// A reporter for mocha: each test as it starts and ends, and what each test file executed.
const { writeFileSync } = require("fs");
const { open } = require("./progress.cjs");

const fileOf = (test) => test.file || (test.parent || {}).file;
const titlesOf = (test) => (test && !test.root ? [...titlesOf(test.parent), test.title] : []);
const named = (test) => ({ file: fileOf(test), ancestorTitles: titlesOf(test.parent), title: test.title });

module.exports = function report(runner) {
  const emit = open("progress");
  const record = (status) => (test, error) => {
    const failureMessages = error ? [`${error.name}: ${error.stack || error.message}`] : [];
    emit("result", { ...named(test), status, failureMessages, duration: test.duration });
  };
  // A test's time leaves out its hooks, which run after it has started.
  let titles;
  runner.on("test", (test) => emit("start", named(test), (titles = titlesOf(test))));
  runner.on("hook", () => emit("hook")).on("hook end", () => emit("hook", {}, titles));
  runner.on("test end", () => (titles = undefined));
  runner.on("pass", record("passed")).on("fail", record("failed")).on("pending", record("pending"));
  runner.once("end", () => emit("end"));
  if (process.env.NODE_V8_COVERAGE) measureByFile(runner, process.env.NODE_V8_COVERAGE);
};

// Taking V8's counts resets them. Node writes those of loading now, and the rest at exit.
function measureByFile(runner, folder) {
  require("v8").takeCoverage();
  const session = new (require("inspector").Session)();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  let testFile;
  let taken = 0;
  const turnTo = (file) => {
    if (file === testFile) return;
    session.post("Profiler.takePreciseCoverage", (_, { result }) => {
      const own = result.filter(({ url }) => url.startsWith("file:") && !url.includes("/node_modules/"));
      writeFileSync(`${folder}/coverage-${process.pid}-part-${taken++}.json`, JSON.stringify({ result: own, testFile }));
    });
    testFile = file;
  };
  runner.on("suite", (suite) => turnTo(suite.file)).on("test", (test) => turnTo(fileOf(test)));
  runner.once("end", () => turnTo(undefined));
}
