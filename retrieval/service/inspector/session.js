// The key, and whose it is. The key is kept until the tab closes.

const STORED_AS = "recallplan.key";

/** `holder` is the answer of /v1/me, and `onRefused` is called when the key stops working. */
export const session = { key: null, holder: null, onRefused: () => {} };

export const may = (action) => session.holder?.actions.includes(action) ?? false;

export const storedKey = () => withStorage((storage) => storage.getItem(STORED_AS));

export function beginSession(key, holder) {
  Object.assign(session, { key, holder });
  withStorage((storage) => storage.setItem(STORED_AS, key));
}

export function endSession() {
  Object.assign(session, { key: null, holder: null });
  withStorage((storage) => storage.removeItem(STORED_AS));
}

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // the browser blocks storage, so a reload asks for the key again
  }
}
