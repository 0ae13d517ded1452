// One call on the service's WebSocket.

import { withKey } from "../common/api.js";
import { asBytes, Refusal } from "../common/http.js";

/**
 * Once the service is ready: its event `ready`, a way to `send` samples and to `end` them, and
 * the promise that it has `ended`, with its last event. Those between go to `onEvent`.
 */
export const openStream = (options, onEvent) => withKey((key) => connect(key, options, onEvent));

function connect(key, options, onEvent) {
  const address = new URL("v1/stream", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = new WebSocket(address, ["phonotact", ...(key ? [asProtocol(key)] : [])]);
  const send = (data) => socket.readyState === WebSocket.OPEN && socket.send(data);
  const [opening, ending] = [Promise.withResolvers(), Promise.withResolvers()];
  const line = { send, end: () => send('{"type": "end"}'), ended: ending.promise };
  let awaited = opening;

  socket.onopen = () => send(JSON.stringify(options));
  socket.onmessage = ({ data }) => {
    const { type, ...event } = JSON.parse(data);
    if (type === "error") awaited.reject(new Refusal(event.status, event));
    else if (type === "end") ending.resolve(event);
    else if (type !== "ready") onEvent(type, event);
    else {
      opening.resolve({ ...line, ready: event });
      awaited = ending;
    }
  };
  socket.onclose = () => {
    const detail =
      awaited === opening ? "the service cannot be reached" : "the connection was lost";
    awaited.reject(new Refusal(0, { detail }));
  };
  return opening.promise;
}

/** A page can give a socket no header, so the key goes as a subprotocol, in base64url. */
const asProtocol = (key) =>
  `key.${btoa(asBytes(key)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
