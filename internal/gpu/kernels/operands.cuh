// The operands of products, sampled products and the softmax. Each struct has a twin in Go.
#pragma once
#include "common.cuh"

// A KERNEL with the registers that let so many blocks share a multiprocessor. Left to itself,
// the assembler may save registers by waiting for one load before it starts the next.
#define KERNEL_FOR(blocks) extern "C" __global__ void __launch_bounds__(kBlockThreads, blocks)

// An array of indices of either width. They are never negative, so a narrow one is its
// low word, and one kernel serves both widths for the price of a predicated load.
struct IndexArray {
  const u32* words;
  i64 wide;  // 1 for 64 bits

  DEVICE i64 operator[](i64 k) const {
    const u32* at = words + (k << int(wide));
    u32 high = wide ? at[1] : 0;
    return i64(u64(high) << 32 | at[0]);
  }
};

// Matrices that share a pattern without blocks, by rows. blockIdx.y chooses the member.
template <class T> struct SparseRows {
  IndexArray pointers, indices;
  IndexArray order;  // where each entry's value lies; null if at its own number
  i64 rows, columns, nnz;
  T* values;
  i64 member_stride;

  DEVICE i64 length(i64 row) const { return pointers[row + 1] - pointers[row]; }
  DEVICE i64 position(i64 entry) const { return order.words ? order[entry] : entry; }
  DEVICE T& value(i64 entry) const { return values[blockIdx.y * member_stride + position(entry)]; }

  // For the instance of a kernel that gets only 32-bit indices and no order. It numbers
  // entries as u32, and the compiler drops the arithmetic for the other cases.
  DEVICE void assume_plain() {
    pointers.wide = indices.wide = 0;
    order.words = nullptr;
  }

  // Reads the values of entry(0) to entry(N-1), with no branch to keep the loads apart.
  template <int N, class Entry> DEVICE void load(T* out, Entry entry) const {
    i64 at[N];
#pragma unroll
    for (int u = 0; u < N; u++) at[u] = entry(u);
    if (order.words) {
#pragma unroll
      for (int u = 0; u < N; u++) at[u] = order[at[u]];
    }
    const T* member = values + blockIdx.y * member_stride;
#pragma unroll
    for (int u = 0; u < N; u++) out[u] = member[at[u]];
  }
};

// The 16 bytes that a lane moves at once.
template <class T> constexpr int kChunk = 16 / sizeof(T);
template <class T> using Chunk = Vector<T, kChunk<T>>;

// Dense matrices whose rows are contiguous. blockIdx.y chooses the member.
template <class T> struct DenseRows {
  T* data;
  i64 member_stride, row_stride;

  DEVICE T* row(i64 i) const { return data + blockIdx.y * member_stride + i * row_stride; }
};

// Only for rows that are aligned, and padded with zeros to whole chunks.
template <class T> DEVICE Chunk<T> load_chunk(const T* at) { return *reinterpret_cast<const Chunk<T>*>(at); }

// A row, or a piece of a long one.
struct alignas(16) Task {
  i64 row, start;
  i64 slot;  // the number of the row's first piece, among those of all long rows
  i32 count;
  i32 pieces;  // of the row; 0 if it is whole
};

// The pieces of long rows come first, so that a piece's number is its slot. The other
// rows follow by falling length: a warp's tasks are alike, and the last blocks are quick.
struct TaskList {
  const Task* at;
  i64 count, pieces;
  i64 lane_bits;    // A task has 2^lane_bits neighbouring lanes.
  i64 first_block;  // of this launch, where the list takes several

  DEVICE int lanes() const { return 1 << int(lane_bits); }
  DEVICE int lane() const { return threadIdx.x & (lanes() - 1); }
  DEVICE i64 number() const { return ((first_block + blockIdx.x) * kBlockThreads + threadIdx.x) >> int(lane_bits); }
  // Past the end, the task has no entries.
  DEVICE Task task() const { return number() < count ? at[number()] : Task{}; }
};

// y = ReLU(alpha·sum + beta·y + bias), with any strides. blockIdx.y chooses the member.
template <class T> struct Finish {
  DenseRows<T> y;
  i64 column_stride, columns;
  const T* bias;  // or null
  i64 bias_row_stride, bias_column_stride;
  double alpha, beta;
  i32 mean, relu;
  i64 chunked;  // y's rows are aligned, whole chunks

  DEVICE T divisor(const SparseRows<T>& a, i64 row) const {
    i64 length = mean ? a.length(row) : 1;
    return length ? T(length) : T(1);
  }

  DEVICE T apply(T sum, T divisor, const T* old, i64 row, i64 column) const {
    if (mean) sum /= divisor;
    sum *= T(alpha);
    if (beta != 0) sum += T(beta) * *old;
    if (bias) sum += bias[row * bias_row_stride + column * bias_column_stride];
    return relu && sum <= 0 ? T(0) : sum;
  }

  DEVICE void store(const SparseRows<T>& a, i64 row, T sum) const {
    T* at = y.row(row);
    *at = apply(sum, divisor(a, row), at, row, 0);
  }

  DEVICE void store(const SparseRows<T>& a, i64 row, i64 column, Chunk<T> sums) const {
    T *at = y.row(row) + column * column_stride, by = divisor(a, row);
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++) {
      if (column + j >= columns) break;
      sums.at[j] = apply(sums.at[j], by, at + j * column_stride, row, column + j);
      if (!chunked) at[j * column_stride] = sums.at[j];
    }
    if (chunked) *reinterpret_cast<Chunk<T>*>(at) = sums;
  }
};

template <class T> DEVICE T lesser(T a, T b) { return b < a ? b : a; }
