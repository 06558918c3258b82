// Package distance finds exact nearest neighbours and pairwise distances among
// the rows of sparse matrices.
//
// [Pairwise] gives every distance between the rows of two matrices. An [Index]
// gives each query's nearest rows, or those within a radius, without ever
// holding queries × rows. Both take matrices of float32 or float64 in any
// layout, with no batch or dense axes; layouts other than CSR are converted
// first. Time and memory follow the stored entries, never the width.
//
// # Skipping
//
// A search skips the rows that a bound rules out, rounding included, so it is
// quickest where the neighbours are near: give [Radius] rather than filter a
// result, and [Only] to search a few rows. Every metric has such a bound, except
// [Chebyshev] and the orders of [Minkowski] other than 1 and 2. The structures for it
// take about 25 more bytes an entry, and are left out where the memory limit does not
// allow them. The way that a search takes never shows in its result.
//
// # Large results
//
// A result that cannot fit in memory is refused as soon as that is known.
// [Index.NearestBlocks], [Index.NearestSelfBlocks] and [PairwiseBlocks] hand
// theirs over a block at a time.
//
// # Files
//
// [Index.Save] writes an index to one file, [OpenIndex] maps that, and [UpdateIndex]
// changes it while other writers wait.
//
// # Accuracy
//
// Where a result is in its type's normal range, its relative error is at most
// 1e-4 in float32 and 1e-10 in float64: also for nearly equal rows, very long
// rows and values whose squares would overflow. [Cosine], [Correlation] and [KL]
// may be off by a further 1e-5 or 1e-12, and [Hellinger] and [JensenShannon] by
// 1e-5 or 1e-7. The error of [Dot] is relative to the product of the norms.
//
// Equal rows are exactly 0 apart, [Dot] and [RussellRao] aside, and no result is
// NaN. A row with no direction (zero norm, variance or sum, as the metric needs)
// is 0 from another such row and 1 from any other: √ln 2 under [JensenShannon]
// and +Inf under [KL]. A stored zero counts as an absent entry.
//
// A search is exact within that error. It orders rows by the returned distance
// and then by number, and puts the largest [Dot] first.
//
// # Devices
//
// The same calls run on a GPU where their matrices are, in CSR or CSC, to the
// same accuracy; last digits may differ from the CPU's. Pairwise distances stay
// on the device, and the results of searches are host data. An index there takes
// no [Index.Add] or [Index.Delete], and is released by [Index.Free].
//
// # Errors
//
// NaN and Inf are errors, and so is a negative value under [BrayCurtis],
// [Hellinger], [JensenShannon] or [KL]; the message gives its row and column.
// Matrices must be equally wide, and have at least one column.
package distance
