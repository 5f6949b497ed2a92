; A wrapper, its function, how many rows it has, and the bytes of a row's arguments and results.
%job = type { ptr, ptr, i32, i32, i32 }

; Calls each job's function on each of its rows.
define i32 @main() {
entry:
  ; Both streams are files, so neither call stops short.
  %read = call i64 @read(i32 0, ptr @limbwise.in, i64 IN_BYTES)
  br label %job
job:
  %n = phi i32 [ 0, %entry ], [ %n.next, %done ]
  %in = phi ptr [ @limbwise.in, %entry ], [ %from.next, %done ]
  %out = phi ptr [ @limbwise.out, %entry ], [ %to.next, %done ]
  %at = getelementptr %job, ptr @limbwise.jobs, i32 %n
  %this = load %job, ptr %at
  %wrapper = extractvalue %job %this, 0
  %function = extractvalue %job %this, 1
  %rows = extractvalue %job %this, 2
  %in.size = extractvalue %job %this, 3
  %out.size = extractvalue %job %this, 4
  br label %row
row:
  %left = phi i32 [ %rows, %job ], [ %left.next, %row ]
  %from = phi ptr [ %in, %job ], [ %from.next, %row ]
  %to = phi ptr [ %out, %job ], [ %to.next, %row ]
  call void %wrapper(ptr %function, ptr %from, ptr %to)
  %from.next = getelementptr i8, ptr %from, i32 %in.size
  %to.next = getelementptr i8, ptr %to, i32 %out.size
  %left.next = sub i32 %left, 1
  %more.rows = icmp sgt i32 %left.next, 0
  br i1 %more.rows, label %row, label %done
done:
  %n.next = add i32 %n, 1
  %more.jobs = icmp ult i32 %n.next, JOBS
  br i1 %more.jobs, label %job, label %end
end:
  %written = call i64 @write(i32 1, ptr @limbwise.out, i64 OUT_BYTES)
  ret i32 0
}

@limbwise.in = internal global [IN_BYTES x i8] zeroinitializer, align 8
@limbwise.out = internal global [OUT_BYTES x i8] zeroinitializer, align 8
