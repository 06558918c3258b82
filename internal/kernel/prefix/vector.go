//go:build (amd64 || arm64) && !purego

package prefix

func countBelowVector(positions, keys []int32) { countBelow(&positions[0], &keys[0], len(keys)) }

func transposeVector(m *[64]uint64) { transposeBits(&m[0]) }

func (q *Query) verifyVector(hits []Hit, sketches []Line, refs []Ref, least uint64) int {
	return verify(&hits[0].Product, &q.weights[0], &sketches[0].row, &refs[0], len(refs), least)
}
