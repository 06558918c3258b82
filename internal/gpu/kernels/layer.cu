// The small steps around products: a plan's values, and the backward pass of a layer.
#include "operands.cuh"

// Copies the values in the order of their rows.
template <class T> DEVICE void arrange(T* dst, const SparseRows<T>& a) {
  FOR_EACH(k, a.nnz) dst[blockIdx.y * a.member_stride + k] = a.value(k);
}

template <class T> DEVICE void undo_relu(T* gradient, const T* result, i64 n) {
  FOR_EACH(i, n) if (result[i] <= 0) gradient[i] = 0;
}

template <class T> DEVICE void undo_mean(const DenseRows<T>& gradient, const SparseRows<T>& a) {
  FOR_EACH(i, a.rows * gradient.row_stride) {
    i64 length = a.length(i / gradient.row_stride);
    if (length > 1) gradient.row(0)[i] /= T(length);
  }
}

// Term k of sum j is at j·sum_stride + k·term_stride.
struct Terms {
  i64 sums, sum_stride, terms, term_stride;
};

// Adds up each sum in interleaved parts, in doubles. Neighbouring threads read neighbouring
// terms, so dst is (sums, parts) where the terms of a sum are contiguous, and else (parts, sums).
template <class T> DEVICE void add_terms(T* dst, const T* src, Terms t, i64 parts) {
  FOR_EACH(i, t.sums * parts) {
    i64 j = t.term_stride == 1 ? i / parts : i % t.sums, part = t.term_stride == 1 ? i % parts : i / t.sums;
    double sum = 0;
#pragma unroll 4
    for (i64 k = part; k < t.terms; k += parts) sum += src[j * t.sum_stride + k * t.term_stride];
    dst[i] = T(sum);
  }
}

#define LAYER(T)                                                                                \
  KERNEL arrange_##T(T* dst, SparseRows<T> a) { arrange(dst, a); }                              \
  KERNEL undo_relu_##T(T* gradient, const T* result, i64 n) { undo_relu(gradient, result, n); } \
  KERNEL undo_mean_##T(DenseRows<T> gradient, SparseRows<T> a) { undo_mean(gradient, a); }      \
  KERNEL add_terms_##T(T* dst, const T* src, Terms t, i64 parts) { add_terms(dst, src, t, parts); }
LAYER(float32)
LAYER(float64)
