// Runs Azurite's Blob service for as long as standard input is open, so that it cannot outlive its parent.
// Usage: node azurite.js SCRATCH_FOLDER AZURITE_SCRIPT [Azurite's options]
// Each line of input is an order for an "account": {"outage": {"requests", "status"}} makes it fail its next requests,
// and {"folder"} has its blobs copied to that folder from now on.
"use strict";
const fs = require("node:fs");
const https = require("node:https");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");
const { Mirror } = require("./mirror");

const [scratch, script] = process.argv.splice(2, 2);
const [outages, mirrors] = [new Map(), new Map()];

const emit = https.Server.prototype.emit;
https.Server.prototype.emit = function (event, request, response) {
  const account = event === "request" && request.url.split(/[/?]/)[1];
  const outage = outages.get(account);
  if (!outage || outage.requests <= 0) {
    mirrors.get(account)?.follow(request, response);
    return emit.apply(this, arguments);
  }
  outage.requests -= 1;
  request.resume().on("end", () => {
    response.writeHead(outage.status, { "Content-Type": "application/xml", "x-ms-error-code": "ServerBusy" });
    response.end("<Error><Code>ServerBusy</Code><Message>The server cannot answer now.</Message></Error>");
  });
  return true;
};

readline
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { account, outage, folder } = JSON.parse(line);
    if (outage) outages.set(account, outage);
    if (folder) mirrors.set(account, new Mirror(path.resolve(folder)));
    console.log("order taken");
  })
  .on("close", () => process.exit(0));

process.stdout.on("error", () => process.exit(0));
process.on("exit", () => {
  process.chdir(os.tmpdir());
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

// Azurite loads its telemetry library even when that is switched off, which takes most of its start-up time.
const telemetry = require.resolve("applicationinsights", { paths: [fs.realpathSync(script)] });
require.cache[telemetry] = { id: telemetry, filename: telemetry, loaded: true, exports: {} };

const partOfAzurite = (name) => require(path.join(path.dirname(fs.realpathSync(script)), name));

// Its sweep for unused data, every ten minutes, stops it answering for minutes once it holds many small blobs.
partOfAzurite("utils/constants").DEFAULT_GC_INTERVAL_MS = 24 * 3600 * 1000;

// It takes a stack trace of every missing blob, and parses the same few URL templates anew for every request.
Error.stackTraceLimit = 0;
const [utils, matches] = [partOfAzurite("generated/utils/utils"), {}];
const isMatch = utils.isURITemplateMatch;
utils.isURITemplateMatch = (shape, template) => (matches[`${shape} ${template}`] ??= isMatch(shape, template));

require(script);
