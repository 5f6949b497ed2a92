; For a funnel shift by 0, LLVM 22's SPIR-V back end shifts the other operand by the whole width,
; which gives an undefined value.

define i32 @funnel_by_zero(i32 %high, i32 %low, i32 %count) {
  %r = call i32 @llvm.fshl.i32(i32 %high, i32 %low, i32 %count)
  ret i32 %r
}
; run: @funnel_by_zero(1, 2, 0) == 1

declare i32 @llvm.fshl.i32(i32, i32, i32)
