// A worker for redlock-lab chaos on the npm package redlock, with its default settings.
const { randomUUID } = require("node:crypto");
const { appendFileSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const Redis = require("ioredis");
const { default: Redlock } = require("redlock");

const { REDLOCK_NODES, REDLOCK_LAB_TTL_MS, REDLOCK_LAB_EVENTS } = process.env;
const nodes = REDLOCK_NODES.split(",").map((node) => new Redis(node).on("error", () => {}));
const redlock = new Redlock(nodes);

async function job(signal) {
  const hold = randomUUID();
  for (let step = 0; step < 5 && !signal.aborted; step++) {
    appendFileSync(REDLOCK_LAB_EVENTS, `${hold}\n`);
    await sleep(40);
  }
}

(async () => {
  for (;;) {
    await redlock.using(["job"], Number(REDLOCK_LAB_TTL_MS), job).catch((e) => console.error(`${e}`));
    await sleep(50);
  }
})();
