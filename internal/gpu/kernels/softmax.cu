// The softmax over each row's entries, and its gradient. A first launch finishes the whole
// rows and sums up the pieces of long ones. A second, over the pieces alone, finishes those.
#include "operands.cuh"

struct Summary {
  double largest, sum;
};

// A set is one member and one position along the dense axes. The values of an entry are
// `channels` apart. out.values may be in or upstream: a lane writes only what it has read.
template <class T> struct Softmax {
  SparseRows<T> out;
  const T *in, *upstream;
  i64 sets, channels;
  double scale;
  Summary* summaries;  // (sets, pieces)
  i64 second;                  // launch
};

template <class T, class Op> DEVICE T task_reduce(const TaskList& tasks, T value, Op op) {
  for (int step = tasks.lanes() / 2; step > 0; step /= 2) value = op(value, __shfl_xor_sync(kAllLanes, value, step));
  return value;
}

// Calls visit with the position of each value that this lane has in a task.
template <class T, class Visit>
DEVICE void each_value(const Softmax<T>& s, const TaskList& tasks, const Task& task, i64 set, Visit visit) {
  i64 base = set / s.channels * s.out.member_stride + set % s.channels;
#pragma unroll 2
  for (int k = tasks.lane(); k < task.count; k += tasks.lanes()) visit(base + s.out.position(task.start + k) * s.channels);
}

template <class T, class Visit>
DEVICE void each_summary(const Softmax<T>& s, const TaskList& tasks, const Task& task, i64 set, Visit visit) {
#pragma unroll 1
  for (int k = tasks.lane(); k < task.pieces; k += tasks.lanes()) visit(s.summaries[set * tasks.pieces + task.slot + k]);
}

DEVICE float exponential(float x) { return expf(x); }
DEVICE double exponential(double x) { return exp(x); }

template <class T> DEVICE void softmax(const Softmax<T>& s, const TaskList& tasks) {
  Task task = tasks.task();
  for (i64 set = blockIdx.y; set < s.sets; set += gridDim.y) {
    // Starting finite makes a row of -Inf give 0, not NaN. Max skips a NaN, which the sum then finds.
    T largest = sizeof(T) == 4 ? T(-0x1.fffffep127) : T(-0x1.fffffffffffffp1023), sum = 0;
    if (s.second) each_summary(s, tasks, task, set, [&](Summary part) { largest = Max()(largest, T(part.largest)); });
    else each_value(s, tasks, task, set, [&](i64 at) { largest = Max()(largest, s.in[at]); });
    largest = task_reduce(tasks, largest, Max());

    auto weight = [&](T x) { return exponential(T(s.scale) * (x - largest)); };
    if (s.second) each_summary(s, tasks, task, set, [&](Summary part) { sum += T(part.sum) * weight(T(part.largest)); });
    else each_value(s, tasks, task, set, [&](i64 at) { sum += weight(s.in[at]); });
    sum = task_reduce(tasks, sum, Sum());

    T factor = sum < 1 ? 1 : 1 / sum;  // Only a row of -Inf sums to less.
    if (s.second || !task.pieces) each_value(s, tasks, task, set, [&](i64 at) { s.out.values[at] = weight(s.in[at]) * factor; });
    else if (tasks.lane() == 0) s.summaries[set * tasks.pieces + tasks.number()] = {largest, sum};
  }
}

// Here in is a softmax. The sum is a double, since the gradient is a difference from it.
template <class T> DEVICE void softmax_gradient(const Softmax<T>& s, const TaskList& tasks) {
  Task task = tasks.task();
  for (i64 set = blockIdx.y; set < s.sets; set += gridDim.y) {
    double sum = 0;
    if (s.second) each_summary(s, tasks, task, set, [&](Summary part) { sum += part.sum; });
    else each_value(s, tasks, task, set, [&](i64 at) { sum += double(s.in[at]) * s.upstream[at]; });
    sum = task_reduce(tasks, sum, Sum());

    if (s.second || !task.pieces)
      each_value(s, tasks, task, set, [&](i64 at) { s.out.values[at] = T(s.scale) * s.in[at] * T(s.upstream[at] - sum); });
    else if (tasks.lane() == 0) s.summaries[set * tasks.pieces + tasks.number()].sum = sum;
  }
}

#define SOFTMAX(T)                                                               \
  KERNEL_FOR(3) softmax_##T(Softmax<T> s, TaskList tasks) { softmax(s, tasks); } \
  KERNEL softmax_gradient_##T(Softmax<T> s, TaskList tasks) { softmax_gradient(s, tasks); }
SOFTMAX(float32)
SOFTMAX(float64)
