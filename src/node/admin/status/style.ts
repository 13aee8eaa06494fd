import { Html } from '../../../server/pages/html.js';

/** What the status page adds to the style of every page. */
export const STYLE = new Html(`<style>
  h1, h3, li { overflow-wrap: anywhere } style + p { margin: .2rem 0 0 } h2 { margin-top: 2.2rem } h2 + p { margin-top: 0 }
  a { color: var(--new) } small { font-size: .87em } summary { cursor: pointer; color: var(--quiet); margin-top: .8rem }
  .segment { display: inline-block; max-width: 100%; vertical-align: top }
  .is-good { --tone: var(--good) } .is-bad { --tone: var(--bad) } .is-warn { --tone: var(--warn) } .is-new { --tone: var(--new) }
  .banner { margin: 1.2rem 0 .8rem; padding: .8rem 1rem; border-radius: 8px; font-size: 1.1rem;
    background: color-mix(in srgb, var(--tone) 13%, transparent) } .banner b { color: var(--tone) }
  .card { margin: .8rem 0; padding: .8rem 1rem; border: 1px solid var(--line); border-left: 4px solid var(--tone); border-radius: 8px }
  .card h2, .card h3 { margin: 0; font-size: 1.05rem } .card p { margin: .3rem 0 0 } .card h3 .quiet { font-weight: 400 }
  .card ol { margin: .4rem 0 0; padding-left: 1.3rem } .card li + li { margin-top: .5rem }
  .card li code { display: block; width: fit-content; margin-top: .2rem; padding: .35rem .6rem; user-select: all }
  .badge { padding: .1rem .55rem; border-radius: 1rem; font-size: .85rem; font-weight: 600; white-space: nowrap;
    color: var(--tone); background: color-mix(in srgb, var(--tone) 13%, transparent) }
  .records { font-variant-numeric: tabular-nums } .records small { display: block; color: var(--quiet) }
  .records th { font-size: .87em; white-space: nowrap } .records td { min-width: 4.5rem }
  .chart { display: grid; grid-template-columns: auto 1fr; gap: .3rem .5rem; margin: 0; font-size: .8rem; color: var(--quiet) }
  .scale { display: flex; flex-direction: column; justify-content: space-between; text-align: right; margin: -.6em 0 }
  .bars { display: flex; gap: 2px; height: 7rem; border-block: 1px solid var(--line) }
  .bars div { flex: 1; display: flex; flex-direction: column } .bars i { background: currentColor; min-height: 2px }
  .chart figcaption { grid-column: 2; display: flex; justify-content: space-between; gap: .5rem }
  .new { color: var(--new) } .old { color: var(--old) } .legend span { display: inline-block; margin-right: 1rem }
  .legend i { font-style: normal }
  @media (max-width: 44rem) {
    body { margin: 1rem auto } h1 { font-size: 1.35rem }
    .records, .records tbody { display: block } .records thead { display: none }
    .records tr { display: grid; grid-template-columns: minmax(0, 1fr) minmax(0, .7fr) minmax(0, 1.2fr); gap: .3rem .7rem; padding: .7rem 0; border-top: 1px solid var(--line) }
    .records td { padding: 0; border: 0; min-width: 0 } .records td:first-child, .records td:has(.wide) { grid-column: 1 / -1 }
    .records td:empty { display: none } .records time { white-space: normal }
    .records td:not(:first-child)::before { content: attr(data-label); display: block; font-size: .8rem; color: var(--quiet) }
  }
</style>`);
