; Mesa 22.3.6's lavapipe gets a signed comparison of a sign-extended i32 with zero wrong.
; lowering: limb=u64

define i1 @below_zero(i32 %a) {
  %wide = sext i32 %a to i64
  %r = icmp slt i64 %wide, 0
  ret i1 %r
}
; run: @below_zero(-1) == 1

define i1 @above_zero(i32 %a) {
  %wide = sext i32 %a to i64
  %r = icmp sgt i64 %wide, 0
  ret i1 %r
}
; run: @above_zero(0) == 0
