#version 450
// P-256's field in Montgomery form, with the highest limb first, native carries and `out` parameters.
const uint P[8] = uint[](~0u, 1u, 0u, 0u, 0u, ~0u, ~0u, ~0u);
uint ZERO[8] = uint[](0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u);

uint add256(out uint r[8], uint a[8], uint b[8]) {
    uint carry = 0u, first, second;
    for (int i = 7; i >= 0; i--) {
        r[i] = uaddCarry(uaddCarry(a[i], b[i], first), carry, second);
        carry = first | second;
    }
    return carry;
}

uint sub256(inout uint a[8], uint b[8]) {
    uint borrow = 0u, first, second;
    for (int i = 7; i >= 0; i--) {
        a[i] = usubBorrow(usubBorrow(a[i], b[i], first), borrow, second);
        borrow = first | second;
    }
    return borrow;
}

void finish(inout uint a[8], uint overflow) {
    uint less[8] = a;
    if (sub256(less, P) <= overflow) a = less;
}

void fp_add(out uint r[8], uint a[8], uint b[8]) {
    uint overflow = add256(r, a, b);
    finish(r, overflow);
}

void fp_sub(out uint r[8], uint a[8], uint b[8]) {
    if (sub256(a, b) == 1u) add256(r, a, P); else r = a;
}

// Adds x * y to t[1..8], and the carry to t[0]. Gives the carry out of that.
uint add_row(inout uint t[9], uint x[8], uint y) {
    uint carry = 0u, high, low, first, second;
    for (int j = 7; j >= 0; j--) {
        umulExtended(x[j], y, high, low);
        t[j + 1] = uaddCarry(uaddCarry(low, carry, first), t[j + 1], second);
        carry = high + first + second;
    }
    t[0] = uaddCarry(t[0], carry, first);
    return first;
}

void fp_mul(out uint r[8], uint a[8], uint b[8]) {
    uint t[9] = uint[](0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u);
    for (int i = 7; i >= 0; i--) {
        uint top = add_row(t, a, b[i]);
        top += add_row(t, P, t[8]);
        for (int j = 8; j > 0; j--) t[j] = t[j - 1];
        t[0] = top;
    }
    for (int j = 0; j < 8; j++) r[j] = t[j + 1];
    finish(r, t[0]);
}

void fp_neg(out uint r[8], uint a[8]) { fp_sub(r, ZERO, a); }
