// Package cluster finds exact nearest neighbours on Apache Beam, for matrices
// that are too much work for one machine.
//
// [Glob] names the shards of a matrix, [Nearest] and [NearestSelf] search them,
// and [Write] saves the result. Each pair of a data shard and a query shard is
// one task, the tasks of a data shard share a [distance.Index], and a combiner
// merges their lists. With a radius, some small data shards share one index and
// its tasks. The accuracy and the order of the lists are those of package distance.
//
// # Shards
//
// A shard is a file of whole rows, in a format that package format reads, on a
// Beam file system that the program has imported. Rows are numbered through the
// shards in the order of their paths. A shard may have no rows. A path in a bucket
// is the object's name as it stands, and not a URL: # and % are ordinary. CSV, TSV and tns
// are refused, since they do not record how many rows a file has.
//
// All shards of a search must have the same width, element type and column
// names. Those of float32 are computed in float32, and others in float64.
//
// # Faults
//
// Every shard is read once before any search starts. One that is damaged or does
// not fit the others fails the job then, by name. One that changes afterwards
// fails it too, so a task that is repeated gives the same result.
//
// A worker process runs one task at a time, on all its cores. So it holds the
// data of one index and one query shard, however many there are.
//
// # Counters
//
// In the namespace "lacuna", "pairs_total" counts the pairs of shards to search,
// "pairs_done" those that are searched, and "rows_searched" their query rows: a
// query counts once for each data shard.
package cluster
