; Mesa 22.3.6's lavapipe gets the reversed bits of a doubled i64 wrong, though not in the first row.
; lowering: limb=u64

define i64 @reversed_double(i64 %a) {
  %double = add i64 %a, %a
  %r = call i64 @llvm.bitreverse.i64(i64 %double)
  ret i64 %r
}
; run: @reversed_double(1) == 0x4000000000000000
; run: @reversed_double(3) == 0x6000000000000000
