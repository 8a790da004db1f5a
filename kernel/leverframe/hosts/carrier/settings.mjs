/** Write each value at the first of its paths that the request has, or else at the first. */
export function applySettings(request, settings = []) {
  const has = (path) => path.reduce((table, key) => table?.[key], request) !== undefined;
  for (const { paths, value } of settings) {
    const path = paths.find(has) ?? paths[0];
    const table = path.slice(0, -1).reduce((outer, key) => (outer[key] ??= {}), request);
    table[path.at(-1)] = value;
  }
}
