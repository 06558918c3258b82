package format

import (
	"github.com/lacuna-sparse/lacuna/format/internal/bigann"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/jsonl"
	"github.com/lacuna-sparse/lacuna/format/internal/mtx"
	"github.com/lacuna-sparse/lacuna/format/internal/npy"
	"github.com/lacuna-sparse/lacuna/format/internal/npz"
	"github.com/lacuna-sparse/lacuna/format/internal/safetensors"
	"github.com/lacuna-sparse/lacuna/format/internal/smtx"
	"github.com/lacuna-sparse/lacuna/format/internal/svm"
	"github.com/lacuna-sparse/lacuna/format/internal/tenx"
	"github.com/lacuna-sparse/lacuna/format/internal/tns"
	"github.com/lacuna-sparse/lacuna/format/internal/triplet"
)

// table lists every format, in the order in which messages name them.
var table = []*codec.Format{
	// Text
	mtx.Format, svm.Format, tns.Format, smtx.Format, tenx.Format, triplet.CSV, triplet.TSV, jsonl.Format,

	// Binary
	&npz.Format, &npy.Format, &bigann.Format, &safetensors.Format,
}
