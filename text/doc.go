// Package text turns strings into weighted sparse rows, and finds similar strings.
//
// [Match], [MatchSelf] and [Groups] do the whole job for lists of strings, and
// [MatchBlocks] and [MatchSelfBlocks] for results that need not fit in memory. A
// [Vectorizer] makes the rows for a distance.Index. An [Index] searches documents by BM25,
// takes changes, and is kept in a file.
//
// # Terms
//
// A string is folded and then cut into terms: by default its character 3-grams,
// with one space added a side; see [Chars], [Words] and [Tokenizer]. Folding
// makes "Łódź", "LODZ" and " lodz " the same, and [KeepCase], [KeepAccents] and
// [KeepSpaces] each turn a part of it off. A letter and its accent are always the
// same whether they are stored as one character or two. Bytes that are not UTF-8
// stand for U+FFFD. A string with no terms is an empty row.
//
// For documents, [Language] stems the words and [StopWords] drops some. A new
// vocabulary does best with [FoldLookalikes] and [SplitUnspaced] too. They are
// options only because they change the columns, which programs store.
//
// # Weights
//
// Take n fitted strings, of which d have a term, and a string that has it c times.
//
//	TFIDF   c · (1 + ln((1+n) / (1+d))), and the row is scaled to length 1
//	Counts  c
//	BM25    ln(1 + (n-d+½) / (d+½)) · c·(k1+1) / (c + k1·(1 - b + b·length/mean))
//
// The length of a string is its number of terms, and mean is that of the fitted
// strings. The columns are the terms in the order of their bytes.
//
// A term that the vocabulary lacks has no column, but under TFIDF it still counts
// in the row's length, with d = 0. So "Paris Xqzv" is no perfect match for
// "Paris". Such rows are shorter than 1: search them with distance.Dot, since
// distance.Cosine would scale them up again. [DropUnknown] turns this off.
package text
