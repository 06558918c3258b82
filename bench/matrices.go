package main

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/text"
)

const seed = 1

// Generated text. The vocabulary is the same for any number of rows.
const (
	vocabulary         = 50_000
	zipfExponent       = 1.05
	minWords, maxWords = 5, 22 // in a row, repeats included
)

var generatedName = regexp.MustCompile(`^(zipf|names|mesh|equal|empty|near|long|dense(\d\d?))-([1-9]\d{0,7})$`)

// load reads the named matrix, or generates it where no file has its name.
func load(ctx context.Context, data, name string) (*format.File, error) {
	path, match := filepath.Join(data, name+".npz"), generatedName.FindStringSubmatch(name)
	if _, err := os.Stat(path); match == nil || !errors.Is(err, fs.ErrNotExist) {
		return format.Read(ctx, path)
	}
	percent, _ := strconv.Atoi(match[2])
	rows, _ := strconv.Atoi(match[3])
	var m *sparse.Compressed[float32]
	var err error
	switch kind := match[1]; kind {
	case "zipf":
		m, err = zipfText(rows)
	case "names":
		_, m, err = text.Fit[float32](ctx, names(rows))
	case "mesh":
		m, err = mesh(rows)
	case "equal", "empty", "near", "long":
		m, err = lopsided(kind, rows)
	default:
		m, err = sparse.Random[float32](rows, rows, rows*rows*percent/100, seed)
	}
	return &format.File{Tensor: m}, err
}

// zipfText returns the TF-IDF, in rows of unit length, of documents whose words
// follow Zipf's law. A shorter collection is the start of a longer one.
func zipfText(rows int) (*sparse.Compressed[float32], error) {
	random := rand.New(rand.NewPCG(seed, seed))
	columnOf := random.Perm(vocabulary) // Frequent words are not neighbours in real text.
	zipf := rand.NewZipf(random, zipfExponent, 1, vocabulary-1)
	pointers, documents := make([]int, 1, rows+1), make([]int, vocabulary)
	var columns, words []int
	var values []float32
	for range rows {
		words = words[:0]
		for range minWords + random.IntN(maxWords-minWords+1) {
			words = append(words, columnOf[zipf.Uint64()])
		}
		slices.Sort(words)
		for i, word := range words {
			if i == 0 || word != words[i-1] {
				columns, values = append(columns, word), append(values, 0)
				documents[word]++
			}
			values[len(values)-1]++
		}
		pointers = append(pointers, len(columns))
	}
	for i := range rows {
		var length float64
		for e := pointers[i]; e < pointers[i+1]; e++ {
			values[e] *= float32(1 + math.Log(float64(1+rows)/float64(1+documents[columns[e]])))
			length = math.Hypot(length, float64(values[e]))
		}
		for e := pointers[i]; e < pointers[i+1]; e++ {
			values[e] /= float32(length)
		}
	}
	return sparse.NewCSR(rows, vocabulary, pointers, columns, values)
}
