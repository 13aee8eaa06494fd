const WORDS = `the of and to a in that is it for with as on this you be are can will not from or which have your more
  weather weekend forecast temperature Lisbon coast morning afternoon likely between around degrees however because
  function returns request value example following 12 2025 3.5 ing ed tion ly`.split(/\s+/);
const MARKS = [',', '.', ':', ' "', '"', '."', "'s", ' (', ')', '\n', '\n\n', '.\n\n', '\n- ', '\t', ' **', '`', ' \\'];
const OTHER_SCRIPTS = [
  ' café',
  ' não',
  ' —',
  ' “',
  '”',
  '°C',
  ' погода',
  ' завтра',
  '天気',
  'です',
  '。',
  ' طقس',
  ' 🙂',
];

/** Texts like those that a model streams: 70% words, 20% marks and line breaks, 10% beyond ASCII. A seed fixes them. */
export function* tokens(seed) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
  const oneOf = (choices) => choices[Math.floor(random() * choices.length)];
  for (;;) {
    const share = random();
    yield share < 0.7 ? ` ${oneOf(WORDS)}` : oneOf(share < 0.9 ? MARKS : OTHER_SCRIPTS);
  }
}
