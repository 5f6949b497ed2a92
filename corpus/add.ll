; Addition and subtraction: carries across limbs, and overflow at widths that end inside a limb.

define i1 @add_i1(i1 %a, i1 %b) {
  %r = add i1 %a, %b
  ret i1 %r
}
; run: @add_i1(0, 1) == 1
; run: @add_i1(1, 1) == 0

define i65 @add_i65(i65 %a, i65 %b) {
  %r = add i65 %a, %b
  ret i65 %r
}
; run: @add_i65(0xffffffff, 1) == 0x1_00000000
; run: @add_i65(0xffffffff_ffffffff, 1) == 0x1_00000000_00000000
; run: @add_i65(-1, 1) == 0
; run: @add_i65(-1, -1) == -2

; A carry through all 32 limbs.
define i1024 @add_i1024(i1024 %a, i1024 %b) {
  %r = add i1024 %a, %b
  ret i1024 %r
}
; run: @add_i1024(-1, 1) == 0
; run: @add_i1024(-5, 12) == 7
; run: @add_i1024(3, -4) == -1

define i96 @add_nuw_i96(i96 %a, i96 %b) {
  %r = add nuw i96 %a, %b
  ret i96 %r
}
; run: @add_nuw_i96(-2, 1) == -1
; run: @add_nuw_i96(-1, 1) == poison
; run: @add_nuw_i96(0x7fffffff_ffffffff_ffffffff, 1) == 0x80000000_00000000_00000000

define i33 @add_nsw_i33(i33 %a, i33 %b) {
  %r = add nsw i33 %a, %b
  ret i33 %r
}
; run: @add_nsw_i33(-1, 1) == 0
; run: @add_nsw_i33(0xffffffff, 1) == poison
; run: @add_nsw_i33(0x1_00000000, -1) == poison
; run: @add_nsw_i33(0x1_00000000, 0xffffffff) == -1

define i129 @sub_i129(i129 %a, i129 %b) {
  %r = sub i129 %a, %b
  ret i129 %r
}
; run: @sub_i129(0x1_00000000_00000000_00000000_00000000, 1) == 0xffffffff_ffffffff_ffffffff_ffffffff
; run: @sub_i129(0, 1) == -1
; run: @sub_i129(0x1_00000000_00000000, 0x1_00000000) == 0xffffffff_00000000

define i64 @sub_nuw_i64(i64 %a, i64 %b) {
  %r = sub nuw i64 %a, %b
  ret i64 %r
}
; run: @sub_nuw_i64(0x1_00000000, 1) == 0xffffffff
; run: @sub_nuw_i64(7, 7) == 0
; run: @sub_nuw_i64(7, 8) == poison

define i8 @sub_nsw_i8(i8 %a, i8 %b) {
  %r = sub nsw i8 %a, %b
  ret i8 %r
}
; run: @sub_nsw_i8(-1, -128) == 127
; run: @sub_nsw_i8(0, -128) == poison
; run: @sub_nsw_i8(-128, 1) == poison
; run: @sub_nsw_i8(0, 1) == -1

define { i96, i1 } @uadd_overflow_i96(i96 %a, i96 %b) {
  %r = call { i96, i1 } @llvm.uadd.with.overflow.i96(i96 %a, i96 %b)
  ret { i96, i1 } %r
}
; run: @uadd_overflow_i96(-1, 1) == {0, 1}
; run: @uadd_overflow_i96(-2, 1) == {-1, 0}
; run: @uadd_overflow_i96(-1, -1) == {-2, 1}
; run: @uadd_overflow_i96(0xffffffff_ffffffff, 1) == {0x1_00000000_00000000, 0}

define { i65, i1 } @sadd_overflow_i65(i65 %a, i65 %b) {
  %r = call { i65, i1 } @llvm.sadd.with.overflow.i65(i65 %a, i65 %b)
  ret { i65, i1 } %r
}
; run: @sadd_overflow_i65(0xffffffff_ffffffff, 1) == {0x1_00000000_00000000, 1}
; run: @sadd_overflow_i65(0x1_00000000_00000000, -1) == {0xffffffff_ffffffff, 1}
; run: @sadd_overflow_i65(-1, 1) == {0, 0}

