; Without the arbitrary-precision extension, LLVM 22's SPIR-V back end computes an i2 in 8 bits, and
; never clears or extends the other six.
; lowering: apint=off

define i32 @low_bits_signed(i32 %a) {
  %narrow = trunc i32 %a to i2
  %r = sext i2 %narrow to i32
  ret i32 %r
}
; run: @low_bits_signed(0xfffffffc) == 0
