// The part of HLSL that the polyfills on 64-bit limbs use, for a C++ compiler. The bit functions
// take 32 bits only, and a wider operand is an error.
#pragma once

typedef unsigned int uint;
typedef unsigned long long uint64_t;

template <typename T> T min(T a, T b) { return b < a ? b : a; }

inline uint countbits(uint a) { return __builtin_popcount(a); }
inline uint firstbithigh(uint a) { return a ? 31 - __builtin_clz(a) : ~0u; }
inline uint firstbitlow(uint a) { return a ? __builtin_ctz(a) : ~0u; }

inline uint reversebits(uint a) {
    uint reversed = 0;
    for (uint bit = 0; bit < 32; bit++) reversed = reversed << 1 | (a >> bit & 1);
    return reversed;
}

uint countbits(uint64_t) = delete;
uint firstbithigh(uint64_t) = delete;
uint firstbitlow(uint64_t) = delete;
uint reversebits(uint64_t) = delete;
