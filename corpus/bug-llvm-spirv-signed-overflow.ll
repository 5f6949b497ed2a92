; LLVM 22's SPIR-V back end takes a signed product to overflow whenever its high half is not zero, so
; every negative product does.

define i1 @product_overflows(i32 %a, i32 %b) {
  %pair = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %a, i32 %b)
  %r = extractvalue { i32, i1 } %pair, 1
  ret i1 %r
}
; run: @product_overflows(1, -1) == 0

declare { i32, i1 } @llvm.smul.with.overflow.i32(i32, i32)
