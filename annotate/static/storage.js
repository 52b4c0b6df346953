// localStorage, for browsers that allow it. Rating works without.

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`misheard:${key}`));
  } catch {
    return null;
  }
}

export function keep(key, value) {
  try {
    if (value === null) localStorage.removeItem(`misheard:${key}`);
    else localStorage.setItem(`misheard:${key}`, JSON.stringify(value));
  } catch {}
}
