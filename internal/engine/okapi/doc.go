// Package okapi is the engine behind text.Index: documents with ids, their terms' counts,
// and an exact top k by Okapi BM25 (Robertson and Zaragoza, "The Probabilistic Relevance
// Framework: BM25 and Beyond", 2009).
//
// A weight depends on the live documents, so none is stored. A [Segment] keeps counts and
// lengths, in memory just as in a file, and a [Collection] is a few segments and what was
// deleted from them.
//
// A segment numbers its documents from the shortest to the longest. So within a window
// of 2^16 numbers they are about equally long, and a count alone bounds a weight closely.
// Searches rule documents out by such bounds (maxscore.go, accumulate.go), and score the
// few that remain from the definition (exact.go).
package okapi
