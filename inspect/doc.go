// Package inspect tells what is in a tensor: [Summarize] in numbers, [SpyText]
// and [SpyImage] in pictures.
//
// Each takes a tensor on the CPU in any form and element type, as package format
// reads them. Repeated entries count once, with their sum, and the zeros of a
// dense tensor are not entries. Rows and columns are the first two axes; a vector
// is one row. Time and memory follow the entries: a vast shape with few costs little.
package inspect
