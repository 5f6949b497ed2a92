; Comparisons: the top limb decides first, and only it has a sign.

define i1 @icmp_eq_i65(i65 %a, i65 %b) {
  %r = icmp eq i65 %a, %b
  ret i1 %r
}
; run: @icmp_eq_i65(0x1_00000000_00000000, 0) == 0
; run: @icmp_eq_i65(0x1_00000000_00000001, 0x1_00000000_00000001) == 1
; run: @icmp_eq_i65(0x1_00000000, 1) == 0

define i1 @icmp_ne_i128(i128 %a, i128 %b) {
  %r = icmp ne i128 %a, %b
  ret i1 %r
}
; run: @icmp_ne_i128(0x1_00000000_00000000_00000000, 0) == 1
; run: @icmp_ne_i128(-1, -1) == 0
; run: @icmp_ne_i128(1, 0) == 1

define i1 @icmp_ult_i64(i64 %a, i64 %b) {
  %r = icmp ult i64 %a, %b
  ret i1 %r
}
; run: @icmp_ult_i64(-1, 1) == 0
; run: @icmp_ult_i64(1, -1) == 1
; run: @icmp_ult_i64(0x1_00000000, 0x1_00000000) == 0
; run: @icmp_ult_i64(0x1_00000000, 0xffffffff) == 0
; run: @icmp_ult_i64(0xffffffff, 0x1_00000000) == 1

define i1 @icmp_ule_i65(i65 %a, i65 %b) {
  %r = icmp ule i65 %a, %b
  ret i1 %r
}
; run: @icmp_ule_i65(-1, 1) == 0
; run: @icmp_ule_i65(1, -1) == 1
; run: @icmp_ule_i65(0x1_00000000, 0x1_00000000) == 1
; run: @icmp_ule_i65(0x1_00000000, 0xffffffff) == 0
; run: @icmp_ule_i65(0xffffffff, 0x1_00000000) == 1

define i1 @icmp_ugt_i96(i96 %a, i96 %b) {
  %r = icmp ugt i96 %a, %b
  ret i1 %r
}
; run: @icmp_ugt_i96(-1, 1) == 1
; run: @icmp_ugt_i96(1, -1) == 0
; run: @icmp_ugt_i96(0x1_00000000, 0x1_00000000) == 0
; run: @icmp_ugt_i96(0x1_00000000, 0xffffffff) == 1
; run: @icmp_ugt_i96(0xffffffff, 0x1_00000000) == 0

define i1 @icmp_uge_i127(i127 %a, i127 %b) {
  %r = icmp uge i127 %a, %b
  ret i1 %r
}
; run: @icmp_uge_i127(-1, 1) == 1
; run: @icmp_uge_i127(1, -1) == 0
; run: @icmp_uge_i127(0x1_00000000, 0x1_00000000) == 1
; run: @icmp_uge_i127(0x1_00000000, 0xffffffff) == 1
; run: @icmp_uge_i127(0xffffffff, 0x1_00000000) == 0

define i1 @icmp_slt_i64(i64 %a, i64 %b) {
  %r = icmp slt i64 %a, %b
  ret i1 %r
}
; run: @icmp_slt_i64(-1, 1) == 1
; run: @icmp_slt_i64(1, -1) == 0
; run: @icmp_slt_i64(0x1_00000000, 0x1_00000000) == 0
; run: @icmp_slt_i64(0x1_00000000, 0xffffffff) == 0
; run: @icmp_slt_i64(0xffffffff, 0x1_00000000) == 1

define i1 @icmp_sle_i65(i65 %a, i65 %b) {
  %r = icmp sle i65 %a, %b
  ret i1 %r
}
; run: @icmp_sle_i65(-1, 1) == 1
; run: @icmp_sle_i65(1, -1) == 0
; run: @icmp_sle_i65(0x1_00000000, 0x1_00000000) == 1
; run: @icmp_sle_i65(0x1_00000000, 0xffffffff) == 0
; run: @icmp_sle_i65(0xffffffff, 0x1_00000000) == 1

define i1 @icmp_sgt_i96(i96 %a, i96 %b) {
  %r = icmp sgt i96 %a, %b
  ret i1 %r
}
; run: @icmp_sgt_i96(-1, 1) == 0
; run: @icmp_sgt_i96(1, -1) == 1
; run: @icmp_sgt_i96(0x1_00000000, 0x1_00000000) == 0
; run: @icmp_sgt_i96(0x1_00000000, 0xffffffff) == 1
; run: @icmp_sgt_i96(0xffffffff, 0x1_00000000) == 0

