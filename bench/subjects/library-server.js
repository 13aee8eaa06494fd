// toA2a with its defaults, as a program of the user's own would run it.
import { toA2a } from '../../dist/index.js';
import echo from './echo.js';

console.log((await toA2a(echo).listen(0)).url);
