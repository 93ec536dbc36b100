/**
 * Send JSON to api/ACTION and return the reply. A refusal, or no reply before `signal` aborts, throws an error that a
 * person can read. Its `status` is that of the server's own refusal, if there was one.
 */
export async function post(action, body, signal) {
  let response, reply;
  try {
    response = await fetch(`api/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal,
    });
    reply = await response.json(); // a proxy's error page is not JSON
  } catch {
    throw new Error("The server does not answer. Start Affetto again, then try once more.");
  }
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}
