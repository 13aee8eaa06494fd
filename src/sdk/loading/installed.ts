import { INSTALL_ADVICE } from './modules.js';

// A static import of a missing package fails before any of our code could say what to install.
export const [core, server, client] = await Promise.all([
  import('@a2a-js/sdk'),
  import('@a2a-js/sdk/server'),
  import('@a2a-js/sdk/client'),
]).catch((cause) => {
  throw new Error(INSTALL_ADVICE, { cause });
});
