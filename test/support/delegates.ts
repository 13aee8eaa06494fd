import { join } from 'node:path';
import { expect } from 'vitest';
import { connect, postgresStore, RemoteA2aAgent, sqliteStore, textOf } from '../../src/index.ts';
import { startStockAgent } from '../peers/index.js';
import { scratchFolder } from './cli.ts';
import { POSTGRES_URL, scratchDatabase } from './hosting.ts';
import { closing } from './mock-agent.ts';

/** An agent to delegate to, with a record of what it is sent. `make` gives another client, as a new process has. */
export async function watched(url, options) {
  const [sent, tasks] = [[], new Map()];
  const watch = (call, next) => {
    if (call.operation !== 'sendStreamingMessage') return next(call);
    sent.push(call.request.message);
    const onEvent = (event) => {
      if (event.task) tasks.set(event.task.id, event.task.contextId);
      return call.onEvent(event);
    };
    return next({ ...call, onEvent });
  };
  const direct = await connect(url, options);
  const make = () => new RemoteA2aAgent(url, { ...options, interceptors: [watch] });
  const stateOf = async (id) => (await direct.getTask({ id })).status.state.replace('TASK_STATE_', '');
  const states = () => Promise.all([...tasks.keys()].map(stateOf));
  return {
    url,
    make,
    sent,
    states,
    remote: make(),
    heard: () => sent.map((message) => textOf(message)),
    ids: () => [...tasks].flat(),
    contexts: () => [...tasks.values()],
    expectStates: (...expected) => expect.poll(states, { interval: 10, timeout: 5000 }).toEqual(expected),
  };
}

export const stockDelegate = async (version) => watched(closing(await startStockAgent({ version })).url);

export const bothStock = () => Promise.all([stockDelegate('0.3'), stockDelegate('1.0')]);

/** `share` resolves with a function that opens the same database each time, as each replica does. */
export const SHARED_STORES = [
  {
    name: 'SQLite',
    async share() {
      const file = join(scratchFolder(), 'tasks.db');
      return () => sqliteStore(file);
    },
  },
  {
    name: 'PostgreSQL',
    skip: !POSTGRES_URL,
    async share() {
      const url = await scratchDatabase();
      return () => postgresStore(url);
    },
  },
];
