; Bit fields taken out of a u128, within one limb and across the 32-, 64- and 96-bit boundaries.

define i32 @bits_52_to_75(i128 %packed) {
  %shifted = lshr i128 %packed, 52
  %low = trunc i128 %shifted to i32
  %r = and i32 %low, 16777215
  ret i32 %r
}
; run: @bits_52_to_75(0x1234567_89abcdef_fedcba98_76543210) == 0xdeffed
; run: @bits_52_to_75(0xdeadbeef_cafef00d_8badf00d_0ddba115) == 0xd8ba
; run: @bits_52_to_75(-1) == 0xffffff
; run: @bits_52_to_75(0x1000_00080000_00000000) == 0

define i128 @shift_and_mask(i128 %packed, i128 %offset, i128 %count) {
  %shifted = lshr i128 %packed, %offset
  %limit = shl i128 1, %count
  %mask = sub i128 %limit, 1
  %r = and i128 %shifted, %mask
  ret i128 %r
}
; run: @shift_and_mask(0xdeadbeef_cafef00d_8badf00d_0ddba115, 4, 12) == 0xa11
; run: @shift_and_mask(0xdeadbeef_cafef00d_8badf00d_0ddba115, 24, 16) == 0xd0d
; run: @shift_and_mask(0xdeadbeef_cafef00d_8badf00d_0ddba115, 56, 48) == 0xefca_fef00d8b
; run: @shift_and_mask(0xdeadbeef_cafef00d_8badf00d_0ddba115, 127, 1) == 1
; run: @shift_and_mask(0xdeadbeef_cafef00d_8badf00d_0ddba115, 0, 128) == poison

define i128 @ubfe_i128(i128 %a, i128 %offset, i128 %count) {
  %r = call i128 @limbwise.ubfe.i128(i128 %a, i128 %offset, i128 %count)
  ret i128 %r
}
; run: @ubfe_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 4, 12) == 0xa11
; run: @ubfe_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 24, 16) == 0xd0d
; run: @ubfe_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 56, 48) == 0xefca_fef00d8b
; run: @ubfe_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 127, 1) == 1
; run: @ubfe_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 0, 128) == 0xdeadbeef_cafef00d_8badf00d_0ddba115
; run: @ubfe_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 64, 65) == poison

define i128 @sbfe_i128(i128 %a, i128 %offset, i128 %count) {
  %r = call i128 @limbwise.sbfe.i128(i128 %a, i128 %offset, i128 %count)
  ret i128 %r
}
; run: @sbfe_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 120, 8) == -34
; run: @sbfe_i128(0xdeadbeef_cafef00d_8badf00d_0ddba115, 88, 16) == 0xffffffff_ffffffff_ffffffff_ffffefca
; run: @sbfe_i128(0x1234567_89abcdef_fedcba98_76543210, 88, 16) == 0x6789

declare i128 @limbwise.ubfe.i128(i128, i128, i128)
declare i128 @limbwise.sbfe.i128(i128, i128, i128)
