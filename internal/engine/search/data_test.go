package search

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// A row is its values by column.
type row map[int]float64

const width = 3000

func newRandom(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// text returns rows whose columns follow Zipf's law, weighed by rarity. Every
// fourth is an earlier one with some column replaced.
func text(random *rand.Rand, count, longest int) []row {
	zipf := rand.NewZipf(random, 1.1, 4, width-1)
	add := func(r row) {
		column := int(zipf.Uint64())
		r[column] = math.Log(float64(3+column)) * (1 + random.Float64()/4)
	}
	rows := make([]row, count)
	for i := range rows {
		if rows[i] = (row{}); i%4 == 3 {
			rows[i] = maps.Clone(rows[random.IntN(i)])
			columns := slices.Sorted(maps.Keys(rows[i]))
			delete(rows[i], columns[random.IntN(len(columns))])
			add(rows[i])
			continue
		}
		for range 1 + longest/3 + random.IntN(longest-longest/3) {
			add(rows[i])
		}
	}
	return rows
}

var manyRows = text(newRandom(1), 60_000, 12)

// mapped returns rows with each value replaced.
func mapped(rows []row, f func(row int, value float64) float64) []row {
	out := make([]row, len(rows))
	for i, r := range rows {
		out[i] = row{}
		for _, column := range slices.Sorted(maps.Keys(r)) {
			out[i][column] = f(i, r[column])
		}
	}
	return out
}

// crowded returns rows that each have half of a few columns, in clusters.
func crowded(random *rand.Rand, count int) []row {
	const columns, clusters = 120, 6
	rows := make([]row, count)
	for i := range rows {
		rows[i] = row{columns + random.IntN(width-columns): 1}
		for column := range columns {
			if random.IntN(2) == 0 {
				rows[i][column] = random.Float64() * float64(1+(column*i*clusters/count)%5)
			}
		}
	}
	return rows
}

// kinds are the data on which every way must be exact.
var kinds = map[string]func(random *rand.Rand, count int) []row{
	"text":    func(random *rand.Rand, count int) []row { return text(random, count, 16) },
	"long":    func(random *rand.Rand, count int) []row { return text(random, count/4, 400) },
	"crowded": func(random *rand.Rand, count int) []row { return crowded(random, count*2/3) },
	"nested":  func(random *rand.Rand, count int) []row { return nested(random, count/4) },
	"ties": func(random *rand.Rand, count int) []row {
		return mapped(text(random, count, 5), func(int, float64) float64 { return float64(1 + random.IntN(7)/6) })
	},
	"signed": func(random *rand.Rand, count int) []row {
		return mapped(text(random, count, 12), func(_ int, v float64) float64 { return v * float64(random.IntN(5)/4*-2+1) })
	},
	"scales": func(random *rand.Rand, count int) []row {
		return mapped(text(random, count, 12), func(i int, v float64) float64 { return v * math.Pow(10, float64(i%7-3)) })
	},
	"near duplicates": func(random *rand.Rand, count int) []row {
		rows := slices.Repeat(text(random, 5, 40), count/10)
		return mapped(rows, func(i int, v float64) float64 { return v * (1 + random.Float64()*math.Pow(10, -float64(2+i%7))) })
	},
	"lopsided": func(random *rand.Rand, count int) []row {
		rows := text(random, count, 8)
		for i := range rows {
			switch {
			case i%9 == 0:
				rows[i] = row{}
			case i%9 == 1:
				rows[i] = rows[1+i%2]
			case i%50 == 2:
				rows[i][0] = 0
			case i%301 == 3: // Their squares overflow or vanish.
				rows[i] = mapped(rows[i:i+1], func(_ int, v float64) float64 { return v * math.Pow(1e25, float64(i%2*2-1)) })[0]
			}
		}
		for column := range width / 2 {
			rows[4][2*column] = random.Float64()
		}
		return rows
	},
}
