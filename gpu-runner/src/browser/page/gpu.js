// Runs one WGSL shader on byte buffers. The page and each finding's repro.html share this.

/** Why a shader has no output. Its kind is "rejected", "exhausted", "lost" or "unusable". */
export class Fault extends Error {
  /**
   * @param {string} kind
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/**
 * @typedef {object} Dispatch
 * @property {string} code
 * @property {Uint8Array<ArrayBuffer>} input
 * @property {Uint8Array<ArrayBuffer>} prefill What the output buffer holds beforehand.
 * @property {number} workgroups
 * @property {boolean} reuse Whether an earlier pipeline of the same code will do.
 */

const KEPT_PIPELINES = 64;
const POLL_MILLISECONDS = 4;
const ADAPTER_TRIES = 12;

const pause = () => new Promise((resolve) => setTimeout(resolve, 250));

/** @returns {Promise<GPUAdapter>} */
export async function findAdapter() {
  if (!isSecureContext) {
    throw new Fault("unusable", "This address is not secure, and WebGPU needs HTTPS or localhost.");
  }
  if (!navigator.gpu) {
    throw new Fault("unusable", "This browser has no WebGPU. Update it, or turn WebGPU on in its settings.");
  }
  // There is none while the browser's GPU process starts, or starts again.
  for (let tries = 0; tries < ADAPTER_TRIES; tries++) {
    const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
    if (adapter) return adapter;
    await pause();
  }
  throw new Fault("unusable", "This browser has WebGPU, but has blocked or cannot find the GPU. Restarting it may help.");
}

export class Gpu {
  /** @type {Map<string, GPUComputePipeline>} */
  #pipelines = new Map();
  /** @type {string | undefined} */
  loss;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    this.lost = device.lost.then((info) => {
      this.loss = info.message || info.reason;
    });
    /** @type {GPUBufferBindingType[]} */
    const types = ["read-only-storage", "storage"];
    const visibility = GPUShaderStage.COMPUTE;
    this.bindings = device.createBindGroupLayout({
      entries: types.map((type, binding) => ({ binding, visibility, buffer: { type } })),
    });
    this.layout = device.createPipelineLayout({ bindGroupLayouts: [this.bindings] });
  }

  static async open() {
    return new Gpu(await (await findAdapter()).requestDevice());
  }

  /**
   * @param {Dispatch} dispatch
   * @returns {Promise<{output: ArrayBuffer, milliseconds: number}>}
   */
  async run(dispatch) {
    let stage = "while the shader was compiled";
    try {
      const pipeline = await this.#compile(dispatch);
      if (this.loss === undefined) stage = "while the shader ran";
      const start = performance.now();
      const output = await this.#execute(pipeline, dispatch);
      return { output, milliseconds: performance.now() - start };
    } catch (error) {
      // A lost device fails its calls a little before it says that it is lost.
      await Promise.race([this.lost, pause()]);
      if (this.loss !== undefined) throw new Fault("lost", `${stage}: ${this.loss}`);
      throw error instanceof Fault ? error : new Fault("lost", `${stage}: ${error}`);
    }
  }

  /** @param {Dispatch} dispatch */
  async #compile({ code, reuse }) {
    const kept = reuse && this.#pipelines.get(code);
    if (kept) return kept;
    // The scope only keeps the error off the console; the pipeline reports it.
    this.device.pushErrorScope("validation");
    const module = this.device.createShaderModule({ code });
    this.device.popErrorScope().catch(() => {});
    const compute = { module, entryPoint: "main" };
    const pipeline = await this.device.createComputePipelineAsync({ layout: this.layout, compute }).catch(async (error) => {
      const errors = (await module.getCompilationInfo()).messages.filter((it) => it.type === "error");
      const lines = errors.map((it) => `${it.lineNum}:${it.linePos}: ${it.message}`);
      throw new Fault("rejected", lines.join("\n") || String(error));
    });
    this.#pipelines.set(code, pipeline);
    for (const old of [...this.#pipelines.keys()].slice(0, -KEPT_PIPELINES)) this.#pipelines.delete(old);
    return pipeline;
  }

  /**
   * @param {GPUComputePipeline} pipeline
   * @param {Dispatch} dispatch
   */
  async #execute(pipeline, { input, prefill, workgroups }) {
    const { device } = this;
    const { STORAGE, COPY_DST, COPY_SRC, MAP_READ } = GPUBufferUsage;
    // Nothing else can go wrong in these calls but a limit or the memory.
    device.pushErrorScope("validation");
    device.pushErrorScope("out-of-memory");
    const buffers = [input, prefill].map((bytes) => {
      const buffer = device.createBuffer({ size: bytes.length, usage: STORAGE | COPY_DST | COPY_SRC });
      device.queue.writeBuffer(buffer, 0, bytes);
      return buffer;
    });
    const readback = device.createBuffer({ size: prefill.length, usage: MAP_READ | COPY_DST });
    const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: this.bindings, entries }));
    pass.dispatchWorkgroups(workgroups);
    pass.end();
    encoder.copyBufferToBuffer(buffers[1], 0, readback, 0, prefill.length);
    device.queue.submit([encoder.finish()]);
    const errors = Promise.all([device.popErrorScope(), device.popErrorScope()]);
    // Firefox looks for finished work only ten times a second, and at each submission.
    const polling = setInterval(() => navigator.userAgent.includes("Firefox") && device.queue.submit([]), POLL_MILLISECONDS);
    try {
      const [mapped] = await Promise.allSettled([readback.mapAsync(GPUMapMode.READ)]);
      const error = (await errors).find(Boolean);
      if (error) throw new Fault("exhausted", error.message);
      if (mapped.status === "rejected") throw mapped.reason;
      return readback.getMappedRange().slice(0);
    } finally {
      clearInterval(polling);
      for (const buffer of [...buffers, readback]) buffer.destroy();
    }
  }
}
