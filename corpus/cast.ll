; Changes of width: the sign bit is found inside a limb, and dropped bits stay dropped.

define i65 @trunc_i128_to_i65(i128 %a) {
  %r = trunc i128 %a to i65
  ret i65 %r
}
; run: @trunc_i128_to_i65(0x1234567_89abcdef_fedcba98_76543210) == 0x1_fedcba98_76543210
; run: @trunc_i128_to_i65(-1) == -1
; run: @trunc_i128_to_i65(0x2_00000000_00000000) == 0

define i1 @trunc_i64_to_i1(i64 %a) {
  %r = trunc i64 %a to i1
  ret i1 %r
}
; run: @trunc_i64_to_i1(2) == 0
; run: @trunc_i64_to_i1(3) == 1

define i33 @trunc_nuw_i96_to_i33(i96 %a) {
  %r = trunc nuw i96 %a to i33
  ret i33 %r
}
; run: @trunc_nuw_i96_to_i33(0x1_ffffffff) == -1
; run: @trunc_nuw_i96_to_i33(0x2_00000000) == poison
; run: @trunc_nuw_i96_to_i33(0x80000000_00000000_00000000) == poison

define i33 @trunc_nsw_i96_to_i33(i96 %a) {
  %r = trunc nsw i96 %a to i33
  ret i33 %r
}
; run: @trunc_nsw_i96_to_i33(-1) == -1
; run: @trunc_nsw_i96_to_i33(0xffffffff_ffffffff_00000000) == 0x1_00000000
; run: @trunc_nsw_i96_to_i33(0x1_00000000) == poison
; run: @trunc_nsw_i96_to_i33(0xffffffff) == 0xffffffff

define i96 @zext_i13_to_i96(i13 %a) {
  %r = zext i13 %a to i96
  ret i96 %r
}
; run: @zext_i13_to_i96(-1) == 0x1fff
; run: @zext_i13_to_i96(5) == 5

define i64 @zext_nneg_i33_to_i64(i33 %a) {
  %r = zext nneg i33 %a to i64
  ret i64 %r
}
; run: @zext_nneg_i33_to_i64(0xffffffff) == 0xffffffff
; run: @zext_nneg_i33_to_i64(-1) == poison

define i65 @sext_i1_to_i65(i1 %a) {
  %r = sext i1 %a to i65
  ret i65 %r
}
; run: @sext_i1_to_i65(0) == 0
; run: @sext_i1_to_i65(1) == -1

define i128 @sext_i33_to_i128(i33 %a) {
  %r = sext i33 %a to i128
  ret i128 %r
}
; run: @sext_i33_to_i128(0x1_00000000) == 0xffffffff_ffffffff_ffffffff_00000000
; run: @sext_i33_to_i128(0xffffffff) == 0xffffffff

define i1024 @sext_i7_to_i1024(i7 %a) {
  %r = sext i7 %a to i1024
  ret i1024 %r
}
; run: @sext_i7_to_i1024(-3) == -3
; run: @sext_i7_to_i1024(3) == 3

define i64 @trunc_then_zext(i64 %a) {
  %low = trunc i64 %a to i13
  %r = zext i13 %low to i64
  ret i64 %r
}
; run: @trunc_then_zext(-1) == 0x1fff
; run: @trunc_then_zext(0x2005) == 5
