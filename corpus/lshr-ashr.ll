; `lshr` against `ashr` on a negative value: one fills with zeros, the other with the sign.

define { i8, i8 } @both_i8(i8 %a, i8 %count) {
  %logical = lshr i8 %a, %count
  %arithmetic = ashr i8 %a, %count
  %partial = insertvalue { i8, i8 } poison, i8 %logical, 0
  %r = insertvalue { i8, i8 } %partial, i8 %arithmetic, 1
  ret { i8, i8 } %r
}
; run: @both_i8(-100, 0) == {-100, -100}
; run: @both_i8(-100, 2) == {39, -25}
; run: @both_i8(-100, 4) == {9, -7}
; run: @both_i8(-128, 7) == {1, -1}
; run: @both_i8(100, 2) == {25, 25}
; run: @both_i8(-100, 8) == poison

define { i32, i32 } @both_i32(i32 %a, i32 %count) {
  %logical = lshr i32 %a, %count
  %arithmetic = ashr i32 %a, %count
  %partial = insertvalue { i32, i32 } poison, i32 %logical, 0
  %r = insertvalue { i32, i32 } %partial, i32 %arithmetic, 1
  ret { i32, i32 } %r
}
; run: @both_i32(-100, 0) == {-100, -100}
; run: @both_i32(-100, 2) == {0x3fffffe7, -25}
; run: @both_i32(-100, 16) == {0xffff, -1}
; run: @both_i32(0x80000000, 31) == {1, -1}
; run: @both_i32(100, 2) == {25, 25}
; run: @both_i32(-100, 32) == poison

define { i64, i64 } @both_i64(i64 %a, i64 %count) {
  %logical = lshr i64 %a, %count
  %arithmetic = ashr i64 %a, %count
  %partial = insertvalue { i64, i64 } poison, i64 %logical, 0
  %r = insertvalue { i64, i64 } %partial, i64 %arithmetic, 1
  ret { i64, i64 } %r
}
; run: @both_i64(-100, 0) == {-100, -100}
; run: @both_i64(-100, 2) == {0x3fffffff_ffffffe7, -25}
; run: @both_i64(-100, 32) == {0xffffffff, -1}
; run: @both_i64(0x80000000_00000000, 63) == {1, -1}
; run: @both_i64(100, 2) == {25, 25}
; run: @both_i64(-100, 64) == poison

define { i97, i97 } @both_i97(i97 %a, i97 %count) {
  %logical = lshr i97 %a, %count
  %arithmetic = ashr i97 %a, %count
  %partial = insertvalue { i97, i97 } poison, i97 %logical, 0
  %r = insertvalue { i97, i97 } %partial, i97 %arithmetic, 1
  ret { i97, i97 } %r
}
; run: @both_i97(-100, 0) == {-100, -100}
; run: @both_i97(-100, 2) == {0x7fffffff_ffffffff_ffffffe7, -25}
; run: @both_i97(-100, 48) == {0x1ffff_ffffffff, -1}
; run: @both_i97(0x1_00000000_00000000_00000000, 96) == {1, -1}
; run: @both_i97(100, 2) == {25, 25}
; run: @both_i97(-100, 97) == poison
