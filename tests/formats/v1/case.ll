define i96 @udiv_i96(i96 %a, i96 %b) {
  %v0 = udiv i96 %a, %b
  ret i96 %v0
}

define i96 @shl_i96(i96 %a, i96 %b) {
  %v0 = shl i96 %a, %b
  ret i96 %v0
}

define { i96, i1 } @uadd_with_overflow_i96(i96 %a, i96 %b) {
  %v0 = call { i96, i1 } @llvm.uadd.with.overflow.i96(i96 %a, i96 %b)
  ret { i96, i1 } %v0
}

declare { i96, i1 } @llvm.uadd.with.overflow.i96(i96, i96)

; run: @udiv_i96(0xffffffffffffffffc07507d7, 0x60689ee1) == 0x2a7c5d9fa57a8cb75
; run: @udiv_i96(0x101ffffffffffffffffffffe, 0x101fffffffffffffffffffff) == 0
; run: @udiv_i96(0x12106e8e3846d5137f9e01, 0x372153fa432f0d7bada75bfc) == 0
; run: @udiv_i96(0xfffffffe7fffffff7fffffff, 0x7fffffffffffffffffffffff) == 1
; run: @udiv_i96(0xffff18a972c658dc24e98bf7, 0x8000000000000000000) == 0x1fffe3
; run: @udiv_i96(0xfffffffffffffffff87185ba, 0x124a5a37) == 0xdff12fd916e085e9c
; run: @shl_i96(0x800000000000000000000000, 0x22) == 0
; run: @shl_i96(0x80000000ffffffff, 0x5c) == 0xf00000000000000000000000
; run: @shl_i96(0xabf9373d093783178a50bf7b, 0x50) == 0xbf7b00000000000000000000
; run: @shl_i96(0xe, 0x2f) == 0x7000000000000
; run: @shl_i96(0xa50489b0a50489b0, 0x41) == 0x4a0913600000000000000000
; run: @shl_i96(2, 0x5f) == 0
; run: @uadd_with_overflow_i96(0xcf0b760b2f1cc2891560996, 0xfffffffffffffffffffffffe) == {0xcf0b760b2f1cc2891560994, 1}
; run: @uadd_with_overflow_i96(0x800000010000000100000003, 0x7fffffffffffffffffffffff) == {0x10000000100000002, 1}
; run: @uadd_with_overflow_i96(0xffffffff00000000, 0xfffffffffffffffffffffff1) == {0xfffffffefffffff1, 1}
; run: @uadd_with_overflow_i96(0xffffffffefd4f134d7376ae9, 0x80000000102b0ecb28c89518) == {0x800000000000000000000001, 1}
; run: @uadd_with_overflow_i96(0x800000000000000000000000, 0x800000000000000000000000) == {0, 1}
; run: @uadd_with_overflow_i96(0x1fffffffffffffff80, 0x28) == {0x1fffffffffffffffa8, 0}
