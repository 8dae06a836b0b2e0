// The secret arrives in the fragment, which a browser sends to no server. Session storage belongs to this
// port and tab alone, so a reload works and no other loopback server can read it.
function takeSecret() {
  if (location.hash.length > 1) sessionStorage.setItem("secret", location.hash.slice(1));
  history.replaceState(null, "", "/");
}
takeSecret();
addEventListener("hashchange", takeSecret);

const WAIT_MS = 60_000;

async function request(path, options) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("secret")}` };
  let response;
  try {
    const signal = AbortSignal.timeout(WAIT_MS);
    response = await fetch(`/api/${path}`, { ...options, headers, credentials: "omit", signal });
  } catch {
    throw new Error("The review command has stopped. Run it again and open its new link.");
  }
  const answer = await response.json().catch(() => ({ error: `The server failed (${response.status}).` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { code: answer.code, paths: answer.paths });
  return answer;
}

export const get = (path, query) => request(`${path}?${new URLSearchParams(query)}`);
export const post = (path, body) => request(path, { method: "POST", body: JSON.stringify(body) });
