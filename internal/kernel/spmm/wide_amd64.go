//go:build !purego

package spmm

func init() {
	single.wide, double.wide = &routines{size: 4, vector: 2 * vectorBytes}, &routines{size: 8, vector: 2 * vectorBytes}
	fill(single.wide.tiles[1:], tile32Widex1, tile32Widex2, tile32Widex3, tile32Widex4)
	fill(double.wide.tiles[1:], tile64Widex1, tile64Widex2, tile64Widex3, tile64Widex4)
	fill(single.wide.blocks[:], block32Widex1, block32Widex2, block32Widex3, block32Widex4)
	fill(double.wide.blocks[:], block64Widex1, block64Widex2, block64Widex3, block64Widex4)
}
