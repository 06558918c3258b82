package sparse

import "fmt"

// A Layout says which axis of a [Compressed] tensor is compressed, and whether
// its entries are blocks.
type Layout uint8

// The layouts.
const (
	CSR Layout = iota // compressed rows
	CSC               // compressed columns
	BSR               // compressed rows of blocks
	BSC               // compressed columns of blocks
)

// String returns the layout's name, such as "CSR".
func (l Layout) String() string {
	if l > BSC {
		return fmt.Sprintf("Layout(%d)", uint8(l))
	}
	return [...]string{"CSR", "CSC", "BSR", "BSC"}[l]
}

func (l Layout) byColumn() bool { return l == CSC || l == BSC }
func (l Layout) blocked() bool  { return l == BSR || l == BSC }

// transposed returns the layout that reads the same arrays as the transpose.
func (l Layout) transposed() Layout { return l ^ 1 }

// orient turns (rows, columns) into (compressed, plain), and back.
func (l Layout) orient(a, b int) (int, int) {
	if l.byColumn() {
		return b, a
	}
	return a, b
}
