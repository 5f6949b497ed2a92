; Literals at odd widths: an i13 keeps its sign, and an i96 just over 2^64 keeps bit 64.

define i13 @i13_literal(i13 %a) {
  %r = add i13 %a, -3000
  ret i13 %r
}
; run: @i13_literal(0) == 0x1448
; run: @i13_literal(0xbb8) == 0
; run: @i13_literal(-1097) == 0xfff

define i32 @i13_literal_widened(i32 %a) {
  %wide = sext i13 -4096 to i32
  %r = add i32 %a, %wide
  ret i32 %r
}
; run: @i13_literal_widened(0) == 0xfffff000
; run: @i13_literal_widened(0x1000) == 0

; The literal is 2^64 + 4.
define i96 @i96_literal(i96 %a) {
  %r = add i96 %a, 18446744073709551620
  ret i96 %r
}
; run: @i96_literal(0) == 0x1_00000000_00000004
; run: @i96_literal(-5) == 0xffffffff_ffffffff
; run: @i96_literal(0x1_00000000_00000000) == 0x2_00000000_00000004

define i96 @i96_literal_returned() {
  ret i96 18446744073709551620
}
; run: @i96_literal_returned() == 0x1_00000000_00000004
