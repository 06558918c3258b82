package sparse

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/spgemm"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A numericPhase writes the values of one member of out and, if asked, the indices of its pattern.
type numericPhase[I Index] func(
	c call.Call, product *spgemm.Product[I], out, a, b *erased, member int, withIndices bool, meter *call.Meter,
) error

// numericPhaseOf returns the one part of a product that depends on the element type.
func numericPhaseOf[I Index](t element.Type) numericPhase[I] {
	return element.Table[numericPhase[I]]{
		element.Float32: numericMember[float32, I], element.Float64: numericMember[float64, I],
		element.Int32: numericMember[int32, I], element.Int64: numericMember[int64, I],
		element.Complex64: numericMember[complex64, I], element.Complex128: numericMember[complex128, I],
	}[t]
}

func numericMember[T tensor.Element, I Index](
	c call.Call, product *spgemm.Product[I], out, a, b *erased, member int, withIndices bool, meter *call.Meter,
) error {
	values := func(e *erased) []T { return memory.As[T](e.memberWords(member % e.members())) }
	v := spgemm.Values[T]{
		A: values(a), B: values(b), C: values(out), Height: a.block[0], Inner: a.block[1], Width: b.block[1],
	}
	if withIndices {
		return spgemm.Fill(c, product, v, meter)
	}
	return spgemm.Refill(c, product, v, meter)
}

// multiplyLines runs an aligned product with indices of type I.
func multiplyLines[I Index](p *sparseProduct) (*erased, error) {
	numeric, batch := numericPhaseOf[I](p.a.values.Type), p.a.overBatch(p.result.batchShape())
	members, err := backend.Count(p.c, p.result.batchShape())
	if err != nil {
		return nil, err
	}
	products, s, err := analyzeProducts[I](p, &batch, members)
	if err != nil {
		return nil, err
	}
	out := p.target
	if p.overwrite == nil {
		if out, err = allocateErased(p.c, p.device, p.a.values.Type, s); err != nil {
			return nil, err
		}
	}
	meter := p.c.Meter(members * s.patterns[0].lines)
	fill := func(lo, hi int, withIndices bool) error {
		return batch.acrossBatch(p.c, hi-lo, func(c call.Call, i int) error {
			return numeric(c, products[(lo+i)%len(products)], out, p.a, p.b, lo+i, withIndices, meter)
		})
	}
	if p.overwrite != nil {
		return out, fill(0, members, false)
	}
	first := 0 // The members before this one write the patterns.
	if p.target == nil {
		first = len(products)
	}
	if err = fill(0, first, true); err == nil {
		err = fill(first, members, false)
	}
	if err != nil {
		out.values.Buffer.Free()
		return nil, err
	}
	if p.originalIndices != nil {
		for _, product := range products {
			product.Renumber(p.originalIndices)
		}
	}
	return out, nil
}

// analyzeProducts does the symbolic phase, once if all patterns are shared and
// otherwise for each member. It returns the result's structure too, whose
// indices are yet to be written unless there is a target.
func analyzeProducts[I Index](p *sparseProduct, batch *structure, members int) ([]*spgemm.Product[I], structure, error) {
	lines, width := p.result.grid()
	if members == 0 {
		nothing, err := patternOfNothing(p.c, element.Of[I](), lines, width)
		return nil, p.result.withPatterns(nothing), err
	}
	count := 1
	for _, e := range p.operands() {
		count = max(count, len(e.patterns))
	}
	entryBytes, err := backend.Count(p.c, []int{p.a.values.Type.Size(), p.result.entrySize(), members / count})
	if err != nil {
		return nil, structure{}, err
	}
	products, patterns := make([]*spgemm.Product[I], count), make([]*Pattern, count)
	err = batch.acrossBatch(p.c, count, func(c call.Call, i int) (err error) {
		if products[i], err = analyzeMember[I](c, p, i, entryBytes); err == nil {
			patterns[i] = adoptPattern(width, products[i].C.Pointers, products[i].C.Indices)
		}
		return err
	})
	if err != nil {
		return nil, structure{}, err
	}
	return products, p.result.withPatterns(patterns...), nil
}

func analyzeMember[I Index](c call.Call, p *sparseProduct, member, entryBytes int) (*spgemm.Product[I], error) {
	var patterns [3]spgemm.Pattern[I]
	for i, e := range p.operands() {
		pattern, err := e.pattern(member).asIndexType(c, element.Of[I]())
		if err != nil {
			return nil, err
		}
		patterns[i].Pointers, patterns[i].Indices = arrays[I](pattern)
	}
	product, err := spgemm.New(c, patterns[0], patterns[1], p.b.pattern(member).width)
	switch {
	case err != nil:
	case p.overwrite != nil:
		product.C = patterns[2]
	case p.target != nil:
		err = product.Within(c, patterns[2])
	default:
		err = product.Count(c, entryBytes)
	}
	return product, err
}
