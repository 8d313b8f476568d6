// The console is a client of the REST API and nothing more, so it can do only what its token may.

const TOKEN = 'sluice.token';
const READ_TIMEOUT_MS = 40_000;
const ACTION_TIMEOUT_MS = 300_000;

export const storedToken = () => sessionStorage.getItem(TOKEN) ?? '';

export const storeToken = (token) => sessionStorage.setItem(TOKEN, token);

/**
 * Gets a resource, or with a body posts to it. The suffix is a verb or a query.
 *
 * An error has the API's `code`, such as NOT_FOUND. It is `pending` if the action is stored and will take effect, and `uncertain`
 * if the server may have carried it out. A refusal of the stored token also raises the window's event `unauthenticated`.
 */
export async function call(name, suffix = '', { body, method = body ? 'POST' : 'GET', signal, token = storedToken() } = {}) {
  const timeout = AbortSignal.timeout(body ? ACTION_TIMEOUT_MS : READ_TIMEOUT_MS);
  const response = await fetch(`/v1/${name.split('/').map(encodeURIComponent).join('/')}${suffix}`, {
    method,
    body: body && JSON.stringify(body),
    headers: { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }) },
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    cache: 'no-store',
  }).catch(unanswered);
  if (response.ok) return response.json().catch(unanswered);

  // A proxy's error is not JSON.
  const { error = {} } = await response.json().catch(() => ({}));
  if (response.status === 401 && token === storedToken()) window.dispatchEvent(new Event('unauthenticated'));
  // The API repeats Google's wording for a missing resource, because programs match it.
  const message = error.message?.replace(/^Resource not found \(resource=(.*)\)\.$/, '“$1” does not exist.');
  throw Object.assign(new Error(message ?? `The server answered with the status ${response.status}.`), {
    code: error.status,
    pending: error.details?.some(({ reason }) => reason === 'COMMAND_PENDING'),
    uncertain: response.status >= 500,
  });
}

function unanswered() {
  throw Object.assign(new Error('The server does not answer.'), { uncertain: true });
}

export const post = (name, verb, body = {}) => call(name, `:${verb}`, { body });

export const query = (parameters) => `?${new URLSearchParams(parameters)}`;

export async function listAll(project, collection) {
  const all = [];
  let pageToken = '';
  do {
    const page = await call(`projects/${project}/${collection}`, query({ pageSize: 1000, pageToken }));
    all.push(...(page[collection] ?? []));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return all;
}
