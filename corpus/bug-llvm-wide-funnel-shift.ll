; LLVM 22's code generator aborts on a funnel shift by a variable count at a width over 128 that is
; not a power of two: "unsupported library call operation".

define i160 @wide_funnel_shift(i160 %high, i160 %low, i160 %count) {
  %r = call i160 @llvm.fshl.i160(i160 %high, i160 %low, i160 %count)
  ret i160 %r
}
; run: @wide_funnel_shift(3, -1, 164) == 0x3f
; run: @wide_funnel_shift(3, -1, 160) == 3

declare i160 @llvm.fshl.i160(i160, i160, i160)