define i1 @icmp_sge_i127(i127 %a, i127 %b) {
  %r = icmp sge i127 %a, %b
  ret i1 %r
}
; run: @icmp_sge_i127(-1, 1) == 0
; run: @icmp_sge_i127(1, -1) == 1
; run: @icmp_sge_i127(0x1_00000000, 0x1_00000000) == 1
; run: @icmp_sge_i127(0x1_00000000, 0xffffffff) == 1
; run: @icmp_sge_i127(0xffffffff, 0x1_00000000) == 0

define i1 @icmp_slt_i1(i1 %a, i1 %b) {
  %r = icmp slt i1 %a, %b
  ret i1 %r
}
; run: @icmp_slt_i1(1, 0) == 1
; run: @icmp_slt_i1(0, 1) == 0

define i1 @icmp_slt_i1024(i1024 %a, i1024 %b) {
  %r = icmp slt i1024 %a, %b
  ret i1 %r
}
; run: @icmp_slt_i1024(-1, 0) == 1
; run: @icmp_slt_i1024(0, -1) == 0
; run: @icmp_slt_i1024(-3, -2) == 1

define i1 @icmp_ult_samesign_i33(i33 %a, i33 %b) {
  %r = icmp samesign ult i33 %a, %b
  ret i1 %r
}
; run: @icmp_ult_samesign_i33(1, 2) == 1
; run: @icmp_ult_samesign_i33(-1, -2) == 0
; run: @icmp_ult_samesign_i33(1, -1) == poison

define i65 @umin_i65(i65 %a, i65 %b) {
  %r = call i65 @llvm.umin.i65(i65 %a, i65 %b)
  ret i65 %r
}
; run: @umin_i65(-1, 1) == 1
; run: @umin_i65(0x1_00000000, 0xffffffff) == 0xffffffff

define i96 @umax_i96(i96 %a, i96 %b) {
  %r = call i96 @llvm.umax.i96(i96 %a, i96 %b)
  ret i96 %r
}
; run: @umax_i96(-1, 1) == -1
; run: @umax_i96(0xffffffff_ffffffff, 0x1_00000000_00000000) == 0x1_00000000_00000000

define i33 @smin_i33(i33 %a, i33 %b) {
  %r = call i33 @llvm.smin.i33(i33 %a, i33 %b)
  ret i33 %r
}
; run: @smin_i33(-1, 1) == -1
; run: @smin_i33(0xffffffff, 0x1_00000000) == 0x1_00000000

define i128 @smax_i128(i128 %a, i128 %b) {
  %r = call i128 @llvm.smax.i128(i128 %a, i128 %b)
  ret i128 %r
}
; run: @smax_i128(-1, 1) == 1
; run: @smax_i128(0x80000000_00000000, 1) == 0x80000000_00000000
; run: @smax_i128(-3, -2) == -2

define i65 @abs_i65(i65 %a) {
  %r = call i65 @llvm.abs.i65(i65 %a, i1 false)
  ret i65 %r
}
; run: @abs_i65(-5) == 5
; run: @abs_i65(5) == 5
; run: @abs_i65(0x1_ffffffff_00000000) == 0x1_00000000
; run: @abs_i65(0x1_00000000_00000000) == 0x1_00000000_00000000

define i64 @abs_min_poison_i64(i64 %a) {
  %r = call i64 @llvm.abs.i64(i64 %a, i1 true)
  ret i64 %r
}
; run: @abs_min_poison_i64(0xffffffff_00000000) == 0x1_00000000
; run: @abs_min_poison_i64(0x80000000_00000001) == 0x7fffffff_ffffffff
; run: @abs_min_poison_i64(0x80000000_00000000) == poison

define i2 @ucmp_i96_to_i2(i96 %a, i96 %b) {
  %r = call i2 @llvm.ucmp.i2.i96(i96 %a, i96 %b)
  ret i2 %r
}
; run: @ucmp_i96_to_i2(-1, 1) == 1
; run: @ucmp_i96_to_i2(1, -1) == -1
; run: @ucmp_i96_to_i2(0x1_00000000_00000000, 0x1_00000000_00000000) == 0

define i65 @scmp_i33_to_i65(i33 %a, i33 %b) {
  %r = call i65 @llvm.scmp.i65.i33(i33 %a, i33 %b)
  ret i65 %r
}
; run: @scmp_i33_to_i65(-1, 1) == -1
; run: @scmp_i33_to_i65(1, -1) == 1
; run: @scmp_i33_to_i65(-4, -4) == 0
