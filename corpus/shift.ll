; Shifts: counts of zero, of whole limbs and out of range, and funnel counts modulo the width.

define i128 @shl_i128(i128 %a, i128 %b) {
  %r = shl i128 %a, %b
  ret i128 %r
}
; run: @shl_i128(0x1234567_89abcdef_fedcba98_76543210, 0) == 0x1234567_89abcdef_fedcba98_76543210
; run: @shl_i128(0x1234567_89abcdef_fedcba98_76543210, 4) == 0x12345678_9abcdeff_edcba987_65432100
; run: @shl_i128(0x1234567_89abcdef_fedcba98_76543210, 32) == 0x89abcdef_fedcba98_76543210_00000000
; run: @shl_i128(0x1234567_89abcdef_fedcba98_76543210, 68) == 0xedcba987_65432100_00000000_00000000
; run: @shl_i128(1, 127) == 0x80000000_00000000_00000000_00000000
; run: @shl_i128(1, 128) == poison
; run: @shl_i128(1, 0x1_00000000_00000001) == poison

define i1 @shl_i1(i1 %a, i1 %b) {
  %r = shl i1 %a, %b
  ret i1 %r
}
; run: @shl_i1(1, 0) == 1
; run: @shl_i1(1, 1) == poison

define i65 @shl_nuw_i65(i65 %a, i65 %b) {
  %r = shl nuw i65 %a, %b
  ret i65 %r
}
; run: @shl_nuw_i65(1, 64) == 0x1_00000000_00000000
; run: @shl_nuw_i65(2, 64) == poison
; run: @shl_nuw_i65(-1, 0) == -1

define i65 @shl_nsw_i65(i65 %a, i65 %b) {
  %r = shl nsw i65 %a, %b
  ret i65 %r
}
; run: @shl_nsw_i65(-1, 64) == 0x1_00000000_00000000
; run: @shl_nsw_i65(1, 64) == poison
; run: @shl_nsw_i65(1, 63) == 0x80000000_00000000

define i96 @lshr_i96(i96 %a, i96 %b) {
  %r = lshr i96 %a, %b
  ret i96 %r
}
; run: @lshr_i96(0xdeadbeef_cafef00d_8badf00d, 0) == 0xdeadbeef_cafef00d_8badf00d
; run: @lshr_i96(0xdeadbeef_cafef00d_8badf00d, 32) == 0xdeadbeef_cafef00d
; run: @lshr_i96(0xdeadbeef_cafef00d_8badf00d, 36) == 0xdeadbee_fcafef00
; run: @lshr_i96(-1, 95) == 1
; run: @lshr_i96(-1, 96) == poison
; run: @lshr_i96(-1, 0x1_00000000) == poison

define i1024 @lshr_i1024(i1024 %a, i1024 %b) {
  %r = lshr i1024 %a, %b
  ret i1024 %r
}
; run: @lshr_i1024(-1, 1023) == 1
; run: @lshr_i1024(-1, 992) == 0xffffffff
; run: @lshr_i1024(-2, 957) == 0x7_ffffffff_ffffffff
; run: @lshr_i1024(-1, 1024) == poison

define i64 @lshr_exact_i64(i64 %a, i64 %b) {
  %r = lshr exact i64 %a, %b
  ret i64 %r
}
; run: @lshr_exact_i64(0x100_00000000, 40) == 1
; run: @lshr_exact_i64(0x100_00000000, 41) == poison
; run: @lshr_exact_i64(0, 63) == 0

define i97 @ashr_i97(i97 %a, i97 %b) {
  %r = ashr i97 %a, %b
  ret i97 %r
}
; run: @ashr_i97(0x1_00000000_00000000_00000000, 33) == 0x1_ffffffff_80000000_00000000
; run: @ashr_i97(0xffffffff_ffffffff_ffffffff, 65) == 0x7fffffff
; run: @ashr_i97(-7, 1) == -4
; run: @ashr_i97(-1, 96) == -1
; run: @ashr_i97(-1, 97) == poison

define i33 @ashr_exact_i33(i33 %a, i33 %b) {
  %r = ashr exact i33 %a, %b
  ret i33 %r
}
; run: @ashr_exact_i33(-8, 3) == -1
; run: @ashr_exact_i33(-8, 4) == poison
; run: @ashr_exact_i33(0x1_00000000, 32) == -1

define i65 @ushl_sat_i65(i65 %a, i65 %b) {
  %r = call i65 @llvm.ushl.sat.i65(i65 %a, i65 %b)
  ret i65 %r
}
; run: @ushl_sat_i65(1, 64) == 0x1_00000000_00000000
; run: @ushl_sat_i65(2, 64) == -1
; run: @ushl_sat_i65(0, 64) == 0
; run: @ushl_sat_i65(0, 65) == poison

define i33 @sshl_sat_i33(i33 %a, i33 %b) {
  %r = call i33 @llvm.sshl.sat.i33(i33 %a, i33 %b)
  ret i33 %r
}
; run: @sshl_sat_i33(1, 31) == 0x80000000
; run: @sshl_sat_i33(1, 32) == 0xffffffff
; run: @sshl_sat_i33(-1, 32) == 0x1_00000000
; run: @sshl_sat_i33(-2, 32) == 0x1_00000000
; run: @sshl_sat_i33(0, 33) == poison

define i96 @fshl_i96(i96 %high, i96 %low, i96 %count) {
  %r = call i96 @llvm.fshl.i96(i96 %high, i96 %low, i96 %count)
  ret i96 %r
}
; run: @fshl_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 0) == 0x1234567_89abcdef_fedcba98
; run: @fshl_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 36) == 0x9abcdeff_edcba98d_eadbeefc
; run: @fshl_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 96) == 0x1234567_89abcdef_fedcba98
; run: @fshl_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 128) == 0x89abcdef_fedcba98_deadbeef
; run: @fshl_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 0x1_00000000_00000004) == 0xedcba98d_eadbeefc_afef00d8

define i96 @fshr_i96(i96 %high, i96 %low, i96 %count) {
  %r = call i96 @llvm.fshr.i96(i96 %high, i96 %low, i96 %count)
  ret i96 %r
}
; run: @fshr_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 0) == 0xdeadbeef_cafef00d_8badf00d
; run: @fshr_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 36) == 0xffedcba9_8deadbee_fcafef00
; run: @fshr_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 96) == 0xdeadbeef_cafef00d_8badf00d
; run: @fshr_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 128) == 0xfedcba98_deadbeef_cafef00d
; run: @fshr_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, -1) == 0x13579bdf_fdb97531_bd5b7ddf

define i13 @fshl_i13(i13 %high, i13 %low, i13 %count) {
  %r = call i13 @llvm.fshl.i13(i13 %high, i13 %low, i13 %count)
  ret i13 %r
}
; run: @fshl_i13(0x1001, 0x1001, 1) == 3
; run: @fshl_i13(1, 0, 13) == 1
; run: @fshl_i13(1, 0, 16) == 8
