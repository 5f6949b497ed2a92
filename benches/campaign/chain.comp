#version 450
#extension GL_GOOGLE_include_directive : require

// The benchmark defines OP and STEPS, and has `limbwise polyfill` write this file.
#include "u128.glsl"

struct Pair {
    U128 a;
    U128 b;
};

layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Inputs { Pair inputs[]; };
layout(std430, binding = 1) writeonly buffer Outputs { Pair outputs[]; };

void main() {
    Pair pair = inputs[gl_GlobalInvocationID.x];
    for (uint i = 0u; i < STEPS; i++) {
        pair.a = OP(pair.a, pair.b);
        pair.b = OP(pair.b, pair.a);
    }
    outputs[gl_GlobalInvocationID.x] = pair;
}
