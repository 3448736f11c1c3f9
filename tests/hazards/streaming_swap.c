// NEON is illegal in streaming mode, and the attribute needs no +sme. Thirty-two doubles change
// places.
void f(double *p, long n) __arm_streaming_compatible {
  double v0 = p[0], v1 = p[1], v2 = p[2], v3 = p[3], v4 = p[4], v5 = p[5], v6 = p[6], v7 = p[7],
         v8 = p[8], v9 = p[9], v10 = p[10], v11 = p[11], v12 = p[12], v13 = p[13], v14 = p[14],
         v15 = p[15], v16 = p[16], v17 = p[17], v18 = p[18], v19 = p[19], v20 = p[20], v21 = p[21],
         v22 = p[22], v23 = p[23], v24 = p[24], v25 = p[25], v26 = p[26], v27 = p[27], v28 = p[28],
         v29 = p[29], v30 = p[30], v31 = p[31];
#pragma clang loop unroll(disable)
  do {
    __asm__ volatile(""
                     : "+w"(v0), "+w"(v1), "+w"(v2), "+w"(v3), "+w"(v4), "+w"(v5), "+w"(v6),
                       "+w"(v7));
    __asm__ volatile(""
                     : "+w"(v8), "+w"(v9), "+w"(v10), "+w"(v11), "+w"(v12), "+w"(v13), "+w"(v14),
                       "+w"(v15));
    __asm__ volatile(""
                     : "+w"(v16), "+w"(v17), "+w"(v18), "+w"(v19), "+w"(v20), "+w"(v21), "+w"(v22),
                       "+w"(v23));
    __asm__ volatile(""
                     : "+w"(v24), "+w"(v25), "+w"(v26), "+w"(v27), "+w"(v28), "+w"(v29), "+w"(v30),
                       "+w"(v31));
    double t = v0;
    v0 = v1;
    v1 = t;
  } while (--n);
  p[0] = v0;
  p[1] = v1;
  p[2] = v2;
  p[3] = v3;
  p[4] = v4;
  p[5] = v5;
  p[6] = v6;
  p[7] = v7;
  p[8] = v8;
  p[9] = v9;
  p[10] = v10;
  p[11] = v11;
  p[12] = v12;
  p[13] = v13;
  p[14] = v14;
  p[15] = v15;
  p[16] = v16;
  p[17] = v17;
  p[18] = v18;
  p[19] = v19;
  p[20] = v20;
  p[21] = v21;
  p[22] = v22;
  p[23] = v23;
  p[24] = v24;
  p[25] = v25;
  p[26] = v26;
  p[27] = v27;
  p[28] = v28;
  p[29] = v29;
  p[30] = v30;
  p[31] = v31;
}
