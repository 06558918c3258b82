// What turns a stable sort of the entries by their index into a transpose. Work is
// spread by entries or by lines, so it does not matter how long any line is.
#include "common.cuh"

// Writes the line of each entry. A warp's searches take nearly the same path.
template <class I> DEVICE void expand_lines(I* line, const I* pointers, i64 lines, i64 nnz) {
  FOR_EACH(entry, nnz) line[entry] = I(line_of(pointers, lines, entry));
}

// Writes the pointers for entries whose lines are sorted.
template <class I> DEVICE void compress_lines(I* pointers, const I* line, i64 lines, i64 nnz) {
  FOR_EACH(i, lines + 1) pointers[i] = I(lower_bound(line, 0, nnz, i));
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
#define TRANSPOSE(I)                                                          \
  KERNEL expand_lines_##I(I* line, const I* pointers, i64 lines, i64 nnz) {   \
    expand_lines(line, pointers, lines, nnz);                                 \
  }                                                                           \
  KERNEL compress_lines_##I(I* pointers, const I* line, i64 lines, i64 nnz) { \
    compress_lines(pointers, line, lines, nnz);                               \
  }                                                                           \
  GATHER(word4, I) GATHER(word8, I) GATHER(word16, I)
TRANSPOSE(int32)
TRANSPOSE(int64)