define { i128, i1 } @usub_overflow_i128(i128 %a, i128 %b) {
  %r = call { i128, i1 } @llvm.usub.with.overflow.i128(i128 %a, i128 %b)
  ret { i128, i1 } %r
}
; run: @usub_overflow_i128(0, 1) == {-1, 1}
; run: @usub_overflow_i128(0x1_00000000_00000000, 1) == {0xffffffff_ffffffff, 0}
; run: @usub_overflow_i128(0x1_00000000_00000000, 0x1_00000000_00000001) == {-1, 1}
; run: @usub_overflow_i128(5, 5) == {0, 0}

define { i31, i1 } @ssub_overflow_i31(i31 %a, i31 %b) {
  %r = call { i31, i1 } @llvm.ssub.with.overflow.i31(i31 %a, i31 %b)
  ret { i31, i1 } %r
}
; run: @ssub_overflow_i31(0, 0x40000000) == {0x40000000, 1}
; run: @ssub_overflow_i31(-1, 0x40000000) == {0x3fffffff, 0}
; run: @ssub_overflow_i31(0x40000000, 1) == {0x3fffffff, 1}

define i33 @uadd_sat_i33(i33 %a, i33 %b) {
  %r = call i33 @llvm.uadd.sat.i33(i33 %a, i33 %b)
  ret i33 %r
}
; run: @uadd_sat_i33(0xffffffff, 1) == 0x1_00000000
; run: @uadd_sat_i33(0x1_00000000, 0x1_00000000) == -1
; run: @uadd_sat_i33(-1, -1) == -1

define i64 @sadd_sat_i64(i64 %a, i64 %b) {
  %r = call i64 @llvm.sadd.sat.i64(i64 %a, i64 %b)
  ret i64 %r
}
; run: @sadd_sat_i64(0x7fffffff_ffffffff, 1) == 0x7fffffff_ffffffff
; run: @sadd_sat_i64(0x80000000_00000000, -1) == 0x80000000_00000000
; run: @sadd_sat_i64(0x80000000_00000000, 0x7fffffff_ffffffff) == -1

define i97 @usub_sat_i97(i97 %a, i97 %b) {
  %r = call i97 @llvm.usub.sat.i97(i97 %a, i97 %b)
  ret i97 %r
}
; run: @usub_sat_i97(3, 4) == 0
; run: @usub_sat_i97(0x1_00000000_00000000_00000000, 1) == 0xffffffff_ffffffff_ffffffff
; run: @usub_sat_i97(-1, -2) == 1

define i13 @ssub_sat_i13(i13 %a, i13 %b) {
  %r = call i13 @llvm.ssub.sat.i13(i13 %a, i13 %b)
  ret i13 %r
}
; run: @ssub_sat_i13(0, 0x1000) == 0xfff
; run: @ssub_sat_i13(0x1000, 1) == 0x1000
; run: @ssub_sat_i13(-7, -9) == 2

; With a carry in, the sum can equal an operand and still have carried.
define { i64, i1 } @addc_i64(i64 %a, i64 %b, i1 %carry) {
  %r = call { i64, i1 } @limbwise.addc.i64(i64 %a, i64 %b, i1 %carry)
  ret { i64, i1 } %r
}
; run: @addc_i64(-1, 0, 1) == {0, 1}
; run: @addc_i64(-1, -1, 1) == {-1, 1}
; run: @addc_i64(-2, 1, 0) == {-1, 0}
; run: @addc_i64(0xffffffff, 0, 1) == {0x1_00000000, 0}

define { i65, i1 } @subb_i65(i65 %a, i65 %b, i1 %borrow) {
  %r = call { i65, i1 } @limbwise.subb.i65(i65 %a, i65 %b, i1 %borrow)
  ret { i65, i1 } %r
}
; run: @subb_i65(0, 0, 1) == {-1, 1}
; run: @subb_i65(0, -1, 1) == {0, 1}
; run: @subb_i65(5, 4, 1) == {0, 0}
; run: @subb_i65(0x1_00000000_00000000, 0, 1) == {0xffffffff_ffffffff, 0}

declare { i64, i1 } @limbwise.addc.i64(i64, i64, i1)
declare { i65, i1 } @limbwise.subb.i65(i65, i65, i1)
