; dialect: llvm
; lowering: limb=u32,div=knuth
define { i96, i96 } @f(i96 %a, i96 %b) {
  %quotient = udiv exact i96 %a, %b
  %open = freeze i96 %quotient
  %first = insertvalue { i96, i96 } poison, i96 %quotient, 0
  %both = insertvalue { i96, i96 } %first, i96 %open, 1
  ret { i96, i96 } %both
}
; run: @f(0x6_0000_0000, i96 3) == {0x2_0000_0000, 8589934592}   ; a comment
; run: @f(-1, 2) == {poison, unspecified}
; run: @f(1, 0) == ub
