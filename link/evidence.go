package link

import (
	"cmp"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A model turns the similarities of a pair's fields into evidence that it is a match, in
// nats, after Fellegi and Sunter ("A Theory for Record Linkage", 1969). A field with the
// similarity x adds
//
//	x · -ln P(strangers agree) + ln P(a match is at most x alike)
//
// and a missing one adds nothing. The first probability is counted, and the second learnt.
type model struct {
	fields    int
	weights   []float32             // by field, with a mean of 1
	priors    []prior               // by field
	surprises []uint8               // by record and field, in units of 1/perNat
	usual     []float32             // by field: the mean surprise
	reliances []float32             // by field: the part of its worth that counts
	penalties [][levels + 1]float32 // by field, at the similarities 0, 1/levels and so on
	typical   float32               // the evidence of the median record for its own copy
}

const levels, perNat, leastWeight = 10, 8, 1e-6

// evidence is that of one pair, beside what it would be if all its fields or none agreed.
type evidence struct {
	actual, most, least float32
	// The part of the fields that plainly disagree, each by its penalty for that.
	conflict float32
}

// share is the part of the way from no agreement to full agreement that a pair has come.
func (e evidence) share() float32 {
	if e.most == e.least {
		return 0
	}
	return (e.actual - e.least) / (e.most - e.least)
}

func newModel(c call.Call, r *records, on []Field, priors []prior) (*model, error) {
	m := &model{
		fields: r.fields, priors: priors, usual: make([]float32, r.fields), reliances: make([]float32, r.fields),
		penalties: make([][levels + 1]float32, r.fields),
	}
	sum := 0.0
	for _, field := range on {
		sum += cmp.Or(field.Weight, 1) / float64(len(on))
	}
	for _, field := range on {
		m.weights = append(m.weights, float32(max(cmp.Or(field.Weight, 1)/sum, leastWeight)))
	}
	if err := m.countValues(c, r); err != nil {
		return nil, err
	}
	m.learn(nil)
	return m, nil
}

// countValues finds how surprising it is that a stranger has each value (Winkler,
// "Frequency-Based Matching in the Fellegi-Sunter Model of Record Linkage", 2000).
func (m *model) countValues(c call.Call, r *records) error {
	hash := func(field int, value string, s *spelling) uint64 {
		s.set(value)
		return mix(absorb(mix(uint64(field)), s.padded...))
	}
	values, err := newCensus(c, r.len(), r.len()*r.fields, func(hashes []uint64, record int32, s *spelling) []uint64 {
		for field, value := range r.values(record) {
			hashes = append(hashes, hash(field, value, s))
		}
		return hashes
	})
	if err != nil {
		return err
	}
	if m.surprises, err = call.Make[uint8](c, r.len()*r.fields); err != nil {
		return err
	}
	if err := c.Ranges(r.len(), grain, func(_, lo, hi int) {
		var s spelling
		for record := lo; record < hi; record++ {
			for field, value := range r.values(int32(record)) {
				// Two of its holders may be the pair. Where there is no third, length is the guide.
				const unseenPerLetter, mostUnseen = 0.4, 4
				others := max(float64(values.counts[values.slot(hash(field, value, &s))])-2, 0)
				unseen := math.Exp(-min(unseenPerLetter*float64(len(value)), mostUnseen))
				m.surprises[record*r.fields+field] = uint8(1 + perNat*math.Log(float64(r.len()+1)/(others+unseen)))
			}
		}
	}); err != nil {
		return err
	}
	for field := range r.fields {
		sum, count := 0, 0
		for i := field; i < len(m.surprises); i += r.fields {
			sum, count = sum+int(m.surprises[i]), count+int(min(m.surprises[i], 1))
		}
		m.usual[field] = float32(sum) / float32(max(count, 1)) / perNat
	}
	return nil
}

// worth is the evidence of full agreement in a field. It goes by the commoner of the two
// values, since a typing error makes a value rare, and half by the field as a whole, since
// the values of a thing that occurs often are common.
func (m *model) worth(field int, a, b int32) float32 {
	ofA, ofB := m.surprises[int(a)*m.fields+field], m.surprises[int(b)*m.fields+field]
	if ofA == 0 || ofB == 0 { // It has slipped, and may count in the other field as well.
		return m.weights[field] * m.reliances[field] * m.usual[field] / 2
	}
	return m.weights[field] * m.reliances[field] * (m.usual[field] + float32(min(ofA, ofB))/perNat) / 2
}

// ofCopy returns the evidence for two rows of one record.
func (m *model) ofCopy(record int32) (sum float32) {
	for field := range m.fields {
		if m.surprises[int(record)*m.fields+field] > 0 {
			sum += m.worth(field, record, record)
		}
	}
	return sum
}

func (m *model) weigh(a, b int32, fields []similarity) (e evidence) {
	for field, alike := range fields {
		if alike == missing {
			continue
		}
		worth, penalties := m.worth(field, a, b), &m.penalties[field]
		at := alike.share() * levels
		level := min(int(at), levels-1)
		above := at - float32(level)
		penalty := (1-above)*penalties[level] + above*penalties[level+1]
		e.actual += worth*alike.share() + m.weights[field]*penalty
		e.conflict += m.weights[field] * penalty * penalty / penalties[0]
		e.most += worth
		e.least += m.weights[field] * penalties[0]
	}
	if e.least < 0 {
		e.conflict /= e.least
	}
	return e
}

// levelOf keeps the top level for identical values.
func levelOf(alike similarity) int { return int(alike) * levels / int(identical) }

// learn sets the penalties and reliances from the number of matches at each level of each field,
// which is nil at first. A reliance is the square of how alike matches are, beside the field where they
// are most: as in least squares, a field has a say by its signal, and then gives only that much.
func (m *model) learn(matches [][levels + 1]int) {
	for field, p := range m.priors {
		var upTo [levels + 1]float64
		sum, moment := 0.0, 0.0
		for level, count := range p.imagined(matches == nil) {
			if matches != nil {
				count += float64(matches[field][level])
			}
			sum, moment = sum+count, moment+count*float64(level)
			upTo[level] = sum
		}
		for level := range upTo {
			m.penalties[field][level] = float32(math.Log(upTo[level] / sum))
		}
		m.reliances[field] = float32(moment * moment / (sum * sum))
	}
	most := slices.Max(m.reliances)
	for field := range m.reliances {
		m.reliances[field] /= most
	}
	var own []float32
	for record, records := 0, len(m.surprises)/m.fields; record < records; record += 1 + records/1000 {
		own = append(own, m.ofCopy(int32(record)))
	}
	slices.Sort(own)
	m.typical = own[len(own)/2]
}
