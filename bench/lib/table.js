const round = (value) => (value == null ? '' : Number(value.toPrecision(3)).toLocaleString('en-US'));
const ratio = (one, other) => (one && other ? `${(one / other).toFixed(one < 2 * other ? 2 : 1)}x` : '');

/**
 * Prints Markdown. `results` has a column for each subject, ours first, each with a figure for each row.
 * `peers` are the columns to compare with ours, and `floors` those that ours is compared with.
 */
export function printTable(title, results, peers, floors = []) {
  const subjects = Object.keys(results);
  const ours = results[subjects[0]];
  const line = (cells) => console.log(`| ${cells.join(' | ')} |`);
  console.log(`\n### ${title}\n`);
  line(['', ...subjects, ...peers.map((peer) => `${peer} ÷ ours`), ...floors.map((floor) => `Ours ÷ ${floor}`)]);
  line(['---', ...[...subjects, ...peers, ...floors].map(() => '--:')]);
  for (const row of Object.keys(ours)) {
    const ratios = [
      ...peers.map((peer) => ratio(results[peer][row], ours[row])),
      ...floors.map((floor) => ratio(ours[row], results[floor][row])),
    ];
    line([row, ...subjects.map((subject) => round(results[subject][row])), ...ratios]);
  }
}
