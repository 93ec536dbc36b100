// What the browser keeps between visits. One that is set to keep nothing still remembers while the page is open.

const meanwhile = new Map();

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key)) ?? meanwhile.get(key);
  } catch {
    return meanwhile.get(key);
  }
}

export function remember(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    meanwhile.set(key, value);
  }
}
