// 256-bit arithmetic on 13-bit limbs, wrapped in Limbwise's names so that it can be tested:
//
//     limbwise fuzz --on polyfill:limbs13.wgsl

// The library. A column of 13-bit products fits in a u32, so a product needs one pass of carries.

const LIMBS = 20u;
const BITS = 13u;
const MASK = (1u << BITS) - 1u;

struct BigInt {
    limbs: array<u32, LIMBS>,
}

fn carried(columns: BigInt) -> BigInt {
    var r = columns;
    var carry = 0u;
    for (var i = 0u; i < LIMBS; i++) {
        let sum = r.limbs[i] + carry;
        r.limbs[i] = sum & MASK;
        carry = sum >> BITS;
    }
    return r;
}

fn bigint_add(a: BigInt, b: BigInt) -> BigInt {
    var r: BigInt;
    for (var i = 0u; i < LIMBS; i++) {
        r.limbs[i] = a.limbs[i] + b.limbs[i];
    }
    return carried(r);
}

fn bigint_sub(a: BigInt, b: BigInt) -> BigInt {
    var r: BigInt;
    for (var i = 0u; i < LIMBS; i++) {
        r.limbs[i] = a.limbs[i] + (b.limbs[i] ^ MASK);
    }
    r.limbs[0] += 1u;
    return carried(r);
}

fn bigint_mul(a: BigInt, b: BigInt) -> BigInt {
    var r: BigInt;
    for (var i = 0u; i < LIMBS; i++) {
        for (var j = 0u; i + j < LIMBS; j++) {
            r.limbs[i + j] += a.limbs[i] * b.limbs[j];
        }
    }
    return carried(r);
}

fn bigint_less(a: BigInt, b: BigInt) -> bool {
    var less = false;
    for (var i = 0u; i < LIMBS; i++) {
        less = a.limbs[i] < b.limbs[i] || (a.limbs[i] == b.limbs[i] && less);
    }
    return less;
}

// The wrappers. Limbwise passes full 32-bit words, the lowest first.

alias U256 = array<u32, 8>;

fn unpack(words: U256) -> BigInt {
    var r: BigInt;
    for (var i = 0u; i < LIMBS; i++) {
        let word = i * BITS / 32u;
        let offset = i * BITS % 32u;
        var limb = words[word] >> offset;
        if offset + BITS > 32u && word < 7u {
            limb |= words[word + 1u] << (32u - offset);
        }
        r.limbs[i] = limb & MASK;
    }
    return r;
}

// Drops the four bits by which 20 limbs exceed 256.
fn pack(a: BigInt) -> U256 {
    var words: U256;
    for (var i = 0u; i < LIMBS; i++) {
        let word = i * BITS / 32u;
        let offset = i * BITS % 32u;
        words[word] |= a.limbs[i] << offset;
        if offset + BITS > 32u && word < 7u {
            words[word + 1u] |= a.limbs[i] >> (32u - offset);
        }
    }
    return words;
}

fn u256_add(a: U256, b: U256) -> U256 {
    return pack(bigint_add(unpack(a), unpack(b)));
}

fn u256_sub(a: U256, b: U256) -> U256 {
    return pack(bigint_sub(unpack(a), unpack(b)));
}

fn u256_mul(a: U256, b: U256) -> U256 {
    return pack(bigint_mul(unpack(a), unpack(b)));
}

fn u256_lt(a: U256, b: U256) -> bool {
    return bigint_less(unpack(a), unpack(b));
}
