; lowering: bits=builtin,carry=majority,div=knuth,emit=wgsl,guards=ours,limb=u64,native=on,shape=by-value,shift=indexed,spare=lazy
define i64 @generated(i64 %a, i64 %b, i32 %c, i32 %d, i64 %e) {
  %v0 = xor i64 %a, %b
  %v1 = call i64 @llvm.umin.i64(i64 %v0, i64 63)
  %v2 = call i32 @llvm.smin.i32(i32 %c, i32 %d)
  %v3 = sext i32 %v2 to i64
  %v4 = call i64 @llvm.sshl.sat.i64(i64 %v3, i64 %v1)
  %v5 = call i64 @llvm.umax.i64(i64 %v4, i64 1)
  %v6 = urem i64 %e, %v5
  ret i64 %v6
}

declare i32 @llvm.smin.i32(i32, i32)
declare i64 @llvm.sshl.sat.i64(i64, i64)
declare i64 @llvm.umax.i64(i64, i64)
declare i64 @llvm.umin.i64(i64, i64)

; run: @generated(0x4db3b45be89a10a0, 0xb24c4ba41765ef5f, 0x80000001, 0x80000000, 0x7fffffffffffffff) == 0x7fffffffffffffff
; run: @generated(0x8000000000000001, 0xe7e7e5f7f3c, 3, 0x81a080c4, 0xffbfffffffffffff) == 0x7fbfffffffffffff
; run: @generated(0xfffffffffffffff5, 0xffffffffffffffc1, 0x3d5ffe93, 0xd61876a4, 0xffffffffffffffc6) == 0x7fffffffffffffc6
; run: @generated(0x6f3a4, 0xfffffffffffffffd, 0x80000000, 0xffffffff, 0xffffffffffffffff) == 0x7fffffffffffffff
