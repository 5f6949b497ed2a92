// Right wherever the plain op is defined. A zero divisor and a count of 128 or more are left open.

struct Wide { words: array<u32, 4> }
struct Sum { carry: bool, sum: Wide }

fn u128_add(a: Wide, b: Wide) -> Wide {
    var r: Wide;
    var carry = 0u;
    for (var i = 0; i < 4; i++) {
        let partial = a.words[i] + b.words[i];
        r.words[i] = partial + carry;
        carry = u32(partial < a.words[i] || r.words[i] < partial);
    }
    return r;
}

fn u128_sub(a: Wide, b: Wide) -> Wide {
    var r: Wide;
    var borrow = false;
    for (var i = 0; i < 4; i++) {
        r.words[i] = a.words[i] - b.words[i] - u32(borrow);
        borrow = a.words[i] < b.words[i] || (a.words[i] == b.words[i] && borrow);
    }
    return r;
}

fn u128_lt(a: Wide, b: Wide) -> bool {
    for (var i = 3; i > 0; i--) {
        if a.words[i] != b.words[i] {
            return a.words[i] < b.words[i];
        }
    }
    return a.words[0] < b.words[0];
}

fn u128_overflowing_add(a: Wide, b: Wide) -> Sum {
    let room = Wide(array(~b.words[0], ~b.words[1], ~b.words[2], ~b.words[3]));
    let one = Wide(array(1u, 0u, 0u, 0u));
    return Sum(u128_lt(room, a), u128_sub(u128_sub(a, room), one));
}

fn u128_shl(a: vec4<u32>, count: u32) -> vec4<u32> {
    var r = a;
    if count >= 64u { r = vec4(0u, 0u, r.xy); }
    if (count & 32u) != 0u { r = vec4(0u, r.xyz); }
    let bits = count & 31u;
    return (r << vec4(bits)) | ((vec4(0u, r.xyz) >> vec4(1u)) >> vec4(31u - bits));
}

fn u128_rem(a: Wide, b: Wide) -> Wide {
    var r: Wide;
    for (var i = 127; i >= 0; i--) {
        let top = r.words[3] >> 31u;
        let w = (vec4(r.words[0], r.words[1], r.words[2], r.words[3]) << vec4(1u))
            | (vec4(a.words[i / 32] << u32(31 - i % 32), r.words[0], r.words[1], r.words[2]) >> vec4(31u));
        r = Wide(array(w.x, w.y, w.z, w.w));
        if top != 0u || !u128_lt(r, b) {
            r = u128_sub(r, b);
        }
    }
    return r;
}
