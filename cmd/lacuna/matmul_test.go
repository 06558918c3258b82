package main

import "testing"

func TestMatmulOfHashedRowsWithTheirTranspose(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("2 1099511627776 3", "1 1 1", "1 1099511627776 2", "2 1099511627776 3")})
	sh.run("matmul a.mtx a.mtx - --to mtx --transpose-b").prints(matrixMarket("2 2 4", "1 1 5", "1 2 6", "2 1 6", "2 2 9"))
}

func TestMatmulMatchesTheNamesOfATranspose(t *testing.T) {
	sh := newShell(t, files{
		"a.csv": "row,col,value\nann,tea,2\nann,jam,3\n",
		"b.csv": "row,col,value\neast,jam,10\neast,ham,7\neast,tea,1\n",
	})
	sh.run("matmul a.csv b.csv - --to csv --transpose-b").prints("row,col,value\nann,east,32\n")
}
