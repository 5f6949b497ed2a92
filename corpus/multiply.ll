; Multiplication: carries between partial products, high halves, and the limits of overflow.

define i13 @mul_i13(i13 %a, i13 %b) {
  %r = mul i13 %a, %b
  ret i13 %r
}
; run: @mul_i13(100, 100) == 1808
; run: @mul_i13(-1, -1) == 1
; run: @mul_i13(-3, 5) == -15

define i256 @mul_i256(i256 %a, i256 %b) {
  %r = mul i256 %a, %b
  ret i256 %r
}
; run: @mul_i256(0x1234567_89abcdef_fedcba98_76543210, 0xdeadbeef_cafef00d_8badf00d_0ddba115) == 0xfd5bde_eeb2a05b_0446b410_12db827d_6cd1b3c2_b25db1d7_8dea3c4e_4c142b50
; run: @mul_i256(0xffffffff_ffffffff_ffffffff_ffffffff, 0xffffffff_ffffffff_ffffffff_ffffffff) == 0xffffffff_ffffffff_ffffffff_fffffffe_00000000_00000000_00000000_00000001
; run: @mul_i256(-1, -1) == 1
; run: @mul_i256(0x1_00000000_00000000_00000000_00000000, 0x1_00000000_00000000_00000000_00000000) == 0

define i1024 @mul_i1024(i1024 %a, i1024 %b) {
  %r = mul i1024 %a, %b
  ret i1024 %r
}
; run: @mul_i1024(-1, -1) == 1
; run: @mul_i1024(-3, 7) == -21
; run: @mul_i1024(0x1234567_89abcdef_fedcba98_76543210, 0xdeadbeef_cafef00d_8badf00d_0ddba115) == 0xfd5bde_eeb2a05b_0446b410_12db827d_6cd1b3c2_b25db1d7_8dea3c4e_4c142b50

define i64 @mul_nuw_i64(i64 %a, i64 %b) {
  %r = mul nuw i64 %a, %b
  ret i64 %r
}
; run: @mul_nuw_i64(0xffffffff, 0x1_00000001) == -1
; run: @mul_nuw_i64(0x1_00000000, 0x1_00000000) == poison
; run: @mul_nuw_i64(-1, 1) == -1

define i65 @mul_nsw_i65(i65 %a, i65 %b) {
  %r = mul nsw i65 %a, %b
  ret i65 %r
}
; run: @mul_nsw_i65(0x1_00000000, 0x1_ffffffff_00000000) == 0x1_00000000_00000000
; run: @mul_nsw_i65(0x1_00000000, 0x1_00000000) == poison
; run: @mul_nsw_i65(0x1_00000000_00000000, -1) == poison
; run: @mul_nsw_i65(-4, -5) == 20

define i96 @umulh_i96(i96 %a, i96 %b) {
  %r = call i96 @llvm.umulh.i96(i96 %a, i96 %b)
  ret i96 %r
}
; run: @umulh_i96(-1, -1) == -2
; run: @umulh_i96(0x10000_00000000, 0x10000_00000000) == 1
; run: @umulh_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d) == 0xfd5bde_eeb2a05b_0446b40f
; run: @umulh_i96(-1, 1) == 0

define i65 @smulh_i65(i65 %a, i65 %b) {
  %r = call i65 @llvm.smulh.i65(i65 %a, i65 %b)
  ret i65 %r
}
; run: @smulh_i65(-1, -1) == 0
; run: @smulh_i65(-1, 1) == -1
; run: @smulh_i65(0x1_00000000_00000000, 0x1_00000000_00000000) == 0x80000000_00000000
; run: @smulh_i65(0x1_00000000_00000000, 0xffffffff_ffffffff) == 0x1_80000000_00000000

define { i128, i1 } @umul_overflow_i128(i128 %a, i128 %b) {
  %r = call { i128, i1 } @llvm.umul.with.overflow.i128(i128 %a, i128 %b)
  ret { i128, i1 } %r
}
; run: @umul_overflow_i128(0xffffffff_ffffffff, 0x1_00000000_00000001) == {-1, 0}
; run: @umul_overflow_i128(0x1_00000000_00000000, 0x1_00000000_00000000) == {0, 1}
; run: @umul_overflow_i128(0x80000000_00000000_00000000_00000000, 2) == {0, 1}
; run: @umul_overflow_i128(0, -1) == {0, 0}

define { i33, i1 } @smul_overflow_i33(i33 %a, i33 %b) {
  %r = call { i33, i1 } @llvm.smul.with.overflow.i33(i33 %a, i33 %b)
  ret { i33, i1 } %r
}
; run: @smul_overflow_i33(0x1_00000000, -1) == {0x1_00000000, 1}
; run: @smul_overflow_i33(0x1_00000000, 1) == {0x1_00000000, 0}
; run: @smul_overflow_i33(0x10000, 0x10000) == {0x1_00000000, 1}
; run: @smul_overflow_i33(0x10000, 0x1_ffff0000) == {0x1_00000000, 0}

; The set bit of an i1 is -1, and -1 * -1 does not fit.
define { i1, i1 } @smul_overflow_i1(i1 %a, i1 %b) {
  %r = call { i1, i1 } @llvm.smul.with.overflow.i1(i1 %a, i1 %b)
  ret { i1, i1 } %r
}
; run: @smul_overflow_i1(1, 1) == {1, 1}
; run: @smul_overflow_i1(0, 1) == {0, 0}

define i96 @clmul_i96(i96 %a, i96 %b) {
  %r = call i96 @llvm.clmul.i96(i96 %a, i96 %b)
  ret i96 %r
}
; run: @clmul_i96(3, 3) == 5
; run: @clmul_i96(-1, 3) == 1
; run: @clmul_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d) == 0x1fd6f5c_2a4a0a2e_2f630438
; run: @clmul_i96(0x80000000_00000000_00000000, 2) == 0

declare i96 @llvm.umulh.i96(i96, i96)
declare i65 @llvm.smulh.i65(i65, i65)
