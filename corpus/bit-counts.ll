; Leading zeros, trailing zeros and population count at i8, i16 and i64, none of them one limb wide.

define i8 @ctlz_i8(i8 %a) {
  %r = call i8 @llvm.ctlz.i8(i8 %a, i1 false)
  ret i8 %r
}
; run: @ctlz_i8(0) == 8
; run: @ctlz_i8(1) == 7
; run: @ctlz_i8(-1) == 0
; run: @ctlz_i8(-128) == 0
; run: @ctlz_i8(20) == 3

define i16 @ctlz_i16(i16 %a) {
  %r = call i16 @llvm.ctlz.i16(i16 %a, i1 false)
  ret i16 %r
}
; run: @ctlz_i16(0) == 16
; run: @ctlz_i16(1) == 15
; run: @ctlz_i16(-1) == 0
; run: @ctlz_i16(0x8000) == 0
; run: @ctlz_i16(0xf00) == 4

define i64 @ctlz_i64(i64 %a) {
  %r = call i64 @llvm.ctlz.i64(i64 %a, i1 false)
  ret i64 %r
}
; run: @ctlz_i64(0) == 64
; run: @ctlz_i64(1) == 63
; run: @ctlz_i64(-1) == 0
; run: @ctlz_i64(0x80000000_00000000) == 0
; run: @ctlz_i64(0x80000000) == 32
; run: @ctlz_i64(0x1_00000000) == 31
; run: @ctlz_i64(0xff0_0ff00000) == 20

define i8 @cttz_i8(i8 %a) {
  %r = call i8 @llvm.cttz.i8(i8 %a, i1 false)
  ret i8 %r
}
; run: @cttz_i8(0) == 8
; run: @cttz_i8(1) == 0
; run: @cttz_i8(-1) == 0
; run: @cttz_i8(-128) == 7
; run: @cttz_i8(20) == 2

define i16 @cttz_i16(i16 %a) {
  %r = call i16 @llvm.cttz.i16(i16 %a, i1 false)
  ret i16 %r
}
; run: @cttz_i16(0) == 16
; run: @cttz_i16(1) == 0
; run: @cttz_i16(-1) == 0
; run: @cttz_i16(0x8000) == 15
; run: @cttz_i16(0xf00) == 8

define i64 @cttz_i64(i64 %a) {
  %r = call i64 @llvm.cttz.i64(i64 %a, i1 false)
  ret i64 %r
}
; run: @cttz_i64(0) == 64
; run: @cttz_i64(1) == 0
; run: @cttz_i64(-1) == 0
; run: @cttz_i64(0x80000000_00000000) == 63
; run: @cttz_i64(0x80000000) == 31
; run: @cttz_i64(0x1_00000000) == 32
; run: @cttz_i64(0xff0_0ff00000) == 20

define i8 @ctpop_i8(i8 %a) {
  %r = call i8 @llvm.ctpop.i8(i8 %a)
  ret i8 %r
}
; run: @ctpop_i8(0) == 0
; run: @ctpop_i8(1) == 1
; run: @ctpop_i8(-1) == 8
; run: @ctpop_i8(-128) == 1
; run: @ctpop_i8(20) == 2

define i16 @ctpop_i16(i16 %a) {
  %r = call i16 @llvm.ctpop.i16(i16 %a)
  ret i16 %r
}
; run: @ctpop_i16(0) == 0
; run: @ctpop_i16(1) == 1
; run: @ctpop_i16(-1) == 16
; run: @ctpop_i16(0x8000) == 1
; run: @ctpop_i16(0xf00) == 4

define i64 @ctpop_i64(i64 %a) {
  %r = call i64 @llvm.ctpop.i64(i64 %a)
  ret i64 %r
}
; run: @ctpop_i64(0) == 0
; run: @ctpop_i64(1) == 1
; run: @ctpop_i64(-1) == 64
; run: @ctpop_i64(0x80000000_00000000) == 1
; run: @ctpop_i64(0x80000000) == 1
; run: @ctpop_i64(0x1_00000000) == 1
; run: @ctpop_i64(0xff0_0ff00000) == 16
