; WGSL defines x / 0 as x, and `guards=wgsl` leaves this guard to it. naga 31's GLSL lacks it.
; lowering: guards=wgsl

define i32 @guarded_quotient(i32 %a, i32 %b) {
  %is_zero = icmp eq i32 %b, 0
  %divisor = select i1 %is_zero, i32 1, i32 %b
  %r = udiv i32 %a, %divisor
  ret i32 %r
}
; run: @guarded_quotient(22, 0) == 22
