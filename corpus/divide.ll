; Division: rounding, the remainder's sign, long division's rare corrections, and undefined cases.

define i128 @udiv_i128(i128 %a, i128 %b) {
  %r = udiv i128 %a, %b
  ret i128 %r
}
; run: @udiv_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 10) == 0x16449317_fab31801_5ac49801_4e2f901b
; run: @udiv_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 0x1_00000000_00000001) == 0xdeadbeef_cafef00c
; run: @udiv_i128(-1, -1) == 1
; run: @udiv_i128(5, 0x10_00000000_00000000_00000000) == 0
; run: @udiv_i128(1, 0) == ub

; With 32-bit limbs, the first guess at a quotient digit is too high here.
define i160 @udiv_i160(i160 %a, i160 %b) {
  %r = udiv i160 %a, %b
  ret i160 %r
}
; run: @udiv_i160(0x80000000_00000000_00000003, 0x20000000_00000000_00000001) == 3
; run: @udiv_i160(0x7fffffff_00000000_00000000_00000000, 0x80000000_00000000_00000001) == 0xfffffffd
; run: @udiv_i160(0x80000000_00000000_0000fffe_00000000, 0x80000000_ffffffff_00000000) == 0xfffffffe

define i1024 @udiv_i1024(i1024 %a, i1024 %b) {
  %r = udiv i1024 %a, %b
  ret i1024 %r
}
; run: @udiv_i1024(-1, -2) == 1
; run: @udiv_i1024(0xfd5bde_eeb2a05b_0446b410_12db827d_6cd1b3c2_b25db1d7_8dea3c4e_4c142b50, 0x1234567_89abcdef_fedcba98_76543210) == 0xdeadbeef_cafef00d_8badf00d_0ddba115
; run: @udiv_i1024(-2, -1) == 0
; run: @udiv_i1024(7, 0) == ub

define i65 @udiv_exact_i65(i65 %a, i65 %b) {
  %r = udiv exact i65 %a, %b
  ret i65 %r
}
; run: @udiv_exact_i65(0x1_80000000_00000000, 3) == 0x80000000_00000000
; run: @udiv_exact_i65(0x1_00000000_00000000, 3) == poison
; run: @udiv_exact_i65(0, 0) == ub

define i160 @urem_i160(i160 %a, i160 %b) {
  %r = urem i160 %a, %b
  ret i160 %r
}
; run: @urem_i160(0x80000000_00000000_00000003, 0x20000000_00000000_00000001) == 0x20000000_00000000_00000000
; run: @urem_i160(0x7fffffff_00000000_00000000_00000000, 0x80000000_00000000_00000001) == 0x7fffffff_ffffffff_00000003
; run: @urem_i160(0xdeadbeef_cafef00d_8badf00d_0ddba115, 1000) == 997
; run: @urem_i160(1, 0) == ub

define i96 @sdiv_i96(i96 %a, i96 %b) {
  %r = sdiv i96 %a, %b
  ret i96 %r
}
; run: @sdiv_i96(7, 2) == 3
; run: @sdiv_i96(-7, 2) == -3
; run: @sdiv_i96(7, -2) == -3
; run: @sdiv_i96(-7, -2) == 3
; run: @sdiv_i96(0x80000000_00000000_00000000, 2) == 0xc0000000_00000000_00000000
; run: @sdiv_i96(0x80000000_00000000_00000000, 0x80000000_00000000_00000000) == 1
; run: @sdiv_i96(0x80000000_00000000_00000000, -1) == ub
; run: @sdiv_i96(1, 0) == ub

; The set bit of an i1 is both -1 and the most negative number.
define i1 @sdiv_i1(i1 %a, i1 %b) {
  %r = sdiv i1 %a, %b
  ret i1 %r
}
; run: @sdiv_i1(0, 1) == 0
; run: @sdiv_i1(1, 1) == ub
; run: @sdiv_i1(1, 0) == ub

define i33 @sdiv_exact_i33(i33 %a, i33 %b) {
  %r = sdiv exact i33 %a, %b
  ret i33 %r
}
; run: @sdiv_exact_i33(-12, 4) == -3
; run: @sdiv_exact_i33(-13, 4) == poison
; run: @sdiv_exact_i33(0x1_00000000, -1) == ub

define i65 @srem_i65(i65 %a, i65 %b) {
  %r = srem i65 %a, %b
  ret i65 %r
}
; run: @srem_i65(7, 3) == 1
; run: @srem_i65(-7, 3) == -1
; run: @srem_i65(7, -3) == 1
; run: @srem_i65(-7, -3) == -1
; run: @srem_i65(0x1_00000000_00000000, 0xffffffff_ffffffff) == -1
; run: @srem_i65(0x1_00000000_00000000, -1) == ub
; run: @srem_i65(1, 0) == ub

define i65 @smod_i65(i65 %a, i65 %b) {
  %r = call i65 @limbwise.smod.i65(i65 %a, i65 %b)
  ret i65 %r
}
; run: @smod_i65(7, 3) == 1
; run: @smod_i65(-7, 3) == 2
; run: @smod_i65(7, -3) == -2
; run: @smod_i65(-7, -3) == -1
; run: @smod_i65(-6, 3) == 0
; run: @smod_i65(1, 0x1_00000000_00000000) == 0x1_00000000_00000001
; run: @smod_i65(0x1_00000000_00000000, -1) == ub
; run: @smod_i65(1, 0) == ub

; A division is undefined even if its result is not chosen.
define i64 @guarded_too_late(i64 %a, i64 %b) {
  %quotient = udiv i64 %a, %b
  %is_zero = icmp eq i64 %b, 0
  %r = select i1 %is_zero, i64 0, i64 %quotient
  ret i64 %r
}
; run: @guarded_too_late(42, 5) == 8
; run: @guarded_too_late(42, 0) == ub

declare i65 @limbwise.smod.i65(i65, i65)
