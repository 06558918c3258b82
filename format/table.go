package format

import "github.com/lacuna-sparse/lacuna/format/internal/codec"

// table lists every format, in the order in which messages name them.
var table = []*codec.Format{
	// Text

	// Binary
}
