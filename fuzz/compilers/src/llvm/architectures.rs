//! The processors that `llc` compiles for, and how a program for each runs with no system library.

/// The `cpu` axis: what any such processor has, then more and more.
pub(super) const CPUS: [&str; 3] = ["base", "newer", "newest"];

#[derive(Debug)]
pub(super) struct Architecture {
    pub name: &'static str,
    pub triple: &'static str,
    /// The emulator's command.
    pub qemu: &'static str,
    /// For each of `CPUS`: `llc`'s arguments, and instructions that only such a processor runs.
    pub cpus: [(&'static str, &'static str); 3],
    /// The type of a register, the instruction of a system call, and its constraints.
    pub system_call: [&'static str; 3],
    /// The numbers of `read`, `write` and `exit`.
    pub numbers: [u32; 3],
}

#[rustfmt::skip]
pub(super) const ARCHITECTURES: &[Architecture] = &[
    Architecture {
        name: "x86_64", triple: "x86_64-linux-gnu", qemu: "qemu-x86_64 -cpu max",
        cpus: [("-mcpu=x86-64", ""), ("-mcpu=x86-64-v3", AVX2), ("-mcpu=x86-64-v4", "vpabsq %ymm0, %ymm0; kxorq %k1, %k1, %k1")],
        system_call: ["i64", "syscall", "={rax},{rax},{rdi},{rsi},{rdx},~{rcx},~{r11}"], numbers: [0, 1, 60],
    },
    Architecture {
        name: "i686", triple: "i686-linux-gnu", qemu: "qemu-i386 -cpu max",
        cpus: [("-mcpu=i686", ""), ("-mcpu=nehalem", "popcnt %eax, %eax"), ("-mcpu=haswell", AVX2)],
        system_call: ["i32", "int $$0x80", "={eax},{eax},{ebx},{ecx},{edx}"], numbers: [3, 4, 1],
    },
    Architecture {
        name: "aarch64", triple: "aarch64-linux-gnu", qemu: "qemu-aarch64 -cpu max",
        cpus: [("-mcpu=generic", ""), ("-mattr=+v8.5a,+dotprod,+sha3", "udot v0.4s, v0.16b, v0.16b"), ("-mattr=+v8.5a,+sve2", "mul z0.d, z0.d, z0.d")],
        system_call: ["i64", "svc 0", "={x0},{x8},{x0},{x1},{x2}"], numbers: [63, 64, 93],
    },
    Architecture {
        name: "arm", triple: "armv7-linux-gnueabihf", qemu: "qemu-arm -cpu max",
        cpus: [("-mattr=+hwdiv-arm,+vfp3,-neon", ""), ("-mattr=+hwdiv-arm,+neon", "vmov.i32 q0, #0"), ("-mcpu=cortex-a53 -mattr=+thumb-mode", "crc32w r0, r0, r0")],
        system_call: ["i32", "svc 0", "={r0},{r7},{r0},{r1},{r2}"], numbers: [3, 4, 1],
    },
    Architecture {
        name: "riscv64", triple: "riscv64-linux-gnu", qemu: "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,zbkb=true",
        cpus: [("-mattr=+m,+a,+f,+d,+c", ""), ("-mattr=+m,+a,+f,+d,+c,+zba,+zbb,+zbs", "clz a0, a0; sh1add a0, a0, a0"), ("-mattr=+m,+a,+f,+d,+c,+zba,+zbb,+zbs,+zbkb,+v", "vsetvli a0, zero, e8, m1, ta, ma; brev8 a0, a0")],
        system_call: ["i64", "ecall", "={x10},{x17},{x10},{x11},{x12}"], numbers: [63, 64, 93],
    },
    Architecture {
        name: "ppc64le", triple: "powerpc64le-linux-gnu", qemu: "qemu-ppc64le -cpu power10",
        cpus: [("-mcpu=pwr8", ""), ("-mcpu=pwr9", "cnttzd 3, 3"), ("-mcpu=pwr10", "setbc 3, 0")],
        system_call: ["i64", "sc", "={r3},{r0},{r3},{r4},{r5},~{r6},~{r7},~{r8},~{r9},~{r10},~{r11},~{r12},~{cr0},~{ctr}"], numbers: [3, 4, 1],
    },
];

const AVX2: &str = "vpabsd %ymm0, %ymm0; shlx %eax, %eax, %eax";

impl Architecture {
    pub fn register_bits(&self) -> u32 {
        if self.system_call[0] == "i64" { 64 } else { 32 }
    }

    /// The entry point, which first runs `probe`, and all that the harness and compiled code may call.
    pub fn runtime(&self, probe: &str) -> String {
        let ([word, instruction, constraints], [read, write, exit]) =
            (self.system_call, self.numbers);
        let cast = if word == "i64" { "bitcast" } else { "trunc" };
        let call = |number, arguments| {
            format!(
                "call {word} asm sideeffect \"{instruction}\", \"{constraints},~{{memory}}\"({word} {number}, {arguments})"
            )
        };
        let mut text = format!(
            "define void @_start() \"stackrealign\" {{\n  call void asm sideeffect \"{probe}\", \"\"()\n  call i32 @main()\n  {}\n  unreachable\n}}\n",
            call(exit, format!("{word} 0, {word} 0, {word} 0"))
        );
        for (name, number, stream) in [("read", read, 0), ("write", write, 1)] {
            let call = call(number, format!("{word} {stream}, ptr %bytes, {word} %size"));
            text += &format!(
                "define i64 @{name}(i32, ptr %bytes, i64 %wide) noinline {{\n  %size = {cast} i64 %wide to {word}\n  {call}\n  ret i64 0\n}}\n"
            );
        }
        let (double, mode) = if word == "i64" { ("i128", "ti3") } else { ("i64", "di3") };
        text + &include_str!("runtime.ll")
            .replace("WORD", word)
            .replace("DOUBLE", double)
            .replace("MODE", mode)
    }
}
