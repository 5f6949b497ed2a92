// secp256k1's field on full 32-bit limbs, by value. The product folds twice by 2^256 = 2^32 + 977.
alias Fe = array<u32, 8>;
alias Double = array<u32, 16>;
struct Sum { value: Fe, carry: u32 }

const P = Fe(0xfffffc2fu, 0xfffffffeu, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u);

// a * b + c + d, as a low and a high limb.
fn mac(a: u32, b: u32, c: u32, d: u32) -> vec2u {
    let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let cross = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    let high = (a >> 16u) * (b >> 16u) + (middle >> 16u) + (cross >> 16u);
    let first = a * b + c;
    let second = first + d;
    return vec2u(second, high + u32(first < c) + u32(second < d));
}

fn plus(a: Fe, b: Fe) -> Sum {
    var r = Sum();
    for (var i = 0u; i < 8u; i++) {
        let partial = a[i] + b[i];
        r.value[i] = partial + r.carry;
        r.carry = u32(partial < a[i] || r.value[i] < partial);
    }
    return r;
}

fn minus(a: Fe, b: Fe) -> Sum {
    var r = Sum();
    for (var i = 0u; i < 8u; i++) {
        r.value[i] = a[i] - b[i] - r.carry;
        r.carry = u32(a[i] < b[i] || (a[i] == b[i] && r.carry == 1u));
    }
    return r;
}

fn at_least(a: Fe, b: Fe) -> bool {
    for (var i = 7; i >= 0; i--) {
        if a[i] != b[i] { return a[i] > b[i]; }
    }
    return true;
}

fn normal(a: Sum) -> Fe {
    if a.carry != 0u || at_least(a.value, P) { return minus(a.value, P).value; }
    return a.value;
}

fn product(a: Fe, b: Fe) -> Double {
    var r = Double();
    for (var i = 0u; i < 8u; i++) {
        var carry = 0u;
        for (var j = 0u; j < 8u; j++) {
            let step = mac(a[i], b[j], r[i + j], carry);
            r[i + j] = step.x;
            carry = step.y;
        }
        r[i + 8u] = carry;
    }
    return r;
}

fn fold(t: Double) -> Fe {
    var low = Fe();
    var shifted = Fe();
    var carry = 0u;
    for (var i = 0u; i < 8u; i++) {
        let step = mac(t[i + 8u], 977u, t[i], carry);
        low[i] = step.x;
        carry = step.y;
        shifted[i] = select(t[i + 7u], 0u, i == 0u);
    }
    let once = plus(low, shifted);
    let top = mac(t[15], 1u, carry, once.carry);
    let scaled = mac(top.x, 977u, 0u, 0u);
    let middle = mac(top.y, 977u, scaled.y, top.x);
    let twice = plus(once.value, Fe(scaled.x, middle.x, middle.y + top.y, 0u, 0u, 0u, 0u, 0u));
    return normal(twice);
}

fn fe_add(a: Fe, b: Fe) -> Fe { return normal(plus(a, b)); }

fn fe_sub(a: Fe, b: Fe) -> Fe {
    let difference = minus(a, b);
    if difference.carry == 1u { return plus(difference.value, P).value; }
    return difference.value;
}

fn fe_neg(a: Fe) -> Fe { return fe_sub(Fe(), a); }
fn fe_mul(a: Fe, b: Fe) -> Fe { return fold(product(a, b)); }
fn fe_square(a: Fe) -> Fe { return fold(product(a, a)); }
