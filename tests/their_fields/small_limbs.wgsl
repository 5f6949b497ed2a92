// BN254's scalar field in Montgomery form, on 13-bit limbs behind pointers, with the modulus as a parameter.
struct Number { limbs: array<u32, 20> }
alias Ref = ptr<function, Number>;

fn order() -> Number {
    return Number(array<u32, 20>(1, 0, 1276, 1003, 5182, 6216, 1765, 2319, 5096, 2369, 5655, 770, 7016, 2082, 1761, 5125, 305, 5015, 6419, 96));
}

fn add_into(a: Ref, b: Ref, sum: Ref) -> u32 {
    var carry = 0u;
    for (var i = 0u; i < 20u; i++) {
        let column = (*a).limbs[i] + (*b).limbs[i] + carry;
        (*sum).limbs[i] = column & 8191u;
        carry = column >> 13u;
    }
    return carry;
}

fn take_away(a: Ref, b: Ref) -> bool {
    var borrow = 0u;
    for (var i = 0u; i < 20u; i++) {
        let column = (*a).limbs[i] - (*b).limbs[i] - borrow;
        (*a).limbs[i] = column & 8191u;
        borrow = column >> 31u;
    }
    return borrow == 1u;
}

fn is_below(a: Ref, b: Ref) -> bool {
    for (var i = 19; i >= 0; i--) {
        if (*a).limbs[i] != (*b).limbs[i] { return (*a).limbs[i] < (*b).limbs[i]; }
    }
    return false;
}

fn settle(a: Ref, p: Ref) {
    if !is_below(a, p) { take_away(a, p); }
}

fn field_add(a: Ref, b: Ref, p: Ref) -> Number {
    var sum = Number();
    add_into(a, b, &sum);
    settle(&sum, p);
    return sum;
}

fn field_sub(a: Ref, b: Ref, p: Ref) -> Number {
    var rest = *a;
    if is_below(a, b) { add_into(a, p, &rest); }
    take_away(&rest, b);
    return rest;
}

fn montgomery(a: Ref, b: Ref, p: Ref) -> Number {
    var t = Number();
    for (var i = 0u; i < 20u; i++) {
        let lowest = t.limbs[0] + (*a).limbs[i] * (*b).limbs[0];
        let q = (lowest * 8191u) & 8191u;
        let carry = (lowest + q * (*p).limbs[0]) >> 13u;
        for (var j = 1u; j < 20u; j++) {
            t.limbs[j - 1u] = t.limbs[j] + (*a).limbs[i] * (*b).limbs[j] + q * (*p).limbs[j];
        }
        t.limbs[0] += carry;
    }
    for (var i = 0u; i < 19u; i++) {
        t.limbs[i + 1u] += t.limbs[i] >> 13u;
        t.limbs[i] &= 8191u;
    }
    settle(&t, p);
    return t;
}
