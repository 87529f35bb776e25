// Runs the script that cached-program.ts puts beside this file. The first run of each command fills its cache.
const { existsSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { cachedDataVersionTag } = require("node:v8");
const { Script } = require("node:vm");

/** A cache holds the functions that have run by the time it is saved, so a server first gets to work. */
const WARM_UP_MS = 3_000;
/** A command that ends with this has run too little to be worth keeping. */
const USAGE_ERROR = 2;

const filename = join(__dirname, "script.js");
// V8 refuses a cache that was made under other flags.
const cache = join(__dirname, `${encodeURIComponent(process.argv[2])}-${cachedDataVersionTag()}.cache`);
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });

function save() {
  // Another process must never read half of it.
  writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
  renameSync(`${cache}.${process.pid}`, cache);
}
if (!cachedData) {
  setTimeout(save, WARM_UP_MS).unref();
  process.on("exit", (code) => code !== USAGE_ERROR && save());
}

const importMeta = { url: pathToFileURL(filename).href, filename, dirname: __dirname };
script.runInThisContext()(require, importMeta, (name) => import(name));
