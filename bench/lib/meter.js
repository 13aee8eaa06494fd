// Preloaded into each measured process. It answers the runner's questions about CPU and memory.
process.on('message', (question) => {
  if (question === 'memory') for (let round = 0; round < 3; round++) globalThis.gc();
  if (question === 'exit') process.exit(0);
  if (question === 'an hour later') {
    const { now } = Date;
    Date.now = () => now() + 3_600_000;
    process.send({});
  }
  if (question !== 'cpu' && question !== 'memory') return;
  const { user, system } = process.cpuUsage();
  process.send({
    cpu: user + system,
    diskBytes: process.resourceUsage().fsWrite * 512,
    ...(question === 'memory' && process.memoryUsage()),
  });
});
process.on('disconnect', () => process.exit(0));
