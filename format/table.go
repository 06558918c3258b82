package format

import (
	"github.com/lacuna-sparse/lacuna/format/internal/bigann"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/npy"
	"github.com/lacuna-sparse/lacuna/format/internal/npz"
	"github.com/lacuna-sparse/lacuna/format/internal/safetensors"
)

// table lists every format, in the order in which messages name them.
var table = []*codec.Format{
	// Text

	// Binary
	&npz.Format, &npy.Format, &bigann.Format, &safetensors.Format,
}
