// What the owner of a device sees and does.

import { post, work } from "./connection.js";
import { Fault, findAdapter } from "./gpu.js";

const RETRY_MILLISECONDS = 1000;
const IDLE_MILLISECONDS = 3000;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const nameField = /** @type {HTMLInputElement} */ (element("name"));
const options = new URLSearchParams(location.hash.slice(1));
let stop = new AbortController();

/**
 * @param {"ready" | "working" | "waiting" | "unable"} state
 * @param {string} text
 */
function say(state, text) {
  document.body.dataset.state = state;
  nameField.disabled = state !== "ready";
  if (element("status").textContent !== text) element("status").textContent = text;
}

/** @param {import("./connection.js").Status} status */
function showCounts({ programs, findings }) {
  element("programs").textContent = programs.toLocaleString();
  element("found").textContent = String(findings.length);
  const list = element("findings");
  if (list.children.length !== findings.length) {
    list.replaceChildren(...findings.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
  }
}

/** @param {unknown} error */
function showUnable(error) {
  const message = error instanceof Error ? error.message : String(error);
  say("unable", message);
  post("unable", message, new AbortController().signal).catch(() => {});
}

/** @param {AbortSignal} signal */
async function stayConnected(signal) {
  const device = { name: localStorage.deviceName, key: localStorage.deviceKey };
  let lastJob = performance.now();
  while (!signal.aborted) {
    try {
      await work(device, signal, (status) => {
        if (status.job) lastJob = performance.now();
        const isIdle = performance.now() - lastJob > IDLE_MILLISECONDS;
        say("working", isIdle ? "Connected, and waiting for work." : "Checking. Keep this tab in front.");
        showCounts(status);
      });
    } catch (error) {
      if (signal.aborted) return;
      const kind = error instanceof Fault && error.kind;
      if (kind === "refused") {
        sessionStorage.removeItem("started");
        return say("ready", /** @type {Fault} */ (error).message);
      }
      if (kind === "unusable") showUnable(error);
      else say("waiting", "Limbwise does not answer. Trying again…");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

/** Starts or stops work, by what the owner chose and whether the tab shows. */
async function update() {
  stop.abort();
  stop = new AbortController();
  const { signal } = stop;
  if (!sessionStorage.started) return say("ready", "Nothing runs until you press Start.");
  if (document.hidden) return say("waiting", "Paused while this tab is hidden.");
  say("waiting", "Waiting for another tab of this page to stop…");
  const awake = navigator.wakeLock?.request("screen").catch(() => {});
  await navigator.locks.request("limbwise", { signal }, () => stayConnected(signal)).catch(() => {});
  (await awake)?.release();
}

function start() {
  localStorage.deviceName = nameField.value.trim() || localStorage.deviceName;
  nameField.value = localStorage.deviceName;
  // It outlasts a reload, but not the tab.
  sessionStorage.started = "yes";
  update();
}

try {
  localStorage.deviceKey ??= crypto.getRandomValues(new Uint32Array(2)).join("-");
  localStorage.deviceName ??= `device-${localStorage.deviceKey.slice(-6)}`;
  nameField.value = options.get("start") || localStorage.deviceName;
  await findAdapter();
  element("form").addEventListener("submit", (event) => {
    event.preventDefault();
    start();
  });
  element("stop").addEventListener("click", () => {
    sessionStorage.removeItem("started");
    update();
  });
  document.addEventListener("visibilitychange", update);
  addEventListener("pagehide", () => stop.abort());
  if (options.has("start")) start();
  else update();
} catch (error) {
  showUnable(error);
}
