// Compiles hot code and WebAssembly, and has workers and children.
const { Worker } = require("worker_threads");
const { execFileSync } = require("child_process");
const fs = require("fs");

let sum = 0;
for (let i = 0; i < 3e6; i++) sum = (sum * 31 + i) % 1000003;
for (let i = 0; i < 200; i++) fs.appendFileSync("file", `${i}\n`);
console.log(sum, execFileSync("cksum", ["file"], { encoding: "utf8" }));

// The function loads from beyond its memory, which V8 learns from a SIGSEGV.
const code = "0061736d010000000105016000017f03020100050301000107050101660000" +
	"0a0b010900418080082802000b";
try {
	new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(code, "hex"))).exports.f();
} catch (error) {
	console.log(error.message);
}
new Worker("require('worker_threads').parentPort.postMessage('done')", { eval: true })
	.on("message", console.log);
