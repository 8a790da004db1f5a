// Leverframe's entry for $title. `leverframe disconnect $host` removes it.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const state = $state;

export default async function (host) {
  try {
    const install = readFileSync(state + "/install", "utf8");
    const { attach } = await import(pathToFileURL(install + "/hosts/$host/carrier.mjs").href);
    return await attach(host, { state, install });
  } catch (error) {
    const reason =
      "Leverframe is connected to $title, but cannot be loaded (" + error.message + "). The user " +
      "can run `leverframe doctor` to find the cause, or `leverframe disconnect $host` to work " +
      "without it. If Leverframe is uninstalled, delete " + $path + ".";
$refusal
  }
}
