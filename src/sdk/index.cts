// a2a-interop/sdk for `require`. It binds the SDK's CommonJS build, which is the copy that such a program has.
import bind = require('./bind.js');

interface Installed {
  core: object;
  server: typeof import('@a2a-js/sdk/server');
  client: typeof import('@a2a-js/sdk/client');
}

function requireSdk(): Installed {
  try {
    return {
      core: require('@a2a-js/sdk'),
      server: require('@a2a-js/sdk/server'),
      client: require('@a2a-js/sdk/client'),
    };
  } catch (cause) {
    throw new Error(bind.INSTALL_ADVICE, { cause });
  }
}

const shim: bind.Shim<Installed> = bind.bindSdk(requireSdk());

export = shim;
