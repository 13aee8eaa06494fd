import { convert, parseJson, stringifyJson } from 'a2a-interop/wire';

const to10 = (text) => stringifyJson(convert('message', parseJson(text), { from: '0.3', to: '1.0' }));

/** Converts one message at the top level, and one for each request. */
export default ({ message }) => {
  const early = to10(message);
  return async (request) => Response.json([early, to10((await request.json()).message)]);
};
