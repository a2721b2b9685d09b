// node perfetto_engine.js ENGINE_FOLDER SQL TRACE...
// Loads each trace into the WebAssembly engine of Perfetto's UI, and prints a JSON line: {"error", "answer"}.
// The query must give one text cell. The engine expects a web worker, and speaks TraceProcessorRpc messages.
"use strict";
const { readFileSync, writeSync } = require("node:fs");
const { basename, join } = require("node:path");
const { runInThisContext } = require("node:vm");

const [folder, query, ...traces] = process.argv.slice(2);
const exit = process.exit.bind(process);
const PIECE_BYTES = 16 << 20;
// The method's number, the field of its request, and the field of its reply.
const APPEND = [1, 101, 201], FINISH = [2, 0, 212], QUERY = [3, 103, 203], RESET = [11, 107, 0];

function encodeNumber(value) {
  return value < 128 ? [value] : [(value % 128) + 128, ...encodeNumber(Math.floor(value / 128))];
}

function nested(field, bytes) {
  return Buffer.concat([Buffer.from([...encodeNumber(field * 8 + 2), ...encodeNumber(bytes.length)]), bytes]);
}

// The bytes of each length-delimited field of this number.
function* fieldsOf(message, wanted) {
  let at = 0;
  const decodeNumber = () => (message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * decodeNumber());
  while (at < message.length) {
    const tag = decodeNumber();
    if (tag % 8 === 0) {
      decodeNumber();
      continue;
    }
    const length = { 1: 8, 5: 4 }[tag % 8] ?? decodeNumber();
    if (tag === wanted * 8 + 2) yield message.subarray(at, at + length);
    at += length;
  }
}

function follow(message, ...path) {
  return path.reduce((inner, field) => fieldsOf(inner, field).next().value ?? Buffer.alloc(0), message);
}

function startEngine() {
  globalThis.self = globalThis;
  globalThis.WorkerGlobalScope = class {};
  globalThis.importScripts = () => {};
  globalThis.location = { href: "file:///" };
  globalThis.XMLHttpRequest = class {
    status = 200;
    open(method, address) {
      this.response = readFileSync(join(folder, basename(address)));
    }
    send() {}
  };
  // With these, the engine would take itself for a Node program, or try the network.
  delete globalThis.process;
  delete globalThis.fetch;
  runInThisContext(readFileSync(join(folder, "engine_bundle.js"), "utf8"));
}

function connect() {
  const received = [];
  const port = { postMessage: (bytes) => received.push(Buffer.from(bytes)) };
  let sequence = 0;
  self.onmessage({ data: port });
  return ([method, requestField, replyField], request = Buffer.alloc(0)) => {
    const head = Buffer.from([8, ...encodeNumber(sequence++), 16, method]);
    const body = requestField ? nested(requestField, request) : Buffer.alloc(0);
    port.onmessage({ data: new Uint8Array(nested(1, Buffer.concat([head, body]))) });
    return follow(Buffer.concat(received.splice(0)), 1, replyField);
  };
}

function judge(call, path) {
  const content = readFileSync(path);
  call(RESET);
  for (let at = 0; at < content.length; at += PIECE_BYTES) {
    const error = follow(call(APPEND, content.subarray(at, at + PIECE_BYTES)), 2).toString();
    if (error) return { error };
  }
  const error = follow(call(FINISH), 1).toString();
  if (error) return { error };
  const result = call(QUERY, nested(1, Buffer.from(query)));
  return { error: follow(result, 2).toString(), answer: follow(result, 3, 5).toString().replace(/\0$/, "") };
}

console.log = console.error;
startEngine();
setTimeout(() => {
  const call = connect();
  for (const path of traces) writeSync(1, JSON.stringify(judge(call, path)) + "\n");
  exit(0);
}, 100);
