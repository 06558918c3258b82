package cluster

import (
	"io"

	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// writeTable formats the blocks on all cores, and writes them in order.
func writeTable(w io.Writer, blocks []Block) error {
	if _, err := io.WriteString(w, "query\tneighbor\tdistance\n"); err != nil {
		return err
	}
	return textio.Write(call.Plain("cluster.Write", nil), w, len(blocks), func(text []byte, i int) []byte {
		return blocks[i].appendText(text)
	})
}

func (b Block) appendText(text []byte) []byte {
	for i, list := range b.Lists {
		for _, n := range list {
			text = append(number.AppendIndex(text, b.First+i), '\t')
			text = append(number.AppendIndex(text, n.Row), '\t')
			if b.single {
				text = append(number.Append(text, float32(n.Distance)), '\n')
			} else {
				text = append(number.Append(text, n.Distance), '\n')
			}
		}
	}
	return text
}
