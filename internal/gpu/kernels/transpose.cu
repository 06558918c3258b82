// What turns a stable sort of the entries by their index into a transpose. Work is
// spread by entries or by rows, so it does not matter how long any row is.
#include "common.cuh"

// Writes the row of each entry. A warp's searches take nearly the same path.
template <class I> DEVICE void expand_rows(I* row, const I* pointers, i64 rows, i64 nnz) {
  FOR_EACH(entry, nnz) row[entry] = I(row_of_entry(pointers, rows, entry));
}

// Writes the pointers for entries whose rows are sorted.
template <class I> DEVICE void compress_rows(I* pointers, const I* row, i64 rows, i64 nnz) {
  FOR_EACH(i, rows + 1) pointers[i] = I(lower_bound(row, 0, nnz, i));
}

// The values of members that share a pattern: arrays of (members, nnz, rows, columns, cell) words.
struct Entries {
  i64 members, nnz, rows, columns, cell;
};

// Entry k of dst becomes entry order[k] of src, with its rows and columns exchanged.
template <class W, class I> DEVICE void gather(W* dst, const W* src, const I* order, Entries e) {
  i64 size = e.rows * e.columns * e.cell;
  for (i64 member = blockIdx.y; member < e.members; member += gridDim.y) {
    W* to = dst + member * e.nnz * size;
    const W* from = src + member * e.nnz * size;
    if (size == 1) {
      FOR_EACH(k, e.nnz) to[k] = from[order[k]];
      continue;
    }
    FOR_EACH(at, e.nnz * size) {
      i64 inside = at % size, cell = inside / e.cell;
      i64 row = cell % e.rows, column = cell / e.rows;
      to[at] = from[order[at / size] * size + (row * e.columns + column) * e.cell + inside % e.cell];
    }
  }
}

#define GATHER(W, I) \
  KERNEL gather_##W##_##I(W* dst, const W* src, const I* order, Entries e) { gather(dst, src, order, e); }
#define TRANSPOSE(I)                                                       \
  KERNEL expand_rows_##I(I* row, const I* pointers, i64 rows, i64 nnz) {   \
    expand_rows(row, pointers, rows, nnz);                                 \
  }                                                                        \
  KERNEL compress_rows_##I(I* pointers, const I* row, i64 rows, i64 nnz) { \
    compress_rows(pointers, row, rows, nnz);                               \
  }                                                                        \
  GATHER(word4, I) GATHER(word8, I) GATHER(word16, I)
TRANSPOSE(int32)
TRANSPOSE(int64)
