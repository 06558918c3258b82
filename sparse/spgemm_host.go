package sparse

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/spgemm"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// multiplyLines runs an aligned product with indices of type I.
func multiplyLines[T tensor.Element, I Index](p *sparseProduct[T]) (*Compressed[T], error) {
	s := p.result
	products, err := analyzeProducts[I](p.c, p.opts, &s, &p.a.structure, &p.b.structure, p.target,
		p.dst != nil, element.Of[T]().Size())
	if err != nil {
		return nil, err
	}
	meter := p.c.Meter(s.members() * p.a.patterns[0].lines)
	fill := func(dst *Compressed[T], lo, hi int, withIndices bool) error {
		return eachOfMany(p.c, p.opts, hi-lo, func(c call.Call, _, i int) error {
			i += lo
			v := spgemm.Values[T]{Height: p.a.block[0], Inner: p.a.block[1], Width: p.b.block[1]}
			_, v.A = p.a.member(i % p.a.members())
			_, v.B = p.b.member(i % p.b.members())
			_, v.C = dst.member(i)
			if withIndices {
				return spgemm.Fill(c, products[i], v, meter)
			}
			return spgemm.Refill(c, products[i%len(products)], v, meter)
		})
	}
	if p.dst != nil {
		return p.dst, fill(p.dst, 0, s.members(), false)
	}
	return filledValues(p.c, p.device, s, func(dst *Compressed[T]) error {
		first := 0 // the members that come before this one write the patterns
		if p.target == nil {
			first = len(products)
		}
		if err := fill(dst, 0, first, true); err != nil {
			return err
		}
		if err := fill(dst, first, s.members(), false); err != nil {
			return err
		}
		restorePlaces(products, p.places)
		return nil
	})
}

// analyzeProducts does the symbolic phase, once if all patterns are shared and
// otherwise for each member, and gives result its patterns. Without a target,
// their indices are yet to be written.
func analyzeProducts[I Index](
	c call.Call, opts []lacuna.Option, result, a, b, target *structure, isResult bool, valueBytes int,
) ([]*spgemm.Product[I], error) {
	count := result.members()
	lines, width := result.layout.orient(result.dims())
	lines, width = lines/result.block[0], width/result.block[1]
	if count == 0 {
		pointers, err := call.Make[I](c, lines+1)
		*result = result.withPatterns(adoptPattern(width, pointers, nil))
		return nil, err
	}
	if a.sharesPattern() && b.sharesPattern() && (target == nil || target.sharesPattern()) {
		count = 1
	}
	products, patterns := make([]*spgemm.Product[I], count), make([]*Pattern, count)
	entryBytes := valueBytes * result.entrySize() * (result.members() / count)
	err := eachOfMany(c, opts, count, func(c call.Call, _, i int) error {
		var operands [3]spgemm.Pattern[I]
		var err error
		for j, s := range [...]*structure{a, b, target} {
			if s != nil && err == nil {
				operands[j], err = productPattern[I](c, s.pattern(i))
			}
		}
		if err != nil {
			return err
		}
		product, err := spgemm.New(c, operands[0], operands[1], b.pattern(i).width)
		switch {
		case err != nil:
		case isResult:
			product.C = operands[2]
		case target != nil:
			err = product.Within(c, operands[2])
		default:
			err = product.Count(c, entryBytes)
		}
		products[i], patterns[i] = product, adoptPattern(width, product.C.Pointers, product.C.Indices)
		return err
	})
	if err == nil {
		*result = result.withPatterns(patterns...)
	}
	return products, err
}

// productPattern returns the arrays of a pattern as I, which they are known to fit.
func productPattern[I Index](c call.Call, p *Pattern) (out spgemm.Pattern[I], err error) {
	switch {
	case p.indexType == element.Of[I]():
	case p.narrow():
		pointers, indices := arrays[int32](p)
		p, err = convertPattern[I](c, p.width, pointers, indices)
	default:
		pointers, indices := arrays[int64](p)
		p, err = convertPattern[I](c, p.width, pointers, indices)
	}
	if err == nil {
		out.Pointers, out.Indices = arrays[I](p)
	}
	return out, err
}

// restorePlaces undoes dropUnusedPlaces in patterns that nobody has seen yet.
func restorePlaces[I Index](products []*spgemm.Product[I], places []int64) {
	if places == nil {
		return
	}
	for _, product := range products {
		for e, index := range product.C.Indices {
			product.C.Indices[e] = I(places[index])
		}
	}
}
