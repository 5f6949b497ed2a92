; LLVM 22's SPIR-V back end writes modules that spirv-val refuses: OpBitwiseAnd of an i32 and an i16
; for the first function, and OpIMul of bools for the second.

define i16 @low_byte(i32 %a) {
  %byte = trunc i32 %a to i8
  %r = zext i8 %byte to i16
  ret i16 %r
}
; run: @low_byte(0x1234) == 0x34

define i1 @product_of_bits(i1 %a, i1 %b) {
  %r = mul i1 %a, %b
  ret i1 %r
}
; run: @product_of_bits(1, 1) == 1
