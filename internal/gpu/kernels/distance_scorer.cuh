// Turns one query's scores into ranks, and knows which of them rounding may have
// spoilt. The error bounds are those of metric.Scorer. A rank is a distance, negated under Dot.
#pragma once
#include "distance_rows.cuh"

// What the scorers of all queries know about the two matrices.
struct Pairing {
  Metric metric;
  double largest_norm;  // in the table
  bool negative;        // some value of either is
};

// Passes every row whose key is below the limit, or is NaN.
template <class T> struct Filter {
  T base, x, limit;

  DEVICE T key(T score, T norm) const { return fma(x, norm, base) - score; }
  DEVICE bool passes(T score, T norm) const { return !(key(score, norm) >= limit); }
};

template <class T> struct Scorer {
  using Limits = Precision<T>;

  Filter<T> to_refine;  // passes the pairs that need warp_exact; its key rises with the rank
  T norm;            // the query's
  T fixed, growing;  // The error of a key is at most fixed + growing*key.

  Scorer() = default;

  // depth is the most additions that a part of a score goes through.
  DEVICE Scorer(const Pairing& p, T query_norm, int depth) : to_refine{query_norm, 1, 0}, norm(query_norm), fixed(0), growing(0) {
    Metric m = p.metric;
    // Weights, norms and parts are found in double, with sums that carry no error of their length.
    double noise = (depth + 8) * Limits::unit + (24 + (m.kind == kMinkowski ? m.p : 0)) * Precision<double>::unit;
    bool usable = norm == norm;
    switch (m.kind) {
      case kEuclidean: case kSquaredEuclidean: case kManhattan: case kMinkowski: case kCanberra: case kBrayCurtis: {
        double order = m.kind == kMinkowski ? m.p : m.kind <= kSquaredEuclidean ? 2 : 1;
        // By the triangle inequality, a row's norm is at most 2^(order-1) (norm + key).
        growing = T(noise * (1 + (order > 2 ? power(2, order - 1) : fmax(order, 1.0))));
        fixed = growing * norm;
        refine_below(fmin((m.kind == kSquaredEuclidean ? 1 : order) * Limits::relative, 0.01), 0);
        usable &= growing < 0.01;
        break;
      }
      case kCosine: case kCorrelation: case kHellinger: case kJensenShannon: {
        bool rooted = m.kind >= kHellinger;
        to_refine = {1, norm, 0};
        fixed = T(noise * sqrt((1.0 + norm * norm) * (1 + p.largest_norm * p.largest_norm)));
        refine_below((rooted ? 2 : 1) * Limits::relative, rooted ? 0 : Limits::absolute);
        // Equal rows must be found, and nearly equal ones deserve their order.
        to_refine.limit = fmax(to_refine.limit, 16 * fixed);
        break;
      }
      case kRussellRao: to_refine = {T(m.width), 0, 0}; break;
      case kDot:
        to_refine = {0, 0, T(-kInfinity)};
        usable &= noise <= Limits::relative;
        break;
      // The key counts the query's columns that the row lacks.
      case kKL: to_refine = {norm, 0, T(0.5)}; break;
      // Values of opposite signs may differ by more than either peak.
      case kChebyshev: to_refine = {0, 0, T(p.negative ? -0.5 : -kPeak / 2)}; break;
      default: break;  // Counts are exact.
    }
    if (!usable) to_refine.base = T(kNaN);
  }

  // Sets the key from which on the error is at most absolute + relative*key.
  DEVICE void refine_below(double relative, double absolute) {
    double room = 0.95 * relative - growing;  // The rest is for the finishing steps.
    to_refine.limit = T(room > 0 ? fmax(0.0, fixed - 0.95 * absolute) / room + fixed : kInfinity);
  }

  DEVICE bool refines_all() const { return to_refine.base != to_refine.base; }

  // The rank of a pair that need not be refined.
  DEVICE T rank(Metric m, T score, T row_norm) const {
    T key = to_refine.key(score, row_norm);
    switch (m.kind) {
      case kCosine: case kCorrelation: return fmin(key, T(2));
      case kDot: return key;
      case kEuclidean: return sqrt(2 * key);
      case kHellinger: return sqrt(key);
      case kJensenShannon: return sqrt(T(kLn2) * key);
      case kMinkowski: return T(power(2.0 * key, 1 / m.p));
      case kBrayCurtis: case kDice: return key / (norm + row_norm);
      case kJaccard: return key / (norm + row_norm - score / 2);
      case kHamming: return 2 * key / T(m.width);
      case kRussellRao: return key / T(m.width);
      case kChebyshev: return fmax(norm, row_norm);
      case kKL: return T(kInfinity);
      default: return 2 * key;
    }
  }

  // Returns a filter that passes every row whose rank, by score or by warp_exact, may be
  // below the given one. It passes those at that rank too, or may unless ties are wanted.
  DEVICE Filter<T> filter(const Pairing& p, T rank, bool wants_ties) const {
    Metric m = p.metric;
    Filter<T> all = {to_refine.base, to_refine.x, T(kInfinity)};
    if (refines_all() || (rank == T(kInfinity) && wants_ties)) return all;
    double key = rank, margin = 16 * Limits::unit;
    switch (m.kind) {
      case kKL: return to_refine;
      case kChebyshev: {  // A row is at least as far as both peaks, unless one of them is met.
        if (rank < norm || (rank == norm && !wants_ties)) return {0, 0, T(-kPeak / 2)};
        T x = T(fmin(kPeak / 4 / p.largest_norm, 1e30));
        return {0, x, x * rank * T(1 + 0x1p-20) + 1};
      }
      case kBrayCurtis: case kJaccard: case kDice: {  // The score must be this share of the two norms.
        if (rank >= 1) return all;
        T share = T((1 - key) / (m.kind == kJaccard ? 1 - key / 2 : 1) - growing - margin);
        return {share * norm, share, 0};
      }
      case kCosine: case kCorrelation: case kDot: break;
      case kEuclidean: key *= key / 2; break;
      case kHellinger: key *= key; break;
      case kJensenShannon: key *= key / kLn2; break;
      case kMinkowski:
        key += fmin(key, Limits::smallest);  // A subnormal rank was rounded by more than the margin.
        key = power(key, m.p) / 2, margin = margin * fmax(1.0, m.p) + 1e-12;
        break;
      case kHamming: key *= 0.5 * m.width; break;
      case kRussellRao: key *= m.width; break;
      default: key /= 2;
    }
    key = fmax(key * (1 + margin), key * (1 - margin)) + Limits::least * margin;
    return {to_refine.base, to_refine.x, T((key + fixed) / (1.0 - growing))};
  }
};
