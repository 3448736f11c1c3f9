; More values at a stack map than x86-64 has registers. Nothing else reads them.

target triple = "x86_64-unknown-linux-gnu"

define void @mapped(ptr %source) {
  %v0 = load volatile i64, ptr %source
  %v1 = load volatile i64, ptr %source
  %v2 = load volatile i64, ptr %source
  %v3 = load volatile i64, ptr %source
  %v4 = load volatile i64, ptr %source
  %v5 = load volatile i64, ptr %source
  %v6 = load volatile i64, ptr %source
  %v7 = load volatile i64, ptr %source
  %v8 = load volatile i64, ptr %source
  %v9 = load volatile i64, ptr %source
  %v10 = load volatile i64, ptr %source
  %v11 = load volatile i64, ptr %source
  %v12 = load volatile i64, ptr %source
  %v13 = load volatile i64, ptr %source
  %v14 = load volatile i64, ptr %source
  %v15 = load volatile i64, ptr %source
  %v16 = load volatile i64, ptr %source
  %v17 = load volatile i64, ptr %source
  %v18 = load volatile i64, ptr %source
  %v19 = load volatile i64, ptr %source
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 0,
    i64 %v0, i64 %v1, i64 %v2, i64 %v3, i64 %v4, i64 %v5, i64 %v6, i64 %v7, i64 %v8, i64 %v9,
    i64 %v10, i64 %v11, i64 %v12, i64 %v13, i64 %v14, i64 %v15, i64 %v16, i64 %v17, i64 %v18, i64 %v19)
  ret void
}
