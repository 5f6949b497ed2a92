// Joins the command that serves this page, and runs the shaders that it sends.

import { Fault, findAdapter, Gpu } from "./gpu.js";

/**
 * @typedef {object} Status
 * @property {number} programs
 * @property {string[]} findings
 * @property {{id: number, code: string, inputBytes: number, workgroups: number, reuse: boolean}} [job]
 */

/** The command answers a poll every second. */
const REQUEST_MILLISECONDS = 30_000;

/**
 * @param {string} path
 * @param {BodyInit} body
 * @param {AbortSignal} signal
 */
export async function post(path, body, signal) {
  const limit = AbortSignal.any([signal, AbortSignal.timeout(REQUEST_MILLISECONDS)]);
  const response = await fetch(path, { method: "POST", body, signal: limit });
  if (!response.ok) throw new Fault(response.status === 409 ? "refused" : "lost", await response.text());
  return response;
}

/** Chromium's user agent has only the major version, and one system version for all. */
async function describeBrowser() {
  /** @type {{fullVersionList?: {brand: string, version: string}[], platform?: string, platformVersion?: string}} */
  const hints = await Reflect.get(navigator, "userAgentData")?.getHighEntropyValues(["fullVersionList", "platformVersion"]) ?? {};
  const brands = (hints.fullVersionList ?? []).filter((it) => !it.brand.includes("Brand"));
  const brand = brands.find((it) => it.brand !== "Chromium") ?? brands[0];
  const agent = navigator.userAgent;
  const [, product = "Unknown", version = ""] = agent.match(/(Firefox|Chrome|Version)\/([\d.]+)/) ?? [];
  const system = agent.match(/Windows|Android|iPhone OS [\d_]+|iPad|Mac OS|CrOS|Linux(?!; Android)/)?.[0] ?? "";
  return {
    browser: brand?.brand ?? product.replace("Version", "Safari"),
    version: brand?.version ?? version,
    system: `${system} ${hints.platformVersion ?? ""}`.trim(),
  };
}

/**
 * Works until `stop` is aborted or a request fails. The command then queues the unanswered jobs again.
 * @param {{name: string, key: string}} device
 * @param {AbortSignal} stop
 * @param {(status: Status) => void} show
 */
export async function work(device, stop, show) {
  const { vendor, architecture, device: model, description, isFallbackAdapter } = (await findAdapter()).info;
  const gpu = { vendor, architecture, device: model, description };
  const hello = { ...device, ...(await describeBrowser()), gpu, software: isFallbackAdapter === true };
  const page = await (await post("join", JSON.stringify(hello), stop)).text();
  const failed = new AbortController();
  const signal = AbortSignal.any([stop, failed.signal]);
  const leave = () => navigator.sendBeacon(`${page}/leave`);
  // This has to be sent at once, as the page may be closing.
  signal.addEventListener("abort", leave);
  /** @type {Promise<Gpu> | undefined} */
  let opened;

  /**
   * A new device is asked for only with the next job, which the command holds back after a reset.
   * @param {import("./gpu.js").Dispatch} dispatch
   * @returns {Promise<[string, BodyInit]>}
   */
  async function answer(dispatch) {
    opened ??= Gpu.open();
    const used = opened;
    try {
      const { output, milliseconds } = await (await used).run(dispatch);
      return [`output?microseconds=${Math.round(milliseconds * 1000)}`, output];
    } catch (error) {
      // Without a device, the page leaves until it can have one again.
      if (!(error instanceof Fault) || error.kind === "unusable") throw error;
      if (opened === used && error.kind === "lost") close();
      return [error.kind, error.message.slice(0, 2000)];
    }
  }

  function close() {
    opened?.then((it) => it.device.destroy()).catch(() => {});
    opened = undefined;
  }

  try {
    for (;;) {
      const bytes = new Uint8Array(await (await post(`${page}/poll`, "", signal)).arrayBuffer());
      const newline = bytes.indexOf(10);
      /** @type {Status} */
      const status = JSON.parse(new TextDecoder().decode(bytes.subarray(0, newline)));
      show(status);
      const { job } = status;
      if (job) {
        const buffers = bytes.subarray(newline + 1);
        answer({ ...job, input: buffers.subarray(0, job.inputBytes), prefill: buffers.subarray(job.inputBytes) })
          .then(([kind, body]) => post(`${page}/${job.id}/${kind}`, body, signal))
          .catch(() => failed.abort());
      }
    }
  } finally {
    failed.abort();
    close();
  }
}
