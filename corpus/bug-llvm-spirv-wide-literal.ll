; With the arbitrary-precision extension, LLVM 22's SPIR-V back end keeps only the low 64 bits of a
; literal. It also gives an i96 four words in place of three.

define i128 @loses_high_words(i128 %a) {
  %r = lshr i128 -1, %a
  ret i128 %r
}
; run: @loses_high_words(0) == -1

define i96 @has_a_word_too_many(i96 %a) {
  %r = ashr i96 1, %a
  ret i96 %r
}
; run: @has_a_word_too_many(0) == 1
