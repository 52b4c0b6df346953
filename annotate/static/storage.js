// localStorage or, in a browser that refuses it, this page's memory.
const PREFIX = "misheard:";
const memory = new Map();

export function recall(key) {
  try {
    return memory.get(key) ?? JSON.parse(localStorage.getItem(PREFIX + key));
  } catch {
    return null;
  }
}

export function keep(key, value) {
  memory.delete(key);
  try {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    if (value !== null) memory.set(key, value);
  }
}

export function recallAll(start) {
  const keys = new Set(memory.keys());
  try {
    for (const key of Object.keys(localStorage)) keys.add(key.slice(PREFIX.length));
  } catch {}
  return [...keys].filter((key) => key.startsWith(start)).map(recall).filter(Boolean);
}
