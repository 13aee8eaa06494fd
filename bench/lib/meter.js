// Preloaded into each measured process. It answers the runner's questions about CPU and memory.
process.on('message', (question) => {
  if (question === 'memory') for (let round = 0; round < 3; round++) globalThis.gc();
  if (question === 'exit') process.exit(0);
  if (question !== 'cpu' && question !== 'memory') return;
  const { user, system } = process.cpuUsage();
  process.send({ cpu: user + system, ...(question === 'memory' && process.memoryUsage()) });
});
process.on('disconnect', () => process.exit(0));
