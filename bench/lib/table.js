const round = (value) => (value == null ? '' : Number(value.toPrecision(3)).toLocaleString('en-US'));

/**
 * Prints Markdown. `results` has a column for each subject, ours first, each with a figure for each row.
 * `peers` are the columns to compare with ours.
 */
export function printTable(title, results, peers) {
  const subjects = Object.keys(results);
  const ours = results[subjects[0]];
  const line = (cells) => console.log(`| ${cells.join(' | ')} |`);
  console.log(`\n### ${title}\n`);
  line(['', ...subjects, ...peers.map((peer) => `${peer} ÷ ours`)]);
  line(['---', ...[...subjects, ...peers].map(() => '--:')]);
  for (const row of Object.keys(ours)) {
    const ratios = peers.map((peer) =>
      !results[peer][row] || !ours[row] ? '' : `${(results[peer][row] / ours[row]).toFixed(1)}x`,
    );
    line([row, ...subjects.map((subject) => round(results[subject][row])), ...ratios]);
  }
}
