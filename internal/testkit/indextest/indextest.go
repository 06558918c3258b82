// Package indextest crafts index files. It is written from the manual's description of
// the container, and so also holds that against the code.
package indextest

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

var little = binary.LittleEndian

// Split returns the sections and the manifest of a sound file.
func Split(file []byte) (sections, manifest []byte) {
	footer := file[len(file)-32:]
	start, end := little.Uint64(footer), little.Uint64(footer[8:])
	return slices.Clone(file[:start]), slices.Clone(file[start:end])
}

// Seal returns the file of any sections and manifest, with the right checksums.
func Seal(sections, manifest []byte) []byte {
	table, body := crc32.MakeTable(crc32.Castagnoli), slices.Concat(sections, manifest)
	var sums []byte
	for page := range slices.Chunk(body, 4096) {
		sums = little.AppendUint32(sums, crc32.Checksum(page, table))
	}
	footer := little.AppendUint64(little.AppendUint64(nil, uint64(len(sections))), uint64(len(body)))
	footer = little.AppendUint32(footer, crc32.Checksum(sums, table))
	return slices.Concat(body, sums, little.AppendUint32(footer, crc32.Checksum(footer, table)), []byte("\x89LACUNA\n"))
}

// Crafted returns files with the right checksums, in each of which one byte of a sound one is wrong.
func Crafted(file []byte) func(yield func(at int, crafted []byte) bool) {
	sections, manifest := Split(file)
	return func(yield func(int, []byte) bool) {
		for at, own := range slices.Concat(sections, manifest) {
			body := slices.Concat(sections, manifest)
			switch {
			case at < len(sections):
				body[at] ^= []byte{1, 0x80, 0xff}[at%3]
			case '0' <= own && own <= '9':
				body[at] = '0' + (own-'0'+1+byte(at%9))%10
			default:
				continue
			}
			if !yield(at, Seal(body[:len(sections)], body[len(sections):])) {
				return
			}
		}
	}
}

// Writer returns a function that puts data into a new file, in place of the last, and returns its path.
func Writer(t testing.TB) func(data []byte) string {
	path := filepath.Join(t.TempDir(), "crafted.lacuna")
	return func(data []byte) string {
		_ = os.Remove(path) // The first time there is none.
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
}

// HeapSince returns a function that tells by how many kB the live heap has grown since.
func HeapSince() func() float64 {
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // Pools are emptied by the second.
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1000
	}
	before := live()
	return func() float64 { return live() - before }
}
