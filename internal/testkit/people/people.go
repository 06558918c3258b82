// Package people makes up tables of people, and copies of them with typing errors, for
// tests and benchmarks of record linkage. Names and places are skewed as real ones are,
// and one person in ten shares a home and a surname with another.
package people

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// Columns names the cells of a person.
var Columns = []string{"given", "surname", "street", "town", "postcode", "born", "phone"}

const given, surname, street, town, postcode, born, phone = 0, 1, 2, 3, 4, 5, 6

// A Generator makes the same people for the same seed.
type Generator struct {
	random *rand.Rand
	last   []string
}

// New returns a generator.
func New(seed uint64) *Generator { return &Generator{random: rand.New(rand.NewPCG(seed, 0))} }

// Person returns another person.
func (g *Generator) Person() []string {
	place := g.rank(5_000)
	person := []string{
		given:    word(g.rank(5_000), 1),
		surname:  word(g.rank(100_000), 2),
		street:   fmt.Sprintf("%d %s %s", 1+g.rank(300), word(g.rank(20_000), 3), []string{"Street", "Road", "Lane", "Avenue"}[g.rank(4)]),
		town:     word(place, 4),
		postcode: fmt.Sprint(10_000 + (place*7919+g.random.IntN(4))%90_000),
		born:     fmt.Sprintf("%d-%02d-%02d", 1930+g.random.IntN(80), 1+g.random.IntN(12), 1+g.random.IntN(28)),
		phone:    fmt.Sprintf("%d-%03d-%04d", 200+place%700, g.random.IntN(1000), g.random.IntN(10_000)),
	}
	if g.last != nil && g.random.IntN(10) == 0 {
		copy(person[surname:born], g.last[surname:born])
	}
	g.last = person
	return person
}

// rank draws a number below n by the Zipf-Mandelbrot law: i with the weight 1/(i+10).
func (g *Generator) rank(n int) int {
	return min(int(10*math.Pow(1+float64(n)/10, g.random.Float64()))-10, n-1)
}

var (
	onsets = strings.Fields("b c d f g h j k l m n p r s t v w br ch cl gr sh st th tr")
	vowels = strings.Fields("a e i o u a e i o ea ie ou y")
	codas  = strings.Split(",,,,l,n,r,s,m,ck,nd,rt", ",")
)

// word spells a number in syllables, differently for each kind of word.
func word(number int, kind uint64) string {
	random := rand.New(rand.NewPCG(uint64(number), kind))
	var spelled string
	for range 2 + random.IntN(3)/2 {
		spelled += onsets[random.IntN(len(onsets))] + vowels[random.IntN(len(vowels))] + codas[random.IntN(len(codas))]
	}
	return strings.ToUpper(spelled[:1]) + spelled[1:]
}

// Mistyped returns a copy of a person in which each cell has a typing error one time in
// four, is empty one time in twenty, and is somebody else's as often. One copy in twenty
// has its names swapped.
func (g *Generator) Mistyped(person []string) []string {
	person = slices.Clone(person)
	for i, value := range person {
		switch chance := g.random.IntN(20); {
		case chance < 5:
			person[i] = g.Typo(value)
		case chance == 5:
			person[i] = ""
		case chance == 6:
			stranger := Generator{random: g.random}
			person[i] = stranger.Person()[i]
		}
	}
	if g.random.IntN(20) == 0 {
		person[given], person[surname] = person[surname], person[given]
	}
	return person
}

// Typo drops, doubles or replaces one character of at least two in ASCII, or swaps two.
func (g *Generator) Typo(value string) string {
	at := g.random.IntN(len(value) - 1)
	before, char, after := value[:at], value[at:at+1], value[at+1:]
	switch g.random.IntN(4) {
	case 0:
		return before + after
	case 1:
		return before + char + char + after
	case 2:
		return before + after[:1] + char + after[1:]
	}
	if "0" <= char && char <= "9" {
		return before + string(rune('0'+g.random.IntN(10))) + after
	}
	return before + string(rune('a'+g.random.IntN(26))) + after
}

// Tables returns two tables of n people each, of whom some are in both: mistyped, and in
// other rows. It also returns those pairs of rows.
func (g *Generator) Tables(n, shared int) (left, right [][]string, pairs [][2]int) {
	left, right = make([][]string, n), make([][]string, n)
	for row, other := range g.random.Perm(n) {
		if left[row] = g.Person(); row < shared {
			right[other], pairs = g.Mistyped(left[row]), append(pairs, [2]int{row, other})
		} else {
			right[other] = g.Mistyped(g.Person())
		}
	}
	return left, right, pairs
}
