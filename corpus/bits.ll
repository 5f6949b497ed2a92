; Bit counts, reversals and bit fields: spare bits of a limb do not count, and fields span limbs.

define i97 @ctpop_i97(i97 %a) {
  %r = call i97 @llvm.ctpop.i97(i97 %a)
  ret i97 %r
}
; run: @ctpop_i97(0) == 0
; run: @ctpop_i97(-1) == 97
; run: @ctpop_i97(0x1_00000000_00000001_00000001) == 3

define i1024 @ctpop_i1024(i1024 %a) {
  %r = call i1024 @llvm.ctpop.i1024(i1024 %a)
  ret i1024 %r
}
; run: @ctpop_i1024(-1) == 1024
; run: @ctpop_i1024(-8) == 1021
; run: @ctpop_i1024(5) == 2

define i65 @ctlz_i65(i65 %a) {
  %r = call i65 @llvm.ctlz.i65(i65 %a, i1 false)
  ret i65 %r
}
; run: @ctlz_i65(0) == 65
; run: @ctlz_i65(1) == 64
; run: @ctlz_i65(0x1_00000000) == 32
; run: @ctlz_i65(0x1_00000000_00000000) == 0

define i1024 @ctlz_i1024(i1024 %a) {
  %r = call i1024 @llvm.ctlz.i1024(i1024 %a, i1 false)
  ret i1024 %r
}
; run: @ctlz_i1024(0) == 1024
; run: @ctlz_i1024(1) == 1023
; run: @ctlz_i1024(-1) == 0

define i96 @ctlz_zero_poison_i96(i96 %a) {
  %r = call i96 @llvm.ctlz.i96(i96 %a, i1 true)
  ret i96 %r
}
; run: @ctlz_zero_poison_i96(0x100_00000000) == 55
; run: @ctlz_zero_poison_i96(0) == poison

define i65 @cttz_i65(i65 %a) {
  %r = call i65 @llvm.cttz.i65(i65 %a, i1 false)
  ret i65 %r
}
; run: @cttz_i65(0) == 65
; run: @cttz_i65(1) == 0
; run: @cttz_i65(0x1_00000000) == 32
; run: @cttz_i65(0x1_00000000_00000000) == 64

define i128 @cttz_zero_poison_i128(i128 %a) {
  %r = call i128 @llvm.cttz.i128(i128 %a, i1 true)
  ret i128 %r
}
; run: @cttz_zero_poison_i128(0x10_00000000_00000000_00000000) == 100
; run: @cttz_zero_poison_i128(0) == poison

define i13 @bitreverse_i13(i13 %a) {
  %r = call i13 @llvm.bitreverse.i13(i13 %a)
  ret i13 %r
}
; run: @bitreverse_i13(1) == 0x1000
; run: @bitreverse_i13(6) == 0xc00
; run: @bitreverse_i13(-2) == 0xfff

define i97 @bitreverse_i97(i97 %a) {
  %r = call i97 @llvm.bitreverse.i97(i97 %a)
  ret i97 %r
}
; run: @bitreverse_i97(1) == 0x1_00000000_00000000_00000000
; run: @bitreverse_i97(0x1_00000000) == 0x1_00000000_00000000
; run: @bitreverse_i97(0xdeadbeef_cafef00d_8badf00d) == 0x1_601f6ba3_601efea7_eefb6af6

define i16 @bswap_i16(i16 %a) {
  %r = call i16 @llvm.bswap.i16(i16 %a)
  ret i16 %r
}
; run: @bswap_i16(0x1234) == 0x3412

define i48 @bswap_i48(i48 %a) {
  %r = call i48 @llvm.bswap.i48(i48 %a)
  ret i48 %r
}
; run: @bswap_i48(0x1122_33445566) == 0x6655_44332211
; run: @bswap_i48(255) == 0xff00_00000000

define i128 @bswap_i128(i128 %a) {
  %r = call i128 @llvm.bswap.i128(i128 %a)
  ret i128 %r
}
; run: @bswap_i128(0x1234567_89abcdef_fedcba98_76543210) == 0x10325476_98badcfe_efcdab89_67452301

define i96 @ubfe_i96(i96 %a, i96 %offset, i96 %count) {
  %r = call i96 @limbwise.ubfe.i96(i96 %a, i96 %offset, i96 %count)
  ret i96 %r
}
; run: @ubfe_i96(0xdeadbeef_cafef00d_8badf00d, 28, 8) == 216
; run: @ubfe_i96(0xdeadbeef_cafef00d_8badf00d, 0, 96) == 0xdeadbeef_cafef00d_8badf00d
; run: @ubfe_i96(0xdeadbeef_cafef00d_8badf00d, 96, 0) == 0
; run: @ubfe_i96(0xdeadbeef_cafef00d_8badf00d, 90, 7) == poison
; run: @ubfe_i96(0xdeadbeef_cafef00d_8badf00d, 1, -1) == poison

define i65 @sbfe_i65(i65 %a, i65 %offset, i65 %count) {
  %r = call i65 @limbwise.sbfe.i65(i65 %a, i65 %offset, i65 %count)
  ret i65 %r
}
; run: @sbfe_i65(0xf_80000000, 28, 8) == -8
; run: @sbfe_i65(0x7_80000000, 28, 8) == 120
; run: @sbfe_i65(0x1_00000000_00000000, 64, 1) == -1
; run: @sbfe_i65(-1, 5, 0) == 0
; run: @sbfe_i65(-1, 64, 2) == poison

define i96 @bfi_i96(i96 %a, i96 %field, i96 %offset, i96 %count) {
  %r = call i96 @limbwise.bfi.i96(i96 %a, i96 %field, i96 %offset, i96 %count)
  ret i96 %r
}
; run: @bfi_i96(0, -1, 28, 8) == 0xf_f0000000
; run: @bfi_i96(-1, 0, 60, 36) == 0xfffffff_ffffffff
; run: @bfi_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 0, 96) == 0xdeadbeef_cafef00d_8badf00d
; run: @bfi_i96(0x1234567_89abcdef_fedcba98, 0xdeadbeef_cafef00d_8badf00d, 96, 0) == 0x1234567_89abcdef_fedcba98
; run: @bfi_i96(0, 0, 95, 2) == poison

declare i96 @limbwise.ubfe.i96(i96, i96, i96)
declare i65 @limbwise.sbfe.i65(i65, i65, i65)
declare i96 @limbwise.bfi.i96(i96, i96, i96, i96)
