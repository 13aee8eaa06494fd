import echo from './echo.js';

/** Only an authenticated caller gets an extended card. */
export const authenticate = () => 'bench';
export default { ...echo, extendedCard: { description: 'Repeats, for those it knows' } };
