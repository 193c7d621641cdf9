// Vite bundles its config into node_modules/.vite-temp, and uses another place only after EACCES.
// A read-only mount gives another error, so this gives the one that Vite knows.
const promises = require("fs/promises");
const { mkdir } = promises;

promises.mkdir = (path, ...rest) =>
  /node_modules\/\.vite-temp\/?$/.test(path)
    ? Promise.reject(Object.assign(new Error(`${path} is read-only`), { code: "EACCES" }))
    : mkdir(path, ...rest);

// AVA makes its cache folder after the last test, and under CI=true puts nothing in it.
const fs = require("fs");
const { mkdirSync } = fs;

fs.mkdirSync = (path, ...rest) => (/node_modules\/\.cache\/ava$/.test(path) ? undefined : mkdirSync(path, ...rest));
