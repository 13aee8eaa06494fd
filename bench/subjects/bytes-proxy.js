// The floor for any gateway: it copies bytes, and reads none of them.
import { Pool } from 'undici';
import { listen } from '../../test/peers/listen.js';

const pool = new Pool(process.argv[2], { bodyTimeout: 0 });
const { url } = await listen((request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const headers = { 'content-type': 'application/json', 'a2a-version': request.headers['a2a-version'] };
    pool.dispatch(
      { path: request.url, method: request.method, headers, body: Buffer.concat(chunks) },
      {
        onRequestStart: (controller) =>
          response.on('close', () => response.writableEnded || controller.abort(new Error('The caller left'))),
        onResponseStart: (_controller, status, { 'content-type': type }) =>
          response.writeHead(status, { 'content-type': type }),
        onResponseData: (_controller, chunk) => response.write(chunk),
        onResponseEnd: () => response.end(),
        onResponseError: () => response.destroy(),
      },
    );
  });
});
console.log(url);
