// Serves package metadata on the sandbox's loopback while npm runs: `node registry.cjs REGISTRY COMMAND...`.
const { spawn } = require("node:child_process");
const { createServer } = require("node:http");

const [file, program, ...words] = process.argv.slice(2);
const packages = new Map(Object.entries(require(file)));

const server = createServer((request, response) => {
  const name = decodeURIComponent(request.url.slice(1));
  const versions = packages.get(name);
  response.writeHead(versions ? 200 : 404, { "content-type": "application/json" });
  response.end(JSON.stringify(versions ? { name, versions, "dist-tags": {} } : { error: "not in --package-folder" }));
});

server.listen(0, "127.0.0.1", () => {
  const address = `http://127.0.0.1:${server.address().port}/`;
  const scopes = new Set([...packages.keys()].filter((name) => name[0] === "@").map((name) => name.split("/")[0]));
  const flags = [`--registry=${address}`, ...[...scopes].map((scope) => `--${scope}:registry=${address}`)];
  spawn(program, [...words, ...flags], { stdio: "inherit" }).on("exit", (status) => process.exit(status ?? 1));
});
