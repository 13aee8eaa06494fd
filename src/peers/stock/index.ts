import type { StockClient } from './client.js';
import { go2StockClient, go03StockClient } from './go-sdk.js';
import { jsStockClients } from './js-sdk.js';
import { pythonStockClients } from './python-sdk.js';

/** The clients that `check` speaks for. Nothing else imports this folder, so it stays out of bundles. */
export const STOCK_CLIENTS: readonly StockClient[] = [
  ...jsStockClients,
  ...pythonStockClients,
  go03StockClient,
  go2StockClient,
];
