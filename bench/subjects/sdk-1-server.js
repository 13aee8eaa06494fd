// SDK 1.3.0 on Express, with its 0.3 compatibility on. Usage: [SQLite file]
import { execFileSync } from 'node:child_process';
import { AgentCard } from 'a2a-sdk-1';
import { LegacyA2AService, legacyGrpcService } from 'a2a-sdk-1/compat/v0_3/server/grpc';
import { DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-1/server';
import { DatabaseTaskStore } from 'a2a-sdk-1/server/database';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from 'a2a-sdk-1/server/express';
import { A2AService, grpcService } from 'a2a-sdk-1/server/grpc';
import express from 'express';
import { Kysely, SqliteDialect } from 'kysely';
import Sqlite from 'libsql';
import { listen, listenGrpc } from '../../test/peers/listen.js';
import { path } from '../lib/processes.js';
import { CARD, executor10 } from './executors.js';

/** On the same driver as ours, and as durable: a write-ahead log, synced at each commit. */
function databaseStore(file) {
  const database = new Sqlite(file);
  database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  database.exec(
    execFileSync(
      process.execPath,
      [path('node_modules/a2a-sdk-1/dist/cli/a2a_db.js'), 'upgrade', '--sql', '--dialect', 'sqlite'],
      { encoding: 'utf8' },
    ),
  );
  const prepare = (sql) => {
    const statement = database.prepare(sql);
    return {
      reader: /^select/i.test(sql),
      all: (values) => statement.all(values),
      run: (values) => statement.run(values),
    };
  };
  return new DatabaseTaskStore(new Kysely({ dialect: new SqliteDialect({ database: { prepare } }) }));
}

const app = express();
const server = await listen(app);
const grpc = await listenGrpc(server);
const { url } = server;
const supportedInterfaces = ['1.0', '0.3'].flatMap((protocolVersion) =>
  ['JSONRPC', 'HTTP+JSON', 'GRPC'].map((protocolBinding) => ({
    url: protocolBinding === 'GRPC' ? grpc.address : url,
    protocolBinding,
    protocolVersion,
  })),
);
const card = AgentCard.fromJSON({
  ...CARD,
  supportedInterfaces,
  capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true },
});
const store = process.argv[2] ? databaseStore(process.argv[2]) : new InMemoryTaskStore();
const requestHandler = new DefaultRequestHandler(
  card,
  store,
  executor10,
  undefined,
  undefined,
  undefined,
  async () => card,
);
const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat: { enabled: true } };
const [jsonRpc, rest] = [jsonRpcHandler(options), restHandler(options)];
app.use(express.json({ limit: '40mb' }));
app.use(
  '/.well-known/agent-card.json',
  agentCardHandler({ agentCardProvider: requestHandler, legacyCompat: options.legacyCompat }),
);
app.use((request, response, next) => (request.path === '/' ? jsonRpc : rest)(request, response, next));
grpc.server.addService(A2AService, grpcService(options));
grpc.server.addService(LegacyA2AService, legacyGrpcService(options));
console.log(url);
