// Package search is the engine behind package distance.
//
// A [Table] holds the weights of a matrix by column. A rare column is a posting
// list. The frequent columns lie dense in panels, each for one tile of rows. A
// [Collection] is a few tables that are searched one after another.
//
// A [Worker] chooses for each query and table one of these ways (plan.go):
//
//	scan.go      sums every row's score, a block of rows at a time
//	taat.go      term at a time: touches only the rows that the query meets
//	maxscore.go  MaxScore: skips blocks of rows by their greatest weights
//	allpairs.go  All-Pairs: probes the prefix index for rows above a threshold
//	rescore.go   scores a few given rows, one by one
//
// Where it pays, a search of a collection's own rows considers each pair once: by a join
// of the prefix index with itself (selfjoin.go), or by hints to later rows (inbox.go).
//
// Every way gives a pair the bits that the scan gives it, and those depend on the
// query and the table alone. So neither the choice, nor the threads, nor the other
// queries show in a result. What a way needs beyond the table is built once the
// time that it would have saved pays for it (ledger.go).
//
// A table that was opened from a file (file.go) is searched where it lies (stored.go).
package search
