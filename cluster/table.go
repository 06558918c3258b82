package cluster

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// writeTable spells the blocks on all cores, and writes them in order.
func writeTable(w io.Writer, blocks []Block) error {
	if _, err := io.WriteString(w, "query\tneighbor\tdistance\n"); err != nil {
		return err
	}
	texts := make([][]byte, 2*runtime.GOMAXPROCS(0))
	for batch := range slices.Chunk(blocks, len(texts)) {
		var spelling sync.WaitGroup
		for i, b := range batch {
			spelling.Go(func() { texts[i] = b.appendText(texts[i][:0]) })
		}
		spelling.Wait()
		for _, text := range texts[:len(batch)] {
			if _, err := w.Write(text); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b Block) appendText(text []byte) []byte {
	bits := 64
	if b.single {
		bits = 32
	}
	var query []byte
	for i, list := range b.Lists {
		query = append(strconv.AppendInt(query[:0], int64(b.First+i), 10), '\t')
		for _, n := range list {
			text = append(strconv.AppendInt(append(text, query...), int64(n.Row), 10), '\t')
			text = append(appendDistance(text, n.Distance, bits), '\n')
		}
	}
	return text
}

// appendDistance spells a number as lacuna knn does: a whole one below 10^15 in
// full, and any other in its shortest digits.
func appendDistance(text []byte, d float64, bits int) []byte {
	size, leastPlain := math.Abs(d), 1e-4
	if bits == 32 {
		leastPlain = float64(float32(leastPlain))
	}
	switch {
	case math.IsInf(d, 1):
		return append(text, "inf"...)
	case math.IsInf(d, -1):
		return append(text, "-inf"...)
	case size < 1e15 && d == math.Trunc(d):
		return strconv.AppendFloat(text, d, 'f', -1, 64)
	case size < 1e15 && size >= leastPlain:
		return strconv.AppendFloat(text, d, 'f', -1, bits)
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(d, 'e', -1, bits), "e")
	power, _ := strconv.Atoi(exponent) // It drops a plus sign and a leading zero.
	return fmt.Appendf(text, "%se%d", digits, power)
}
