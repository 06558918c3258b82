package format

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/bigann"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/hb"
	"github.com/lacuna-sparse/lacuna/format/internal/jsonl"
	"github.com/lacuna-sparse/lacuna/format/internal/mtx"
	"github.com/lacuna-sparse/lacuna/format/internal/npy"
	"github.com/lacuna-sparse/lacuna/format/internal/npz"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/format/internal/safetensors"
	"github.com/lacuna-sparse/lacuna/format/internal/smtx"
	"github.com/lacuna-sparse/lacuna/format/internal/svm"
	"github.com/lacuna-sparse/lacuna/format/internal/tenx"
	"github.com/lacuna-sparse/lacuna/format/internal/tns"
	"github.com/lacuna-sparse/lacuna/format/internal/triplet"
	cells "github.com/lacuna-sparse/lacuna/internal/io/table"
)

var (
	textFormats = []*codec.Format{
		mtx.Format, svm.Format, tns.Format, smtx.Format, hb.Format, tenx.Format, triplet.CSV, triplet.TSV, triplet.Edges,
		jsonl.Format,
	}
	binaryFormats = []*codec.Format{&npz.Format, &npy.Format, &bigann.Format, &safetensors.Format}

	// tensorFormats lists every format of tensors, in the order in which messages name them.
	tensorFormats = slices.Concat(textFormats, binaryFormats)

	csvTables, tsvTables = records.Delimited(triplet.CSV, cells.CSV), records.Delimited(triplet.TSV, cells.Saved)
	// tableFormats lists the formats that hold tables of text.
	tableFormats = []*records.Format{records.Lines, csvTables, tsvTables, jsonl.Records, records.Excel, records.Parquet}
)
