// npm-redlock.js: the npm package redlock, with its default settings, as a worker of the benchmark.
//
// Arguments: NAME THREADS RIVALS TTL_MS DURATION_MS NODES.  worker.h describes the exchange.

"use strict";

const { once } = require("node:events");
const { setTimeout: sleep } = require("node:timers/promises");
const Redis = require("ioredis");
const { default: Redlock } = require("redlock");

const [name, ...rest] = process.argv.slice(2);
const [threads, contenders, ttlMs, durationMs] = rest.slice(0, 4).map(Number);
const nodes = rest[4].match(/[^\s,;]+/g).map((address) => new Redis(`redis://${address}`));
const redlock = new Redlock(nodes);

// Without it, the run would measure the JIT compiler.
const WARM_UP_MS = Math.min(durationMs, 500);

const say = (line) => new Promise((done) => process.stdout.write(`${line}\n`, done));
const monotonicUs = () => Number(process.hrtime.bigint() / 1000n);
const unchanging = new Int32Array(new SharedArrayBuffer(4));
const hold = () => Atomics.wait(unchanging, 0, 0, 1); // setTimeout is too coarse for 1 ms

function record(run, lane) {
  const us = Math.round((performance.now() - lane.waitingSince) * 1000);
  run.times.set(us, (run.times.get(us) ?? 0) + 1);
  lane.waitingSince = null;
}

async function cycle(run, lane) {
  while (performance.now() < run.end) {
    // The package gives up after ten retries; a rival's wait goes on.
    lane.waitingSince ??= performance.now();
    try {
      const lock = await redlock.acquire([lane.name], ttlMs);
      record(run, lane);
      if (run.holds) hold();
      await lock.release();
      lane.cycles++;
    } catch {
      if (!run.holds || lane.waitingSince === null) run.failed++;
    }
  }
}

function start(nameOf, lengthMs, holds) {
  const run = { end: performance.now() + lengthMs, holds, times: new Map(), failed: 0 };
  run.lanes = Array.from({ length: threads }, (_, i) => ({ name: nameOf(i), cycles: 0 }));
  run.finished = Promise.all(run.lanes.map((lane) => cycle(run, lane)));
  return run;
}

async function main() {
  await Promise.all(nodes.map((node) => node.ping()));
  await start((i) => `${name}:warm:${process.pid}:${i}`, WARM_UP_MS, false).finished;
  await say("ready");
  await once(process.stdin, "data");

  const startUs = monotonicUs();
  const cpuBefore = process.cpuUsage();
  const run = start((i) => (contenders ? name : `${name}:${i}`), durationMs, contenders > 0);
  // An acquire cannot be cancelled, so a wait that outlasts the run is counted as far as it got.
  await (contenders ? sleep(durationMs) : run.finished);
  run.lanes.filter((lane) => lane.waitingSince).forEach((lane) => record(run, lane));
  const cpu = process.cpuUsage(cpuBefore);

  await say(
    JSON.stringify({
      start_us: startUs,
      end_us: monotonicUs(),
      cpu_s: (cpu.user + cpu.system) / 1e6,
      cycles: run.lanes.map((lane) => lane.cycles),
      times_us: [...run.times],
      figures: { failed: run.failed },
    }),
  );
  await Promise.race([run.finished, sleep(100)]);
  process.exit();
}

main();
