// What is derived from a pattern once and then kept: its tasks, and other views of its entries.
#include "operands.cuh"

constexpr int kLongestTask = 128;  // Longer rows are cut into pieces.
constexpr int kLengthStep = 4;     // Rows this close in length keep their order.

// Pieces grow with the root of a row's length, so that they stay as short as the list of their sums.
DEVICE i64 piece_length(i64 length) {
  i64 piece = kLongestTask;
  while (piece * piece < length) piece *= 2;
  return piece;
}

DEVICE i64 count_pieces(i64 length) { return length > kLongestTask ? (length - 1) / piece_length(length) + 1 : 0; }

// Writes each row's key for sorting. counts gets each row's pieces, and then a 1 for each long row.
KERNEL classify_rows(i64* keys, i64* counts, IndexArray pointers, i64 rows) {
  FOR_EACH(row, rows) {
    i64 length = pointers[row + 1] - pointers[row], pieces = count_pieces(length);
    keys[row] = pieces ? 0 : 1 + (kLongestTask - length) / kLengthStep;
    counts[row] = pieces;
    counts[rows + row] = pieces > 0;
  }
}

// Writes a task for each long row as a whole, and after those the tasks of a TaskList.
KERNEL list_tasks(Task* tasks, const i64* sorted_rows, const i64* slots, IndexArray pointers, i64 rows, i64 long_rows) {
  FOR_EACH(i, rows) {
    i64 row = sorted_rows[i], start = pointers[row], length = pointers[row + 1] - start;
    if (i >= long_rows) {
      tasks[slots[rows] + i] = Task{row, start, 0, i32(length), 0};
      continue;
    }
    i64 step = piece_length(length), slot = slots[row];
    i32 pieces = i32(slots[row + 1] - slot);
    tasks[i] = Task{row, start, slot, 0, pieces};
#pragma unroll 1
    for (i64 p = 0; p < pieces; p++)
      tasks[long_rows + slot + p] = Task{row, start + p * step, slot, i32(lesser(step, length - p * step)), pieces};
  }
}

DEVICE void set_index(IndexArray array, i64 k, i64 index) {
  u32* at = const_cast<u32*>(array.words) + (k << int(array.wide));
  at[0] = u32(index);
  if (array.wide) at[1] = u32(index >> 32);
}

// The shape of a block, and how its values lie.
struct BlockShape {
  i64 rows, columns, row_stride, column_stride;
};

// Writes the pattern and order of the single values in a matrix of blocks.
KERNEL expand_blocks(SparseRows<void*> out, SparseRows<void*> in, BlockShape block) {
  i64 size = block.rows * block.columns;
  FOR_EACH(row, out.rows + 1) {
    i64 block_row = row / block.rows, inside = row % block.rows;
    set_index(out.pointers, row, in.pointers[block_row] * size + (inside ? inside * in.length(block_row) * block.columns : 0));
  }
  FOR_EACH(k, out.nnz) {
    i64 block_row = row_of_entry(in.pointers, in.rows, k / size), first = in.pointers[block_row];
    i64 length = in.length(block_row) * block.columns, inside = k - first * size;
    i64 row = inside / length, entry = first + inside % length / block.columns, column = inside % block.columns;
    set_index(out.indices, k, in.indices[entry] * block.columns + column);
    set_index(out.order, k, in.position(entry) * size + row * block.row_stride + column * block.column_stride);
  }
}

// Writes pointers for nnz rows: row i has the run of equal keys that starts at i, if one does.
KERNEL point_at_runs(IndexArray pointers, IndexArray sorted, i64 nnz) {
  FOR_EACH(i, nnz + 1) set_index(pointers, i, i ? lower_bound(sorted, i, nnz, sorted[i - 1] + 1) : 0);
}
