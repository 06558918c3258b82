// Package link finds the rows that describe the same thing, though they are spelled
// differently: in two tables with [Tables], and within one with [Groups]. It needs no
// training, no blocking rules and no threshold.
//
// # Values
//
// Case, accents, lookalike characters, punctuation and spacing are set aside, so
// "AM-53BK" is "am53bk" and "(310) 246-1501" is "310/2461501". So are the zeros by
// which "02134" and "2134.0" differ. The similarity of two values is the cosine of their
// TF-IDF weighted 3-grams, or 1 - 2·edits/length if that is more. A value that slipped
// into another compared column still counts. A missing one counts neither for nor against.
//
// # Scores
//
// Each row's candidates are its ten nearest, found by an exact search of the n-grams of
// all its fields together. Beyond 10⁹ possible pairs, blocked or not, the search takes
// longer and rarer n-grams and stops sooner, so it can miss a partner that is much changed.
//
// A field's agreement is evidence by how rarely strangers agree in it, and its
// disagreement by how rarely matches disagree, which is learnt from the tables. A pair's
// score is the margin by which its evidence stands out from the next few candidates of its rows.
//
// # The threshold
//
// The best scores of rows without a partner heap up near 0. The more of them there are,
// the higher the threshold is set: from near 0.05 where every row has a partner to
// 0.65 where none has. A [Cut] reports it, with the scores' histogram and the pairs near it.
//
// The result does not depend on the number of threads.
package link
