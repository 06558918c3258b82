package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/sparse"
)

// names returns made-up names of two or three words. Words and their syllables follow
// Zipf's law, and every tenth name is an earlier one with a typing error. A shorter
// list is the start of a longer one.
func names(count int) []string {
	const syllableCount, wordCount, letters = 3000, 400_000, "abcdefghijklmnopqrstuvwxyz"
	random := rand.New(rand.NewPCG(seed, seed))
	pick := func(choices string) string {
		all := strings.Split(choices, " ")
		return all[random.IntN(len(all))]
	}
	syllables := make([]string, syllableCount)
	for i := range syllables {
		syllables[i] = pick("b br c ch d dr f g gr h j k kl l m n p pr qu r s sch sh st t th tr v w x y z ") +
			pick("a a e e i i o o u ai au ea ei ia ie oo ou y") + pick("    b ck d f g k l ll m n ng nt p r rd s ss st t x z")
	}
	join := func(parts []string, draw *rand.Zipf, least, most int, between string) string {
		chosen := make([]string, least+random.IntN(most-least+1))
		for i := range chosen {
			chosen[i] = parts[draw.Uint64()]
		}
		return strings.Join(chosen, between)
	}
	words, drawSyllable := make([]string, wordCount), rand.NewZipf(random, zipfExponent, 20, syllableCount-1)
	for i := range words {
		words[i] = join(syllables, drawSyllable, 1, 3, "")
	}
	all, drawWord := make([]string, count), rand.NewZipf(random, zipfExponent, 50, wordCount-1)
	for i := range all {
		if all[i] = join(words, drawWord, 2, 3, " "); i%10 == 9 {
			mistyped := []byte(all[random.IntN(i)])
			mistyped[random.IntN(len(mistyped))] = letters[random.IntN(len(letters))]
			all[i] = string(mistyped)
		}
	}
	return all
}

// mesh returns a five-point stencil on a square grid, with random conductances.
func mesh(rows int) (*sparse.Compressed[float32], error) {
	random, side := rand.New(rand.NewPCG(seed, seed)), max(2, int(math.Sqrt(float64(rows))))
	return fromRows(rows, rows, func(i int) (columns []int, values []float32) {
		for _, j := range []int{i - side, i - 1, i, i + 1, i + side} {
			if value := -1 - random.Float32(); j == i {
				columns, values = append(columns, j), append(values, -4*value)
			} else if 0 <= j && j < rows {
				columns, values = append(columns, j), append(values, value)
			}
		}
		return columns, values
	})
}

// lopsided returns generated text in which all rows are equal, every other one is
// empty, all are within 1e-4 of each other, or the first has every one of 300,000 columns.
func lopsided(kind string, rows int) (*sparse.Compressed[float32], error) {
	const width, noise = 300_000, 1e-4
	ordinary, err := zipfText(rows)
	if err != nil {
		return nil, err
	}
	plain, err := plainOf(ordinary)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(seed, seed))
	return fromRows(rows, width, func(i int) (columns []int, values []float32) {
		switch {
		case kind == "empty" && i%2 == 0:
			return nil, nil
		case kind == "long" && i == 0:
			for j := range width {
				columns = append(columns, j)
			}
			return columns, slices.Repeat([]float32{1}, width)
		case kind == "equal" || kind == "near":
			i = 0
		}
		for j, value := range plain.row(i) {
			if kind == "near" {
				value *= 1 + noise*random.Float64()
			}
			columns, values = append(columns, j), append(values, float32(value))
		}
		return columns, values
	})
}

func fromRows(rows, width int, row func(i int) ([]int, []float32)) (*sparse.Compressed[float32], error) {
	pointers, columns, values := []int{0}, []int(nil), []float32(nil)
	for i := range rows {
		own, ownValues := row(i)
		columns, values = append(columns, own...), append(values, ownValues...)
		pointers = append(pointers, len(columns))
	}
	return sparse.NewCSR(rows, width, pointers, columns, values)
}
