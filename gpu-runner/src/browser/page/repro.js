// Runs the shader of a repro.html, and shows expected against actual.

import { Gpu } from "./gpu.js";

const SHOWN_ROWS = 8;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {(number | null)[]} row */
const hex = (row) => row.map((word) => word?.toString(16).padStart(8, "0") ?? "--------").join(" ");

/** @type {{code: string, inputs: number[][], expected: (number | null)[][]}} */
const { code, inputs, expected } = JSON.parse(element("case").textContent ?? "");

/**
 * The last row is repeated to fill its workgroup, and a buffer may not be empty.
 * @param {number[][]} rows
 */
function toBuffer(rows) {
  const words = [...rows, ...Array((64 - (rows.length % 64)) % 64).fill(rows.at(-1))].flat();
  return new Uint8Array(new Uint32Array(words.length ? words : [0]).buffer);
}

async function compare() {
  const prefill = toBuffer(expected.map((row) => row.map((word) => ~(word ?? 0))));
  const dispatch = { code, input: toBuffer(inputs), prefill, workgroups: Math.ceil(inputs.length / 64), reuse: false };
  const output = new Uint32Array((await (await Gpu.open()).run(dispatch)).output);
  const wrong = expected.flatMap((row, at) => {
    const actual = [...output.subarray(at * row.length, (at + 1) * row.length)];
    const marks = row.map((word, index) => (word === null || word === actual[index] ? " " : "^").repeat(8)).join(" ");
    return marks.trim() ? [`input     ${hex(inputs[at])}\nexpected  ${hex(row)}\nactual    ${hex(actual)}\n          ${marks}`] : [];
  });
  element("rows").textContent = wrong.slice(0, SHOWN_ROWS).join("\n");
  return wrong.length ? `FAIL: wrong values in ${wrong.length} of ${inputs.length} rows` : "PASS: every value is right";
}

element("code").textContent = code;
element("browser").textContent = navigator.userAgent;
const verdict = await compare().catch((error) => `${["rejected", "lost"].includes(error.kind) ? "FAIL" : "NOT RUN"}: ${error.message}`);
element("verdict").textContent = verdict;
console.log(verdict);
