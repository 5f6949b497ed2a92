; The i128 product, alone and as the full product of two i64: every partial product carries.

define i128 @mul_i128(i128 %a, i128 %b) {
  %r = mul i128 %a, %b
  ret i128 %r
}
; run: @mul_i128(0x1234567_89abcdef_fedcba98_76543210, 0xdeadbeef_cafef00d_8badf00d_0ddba115) == 0x6cd1b3c2_b25db1d7_8dea3c4e_4c142b50
; run: @mul_i128(0xffffffff_ffffffff, 0xffffffff_ffffffff) == 0xffffffff_fffffffe_00000000_00000001
; run: @mul_i128(0x1_00000000_00000000, 0x1_00000000_00000000) == 0
; run: @mul_i128(0x1_00000000_00000001, 0xffffffff_ffffffff) == -1
; run: @mul_i128(-1, -1) == 1
; run: @mul_i128(-3, 7) == -21
; run: @mul_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 0) == 0

define { i64, i64 } @widening_mul(i64 %a, i64 %b) {
  %wide_a = zext i64 %a to i128
  %wide_b = zext i64 %b to i128
  %product = mul nuw i128 %wide_a, %wide_b
  %low = trunc i128 %product to i64
  %shifted = lshr i128 %product, 64
  %high = trunc i128 %shifted to i64
  %partial = insertvalue { i64, i64 } poison, i64 %low, 0
  %r = insertvalue { i64, i64 } %partial, i64 %high, 1
  ret { i64, i64 } %r
}
; run: @widening_mul(-1, -1) == {1, -2}
; run: @widening_mul(0x1_00000000, 0x1_00000000) == {0, 1}
; run: @widening_mul(0x1234567_89abcdef, 0xdeadbeef_cafef00d) == {0x25f76468_f7eb8523, 0xfd5bde_eeb2a05a}
