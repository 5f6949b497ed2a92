; Reads `rows` rows of `in.size` bytes, calls `row` on each, and writes `out.size` bytes for each.
define void @run(ptr %row, i64 %rows, i64 %in.size, i64 %out.size) {
entry:
  %in.total = mul i64 %rows, %in.size
  %out.total = mul i64 %rows, %out.size
  %in = call ptr @calloc(i64 %rows, i64 %in.size)
  %out = call ptr @calloc(i64 %rows, i64 %out.size)
  ; Both streams are files, so neither call stops short.
  %read = call i64 @read(i32 0, ptr %in, i64 %in.total)
  %complete = icmp eq i64 %read, %in.total
  br i1 %complete, label %next, label %end
next:
  %n = phi i64 [ 0, %entry ], [ %following, %next ]
  %in.offset = mul i64 %n, %in.size
  %out.offset = mul i64 %n, %out.size
  %from = getelementptr i8, ptr %in, i64 %in.offset
  %to = getelementptr i8, ptr %out, i64 %out.offset
  call void %row(ptr %from, ptr %to)
  %following = add i64 %n, 1
  %more = icmp ult i64 %following, %rows
  br i1 %more, label %next, label %finish
finish:
  %written = call i64 @write(i32 1, ptr %out, i64 %out.total)
  br label %end
end:
  ret void
}

declare ptr @calloc(i64, i64)
declare i64 @read(i32, ptr, i64)
declare i64 @write(i32, ptr, i64)
