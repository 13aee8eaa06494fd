import { mapConcurrently } from '../model/async.js';
import { type CheckOptions, check } from './check.js';
import { type FleetReport, passes, type Report } from './report.js';

const AT_ONCE = 4;

/** Checks the agent at `url` or, if that is a fleet's root, each agent that it lists. */
export async function checkAll(url: URL, options: CheckOptions): Promise<Report | FleetReport> {
  const listed = new Set<string>();
  const report = await check(url, { ...options, onListed: (agentUrl) => listed.add(agentUrl) });
  if (listed.size === 0) return report;
  const agents = await mapConcurrently([...listed], AT_ONCE, async (href) => {
    const agentUrl = new URL(href);
    const own = await check(agentUrl, options);
    return { url: agentUrl.origin + agentUrl.pathname, ok: passes(own), ...own };
  });
  return { ok: agents.every(({ ok }) => ok), agents };
}
