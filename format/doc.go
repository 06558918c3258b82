// Package format reads, describes and writes tensors in files.
//
// [ReadMatrix] gives a CSR matrix from a file of any format, and [WriteTensor]
// writes one. [Read] and [Write] also carry names and labels, in a [File], and
// keep the file's own form and element type. [Decode] and [Encode] do the same
// for streams. [ReadPair] reads a data file and a query file onto the same
// columns, and [WriteRows] writes a dense result that is larger than memory.
// [Describe] gives a shape without loading, and [ReadStrings] reads a list of
// names or one column of a table.
//
// [OpenTable] streams the records of a table of text, from plain lines, CSV, TSV,
// JSON Lines, Excel or Parquet, and [WriteTable] writes one.
//
// Options that do not concern a file's format are ignored, so one list serves
// files of any format. What a reader had to assume is in [File.Notes], and what
// a writer loses goes to [Warnings].
//
// # Formats
//
// A file's extension, in any case, names its format; [As] overrides it.
//
//	npz          SciPy's sparse arrays, and every sparse tensor of Lacuna's
//	npy          NumPy's dense arrays
//	csr          the sparse matrices of the big-ann benchmarks
//	safetensors  named dense tensors; read only
//	mtx          Matrix Market
//	svm          svmlight and LIBSVM
//	tns          FROSTT tensors
//	smtx         DLMC patterns; read only
//	hb           Harwell-Boeing and Rutherford-Boeing; read only
//	10x          a Cell Ranger folder; read only
//	csv, tsv     triplets of row, column and value, a dense matrix or a vector
//	edges        the edge list of a graph; read only
//	jsonl        a sparse vector on each line
//
// Files may be compressed with gzip, bzip2 or zstd, and are written with gzip or
// zstd where the name ends in .gz or .zst.
//
// # Guarantees
//
// A file that is broken, cut short or ambiguous gives an error that matches
// [lacuna.ErrMalformed], and that names the file, the line of a text file, the
// cause, and the option that settles it if one does. Memory is never allocated on
// a header's word alone. Written values read back exactly, and a write that
// fails or is cancelled leaves an old file as it was. Cancellation is seen between
// reads and writes, so it does not end one that a stream has blocked.
package format
