import { openConnection } from '../client/connect.js';
import { NODE_CLIENT_PLATFORM } from './client-platform.js';

export async function cancelRemoteTask(url: string, id: string): Promise<unknown> {
  return (await openConnection(url, {}, NODE_CLIENT_PLATFORM)).cancelTask({ id });
}
