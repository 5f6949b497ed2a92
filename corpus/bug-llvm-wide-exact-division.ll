; LLVM 22's code generator aborts on an exact signed division by a power of two, or by its negative,
; at a width over 128: "unsupported library call operation".

define i129 @wide_exact_division(i129 %a) {
  %r = sdiv exact i129 %a, 4
  ret i129 %r
}
; run: @wide_exact_division(12) == 3
; run: @wide_exact_division(-12) == -3
