; Bitwise logic, `select` and `freeze`: where poison spreads, and where it stops.

define i96 @and_i96(i96 %a, i96 %b) {
  %r = and i96 %a, %b
  ret i96 %r
}
; run: @and_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d) == 0x210467_88aac00d_8a8cb008
; run: @and_i96(-1, 0x80000000_00000000_00000000) == 0x80000000_00000000_00000000
; run: @and_i96(0x1_00000000_00000000, 0xffffffff_ffffffff) == 0

define i65 @or_i65(i65 %a, i65 %b) {
  %r = or i65 %a, %b
  ret i65 %r
}
; run: @or_i65(0x1_00000000_00000000, 1) == 0x1_00000000_00000001
; run: @or_i65(0x1_00000000_00000000, 0xffffffff_ffffffff) == -1
; run: @or_i65(6, 3) == 7

define i128 @or_disjoint_i128(i128 %a, i128 %b) {
  %r = or disjoint i128 %a, %b
  ret i128 %r
}
; run: @or_disjoint_i128(0x80000000_00000000_00000000_00000000, 0x80000000_00000000) == 0x80000000_00000000_80000000_00000000
; run: @or_disjoint_i128(0x10_00000000_00000000_00000001, 0x10_00000000_00000000_00000000) == poison
; run: @or_disjoint_i128(0, 0) == 0

define i33 @xor_i33(i33 %a, i33 %b) {
  %r = xor i33 %a, %b
  ret i33 %r
}
; run: @xor_i33(-1, 1) == -2
; run: @xor_i33(0x1_00000000, 0x1_00000000) == 0
; run: @xor_i33(0x1_55555555, -1) == 0xaaaaaaaa

define i1024 @xor_i1024(i1024 %a, i1024 %b) {
  %r = xor i1024 %a, %b
  ret i1024 %r
}
; run: @xor_i1024(-1, 5) == -6
; run: @xor_i1024(-2, -3) == 3

define i96 @select_i96(i1 %condition, i96 %a, i96 %b) {
  %r = select i1 %condition, i96 %a, i96 %b
  ret i96 %r
}
; run: @select_i96(1, 0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d) == 0x1234567_89abcdef_fedcba98
; run: @select_i96(0, 0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d) == 0xdeadbeef_cafef00d_8badf00d

; Poison in the arm that is not chosen does not spread.
define i64 @select_hides_poison(i1 %condition, i64 %a) {
  %next = add nuw i64 %a, 1
  %r = select i1 %condition, i64 %next, i64 %a
  ret i64 %r
}
; run: @select_hides_poison(1, 0xffffffff) == 0x1_00000000
; run: @select_hides_poison(0, -1) == -1
; run: @select_hides_poison(1, -1) == poison

; No operand absorbs poison, not even the zero of `and`.
define i64 @and_keeps_poison(i64 %count, i64 %mask) {
  %bit = shl i64 1, %count
  %r = and i64 %bit, %mask
  ret i64 %r
}
; run: @and_keeps_poison(40, -1) == 0x100_00000000
; run: @and_keeps_poison(40, 0) == 0
; run: @and_keeps_poison(64, 0) == poison

define i65 @freeze_i65(i65 %a) {
  %r = freeze i65 %a
  ret i65 %r
}
; run: @freeze_i65(0x1_00000000_00000001) == 0x1_00000000_00000001
; run: @freeze_i65(-1) == -1
