; LLVM 15 to 22.1.8, InstCombine: a product of sign-extended bits is taken for their conjunction, so an odd
; number of factors of -1 gives 1.
define i16 @product(<5 x i1> %bits) {
  %signs = sext <5 x i1> %bits to <5 x i16>
  %product = call i16 @llvm.vector.reduce.mul.v5i16(<5 x i16> %signs)
  ret i16 %product
}

declare i16 @llvm.vector.reduce.mul.v5i16(<5 x i16>)

; run: @product(<1, 1, 1, 1, 1>) == -1
; run: @product(<1, 1, 0, 1, 1>) == 0
