package format

import (
	"slices"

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

var (
	textFormats = []*codec.Format{
		mtx.Format, svm.Format, tns.Format, smtx.Format, tenx.Format, triplet.CSV, triplet.TSV, jsonl.Format,
	}
	binaryFormats = []*codec.Format{&npz.Format, &npy.Format, &bigann.Format, &safetensors.Format}

	// table lists every format, in the order in which messages name them.
	table = slices.Concat(textFormats, binaryFormats)
)
