// Starts the two agents that the desk delegates to.
import './billing.ts';
import './shipping.ts';
