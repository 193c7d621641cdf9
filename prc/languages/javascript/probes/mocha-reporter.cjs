// A reporter for mocha that writes what prc reads of jest's JSON report.
const { writeFileSync } = require("node:fs");

module.exports = function report(runner) {
  const testResults = [];
  const record = (status) => (test, error) => {
    const failureMessages = error ? [`${error.name}: ${error.stack ?? error.message}`] : [];
    const ancestorTitles = test.titlePath().slice(0, -1);
    const assertionResults = [{ ancestorTitles, title: test.title, status, failureMessages }];
    testResults.push({ name: test.file ?? test.parent?.file, assertionResults });
  };
  runner.on("pass", record("passed")).on("fail", record("failed")).on("pending", record("pending"));
  runner.once("end", () =>
    writeFileSync(`${process.env.PRC_OUT}/jest-report-${process.pid}`, JSON.stringify({ testResults })),
  );
};
