; A 64-bit add built from 32-bit halves and a carry, as shaders without 64-bit integers do it.

define i64 @carry_by_overflow(i64 %a, i64 %b) {
  %a_low = trunc i64 %a to i32
  %b_low = trunc i64 %b to i32
  %a_shifted = lshr i64 %a, 32
  %b_shifted = lshr i64 %b, 32
  %a_high = trunc i64 %a_shifted to i32
  %b_high = trunc i64 %b_shifted to i32
  %low_sum = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %a_low, i32 %b_low)
  %low = extractvalue { i32, i1 } %low_sum, 0
  %carried = extractvalue { i32, i1 } %low_sum, 1
  %carry = zext i1 %carried to i32
  %high_sum = add i32 %a_high, %b_high
  %high = add i32 %high_sum, %carry
  %wide_low = zext i32 %low to i64
  %wide_high = zext i32 %high to i64
  %placed = shl nuw i64 %wide_high, 32
  %r = or disjoint i64 %placed, %wide_low
  ret i64 %r
}
; run: @carry_by_overflow(0xffffffff, 1) == 0x1_00000000
; run: @carry_by_overflow(-1, 1) == 0
; run: @carry_by_overflow(-1, -1) == -2
; run: @carry_by_overflow(0x80000000, 0x80000000) == 0x1_00000000
; run: @carry_by_overflow(0x1234567_89abcdef, 0xdeadbeef_cafef00d) == 0xdfd10457_54aabdfc
; run: @carry_by_overflow(1, 2) == 3

; The result is the low half, then the high half.
define { i32, i32 } @carry_by_comparison(i32 %a_low, i32 %a_high, i32 %b_low, i32 %b_high) {
  %low = add i32 %a_low, %b_low
  %carried = icmp ult i32 %low, %a_low
  %carry = zext i1 %carried to i32
  %high_sum = add i32 %a_high, %b_high
  %high = add i32 %high_sum, %carry
  %partial = insertvalue { i32, i32 } poison, i32 %low, 0
  %r = insertvalue { i32, i32 } %partial, i32 %high, 1
  ret { i32, i32 } %r
}
; run: @carry_by_comparison(-1, 0, 1, 0) == {0, 1}
; run: @carry_by_comparison(-1, -1, 1, 0) == {0, 0}
; run: @carry_by_comparison(-1, -1, -1, -1) == {-2, -1}
; run: @carry_by_comparison(0x80000000, 0, 0x80000000, 0) == {0, 1}
; run: @carry_by_comparison(0x89abcdef, 0x1234567, 0xcafef00d, 0xdeadbeef) == {0x54aabdfc, 0xdfd10457}
; run: @carry_by_comparison(1, 0, 2, 0) == {3, 0}
