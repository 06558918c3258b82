//go:build !(amd64 || arm64) || purego

package postings

func extremesVector([]byte) (least, most byte, done int) { return 255, 0, 0 }

func risingVector([]uint16) (done int, ok bool) { return 0, true }

func narrowVector([]uint64, int, Bitmap, Ranks, []byte, byte) (done int) { return 0 }

func intersectVector([]Match, []uint16, []uint16) (n, i, j int) { return 0, 0, 0 }

func selectVector([]uint16, []float32, []uint16, []byte, *Worth, float32) (n, done int) { return 0, 0 }

func keepVector([]uint16, []float32, float32) (n, done int) { return 0, 0 }
