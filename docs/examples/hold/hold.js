// Works under the lock "report", and stops if it is lost: node hold.js STEPS
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { createInterface } = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');

// Calls work(token, signal) under the lock. The signal is aborted if the lock is lost.
async function withLock(name, work) {
  const hold = spawn('redlock', ['hold', '--fence', '--', name], { stdio: ['pipe', 'pipe', 'inherit'] });
  const exit = once(hold, 'exit');
  const lines = createInterface({ input: hold.stdout })[Symbol.asyncIterator]();
  const first = await lines.next();
  if (first.done) throw new Error(`not acquired: redlock exited with ${(await exit)[0]}`);

  const lock = new AbortController();
  (async () => {
    for await (const line of lines) if (JSON.parse(line).event === 'lost') break;
    lock.abort(new Error('the lock is lost'));
  })();
  try {
    await work(JSON.parse(first.value).fence, lock.signal);
  } finally {
    hold.stdin.end();
  }
  if ((await exit)[0] !== 0) throw new Error('the lock is lost');
}

withLock('report', async (token, signal) => {
  for (let step = 1; step <= Number(process.argv[2]); step++) {
    console.log(`step ${step} with token ${token}`);
    await sleep(100, null, { signal });
  }
}).catch((error) => {
  console.error((error.cause ?? error).message);
  process.exitCode = 1;
});
