//go:build (amd64 || arm64) && !purego

package postings

import "github.com/lacuna-sparse/lacuna/internal/kernel"

// Each of these does as much of its twin's work as whole vectors hold, and returns how far it came.

const vectorBytes, vectorDocs = 32, 16

func extremesVector(counts []byte) (least, most byte, done int) {
	if done = len(counts) &^ (vectorBytes - 1); done == 0 || !kernel.Vectorized() {
		return 255, 0, 0
	}
	low, high := extremes(&counts[0], done)
	return byte(low), byte(high), done
}

func risingVector(docs []uint16) (done int, ok bool) {
	if len(docs) <= vectorDocs || !kernel.Vectorized() {
		return 0, true
	}
	done = (len(docs) - 1) &^ (vectorDocs - 1)
	return done, falls(&docs[0], done) == 0
}

func narrowVector(mask []uint64, first int, b Bitmap, ranks Ranks, counts []byte, least byte) (done int) {
	for done = len(mask); done > 0 && int(ranks[first+done-1])+64 > len(counts); { // It reads 64 counts for a word.
		done--
	}
	if done == 0 || !kernel.Vectorized() {
		return 0
	}
	narrow(&mask[0], done, &b[8*first], &ranks[first], &counts[0], least)
	return done
}

func intersectVector(room []Match, a, b []uint16) (n, i, j int) {
	if min(len(a), len(b)) < vectorDocs || !kernel.Vectorized() {
		return 0, 0, 0
	}
	return intersect(&room[0].A, &a[0], &b[0], len(a)-vectorDocs, len(b)-vectorDocs)
}

const vectorSums = 8

// lanes has, for each set of eight lanes, a byte with the position of each.
var lanes = func() (all [256]uint64) {
	for set := range all {
		for lane := vectorSums - 1; lane >= 0; lane-- {
			if set>>lane&1 != 0 {
				all[set] = all[set]<<8 | uint64(lane)
			}
		}
	}
	return all
}()

func selectVector(docs []uint16, sums []float32, from []uint16, counts []byte, worth *Worth, need float32) (n, done int) {
	if done = len(from) &^ (vectorSums - 1); done == 0 || !kernel.Vectorized() {
		return 0, 0
	}
	return selectByCounts(&docs[0], &sums[0], done, need, &lanes[0], &from[0], &counts[0], &worth[0]), done
}

func keepVector(docs []uint16, sums []float32, need float32) (n, done int) {
	if done = len(docs) &^ (vectorSums - 1); done == 0 || !kernel.Vectorized() {
		return 0, 0
	}
	return keep(&docs[0], &sums[0], done, need, &lanes[0]), done
}
