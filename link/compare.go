package link

import (
	"math"
	"math/bits"
	"slices"
	"unicode"
)

// A similarity says how alike two values are, from 0 to identical, or is missing.
type similarity uint16

const identical, missing similarity = 10_000, math.MaxUint16

func (s similarity) share() float32 { return float32(s) / float32(identical) }

// comparedGramLength is short, so that a typing error spoils little of a value.
const comparedGramLength = 3

// A profile is a record as it is compared.
type profile struct {
	record    int32
	spellings []spelling // by field
	masses    []float32  // by field: the weight of its n-grams, or 0 if it is missing
	grams     []gram     // by hash
}

type gram struct {
	hash   uint64
	fields uint64 // the set of those that have it
	weight float32
}

// A comparer compares records field by field. It serves one goroutine.
type comparer struct {
	*records
	grams *gramCensus
	a, b  profile

	hashes []uint64
	// The weight of the n-grams that a's field i shares with b's field j, at i*fields+j,
	// and that of each field's n-grams which are thereby found in the other record.
	shared, foundA, foundB []float32
	costs                  []int
}

func newComparer(r *records, grams *gramCensus) *comparer {
	blank := func() profile {
		return profile{record: -1, spellings: make([]spelling, r.fields), masses: make([]float32, r.fields)}
	}
	return &comparer{
		records: r, grams: grams, a: blank(), b: blank(),
		shared: make([]float32, r.fields*r.fields), foundA: make([]float32, r.fields), foundB: make([]float32, r.fields),
	}
}

// load makes p the profile of a record. An n-gram weighs the square of its rarity, as in a
// cosine, and more if it has a digit: numbers tell things apart where words describe them.
func (c *comparer) load(p *profile, record int32) {
	const numeric, numericWeight = mostFields, 3 // The low bits of a hash give way to its field and this flag.
	if p.record == record {
		return
	}
	p.record, p.grams, c.hashes = record, p.grams[:0], c.hashes[:0]
	clear(p.masses)
	for field, value := range c.values(record) {
		from, s := len(c.hashes), &p.spellings[field]
		s.set(value)
		c.hashes = s.appendGrams(c.hashes, comparedGramLength, 0)
		for i, hash := range c.hashes[from:] {
			hash = hash&^(2*numeric-1) | uint64(field)
			if end := i + comparedGramLength; end <= len(s.padded) && slices.ContainsFunc(s.padded[i:end], unicode.IsDigit) {
				hash |= numeric
			}
			c.hashes[from+i] = hash
		}
	}
	slices.Sort(c.hashes)
	for _, tagged := range slices.Compact(c.hashes) {
		hash, field := tagged&^(mostFields-1), tagged%mostFields
		if len(p.grams) == 0 || p.grams[len(p.grams)-1].hash != hash {
			weight := c.grams.rarity(c.grams.counts[c.grams.slot(hash)])
			if weight *= weight; hash&numeric != 0 {
				weight *= numericWeight
			}
			p.grams = append(p.grams, gram{hash: hash, weight: weight})
		}
		last := &p.grams[len(p.grams)-1]
		last.fields |= 1 << field
		p.masses[field] += last.weight
	}
}

// compare gives each field's similarity. That is the cosine of the values' TF-IDF weighted
// 3-grams, where those of a value that slipped into another field count as shared too; or
// what their edit distance makes it, if that is more.
func (c *comparer) compare(a, b int32, fields []similarity) {
	c.load(&c.a, a)
	c.load(&c.b, b)
	c.share()
	c.find()
	for field := range fields {
		massA, massB := c.a.masses[field], c.b.masses[field]
		var alike float64
		switch {
		case massA > 0 && massB > 0:
			alike = math.Sqrt(float64(min(c.foundA[field]/massA, 1) * min(c.foundB[field]/massB, 1)))
			alike = max(alike, c.typingSimilarity(c.a.spellings[field].letters(), c.b.spellings[field].letters()))
		case c.foundA[field]+c.foundB[field] > (massA+massB)/2: // The one value is in another field.
			alike = float64(min((c.foundA[field]+c.foundB[field])/(massA+massB), 1))
		default:
			fields[field] = missing
			continue
		}
		fields[field] = similarity(math.Round(alike * float64(identical)))
	}
}

// share sums the shared n-grams. One that is in its own field of both is not sought elsewhere.
func (c *comparer) share() {
	clear(c.shared)
	for a, b := c.a.grams, c.b.grams; len(a) > 0 && len(b) > 0; {
		switch {
		case a[0].hash < b[0].hash:
			a = a[1:]
		case a[0].hash > b[0].hash:
			b = b[1:]
		default:
			both := a[0].fields & b[0].fields
			for own := both; own != 0; own &= own - 1 {
				c.shared[bits.TrailingZeros64(own)*(c.fields+1)] += a[0].weight
			}
			for from := a[0].fields &^ both; from != 0; from &= from - 1 {
				for to := b[0].fields &^ both; to != 0; to &= to - 1 {
					c.shared[bits.TrailingZeros64(from)*c.fields+bits.TrailingZeros64(to)] += a[0].weight
				}
			}
			a, b = a[1:], b[1:]
		}
	}
}

// find credits the fields with what they share. Between different fields that must be half
// of one value, since a few n-grams meet by chance, and it counts a little less.
func (c *comparer) find() {
	const slipped = 0.9
	clear(c.foundA)
	clear(c.foundB)
	for i, massA := range c.a.masses {
		for j, massB := range c.b.masses {
			shared := c.shared[i*c.fields+j]
			if i != j {
				if 2*shared < min(massA, massB) {
					continue
				}
				shared *= slipped
			}
			c.foundA[i] += shared
			c.foundB[j] += shared
		}
	}
}

// typingSimilarity is kinder than n-grams are to values that a few keystrokes set apart.
// Other digits in a longer text name another thing, such as another model, so they get 0.
func (c *comparer) typingSimilarity(a, b []rune) float64 {
	const mostEdits, longestCode = 4, 12
	length := max(len(a), len(b))
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(a)+len(b) == 0 {
		return 1
	}
	if length > longestCode && (slices.ContainsFunc(a, unicode.IsDigit) || slices.ContainsFunc(b, unicode.IsDigit)) {
		return 0
	}
	if edits := c.editDistance(a, b, mostEdits); edits <= mostEdits {
		return max(0, 1-2*float64(edits)/float64(length))
	}
	return 0
}

// editDistance counts the insertions, deletions, replacements and swaps of neighbours that
// turn a into b (optimal string alignment). It returns more than limit if there are more, and
// looks only at the band in which there may be fewer (Ukkonen, 1985).
func (c *comparer) editDistance(a, b []rune, limit int) int {
	over, width := limit+1, len(b)+1
	if max(len(a)-len(b), len(b)-len(a)) > limit {
		return over
	}
	c.costs = slices.Grow(c.costs[:0], 3*width)[:3*width]
	older, old, now := c.costs[:width], c.costs[width:2*width], c.costs[2*width:]
	for j := range old {
		older[j], old[j], now[j] = over, j, over
	}
	for i := 1; i <= len(a); i++ {
		lo, hi := max(1, i-limit), min(len(b), i+limit)
		now[lo-1] = min(i, over)
		least := now[lo-1]
		for j := lo; j <= hi; j++ {
			cost := old[j-1]
			if a[i-1] != b[j-1] {
				if cost = 1 + min(cost, old[j], now[j-1]); i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					cost = min(cost, 1+older[j-2])
				}
			}
			now[j], least = cost, min(least, cost)
		}
		if least > limit {
			return over
		}
		older, old, now = old, now, older
	}
	return old[len(b)]
}
