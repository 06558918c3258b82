package sparse

import (
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Member returns a view of the matrix at an index into the batch axes. With an
// index into only the first of them, it returns the batch that is left.
func (m *Compressed[T]) Member(index ...int) (*Compressed[T], error) {
	s, firstValue, err := m.raw.memberAt(index)
	if err != nil {
		return nil, err
	}
	return m.viewAs(s, firstValue), nil
}

func (s *structure) memberAt(index []int) (member structure, firstValue int, err error) {
	if !withinShape(index, s.batchShape()) {
		return member, 0, call.Plain("sparse.Compressed.Member", nil).Errorf(fault.Invalid,
			"index %v is out of range for a batch of shape %v", slices.Clone(index), s.batchShape())
	}
	member = *s
	member.shape, member.batchAxes = s.shape[len(index):], s.batchAxes-len(index)
	first := rowMajorOffset(0, index, s.shape) * member.members()
	if !s.sharesPattern() {
		member = member.withPatterns(s.patterns[first : first+member.members()]...)
	}
	return member, s.start(first) * s.entrySize(), nil
}

// NewBatch copies tensors of one layout, block size and shape into a batch with
// one more leading axis. If their patterns are all equal, the batch shares one.
func NewBatch[T tensor.Element](members []*Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.Plain("sparse.NewBatch", opts)
	if len(members) == 0 {
		return nil, c.Errorf(fault.Shape, "there are no members to take a shape from: Zeros makes a batch of none")
	}
	parts, buffers := make([]*erased, len(members)), make([]*backend.Buffer, len(members))
	for i, m := range members {
		parts[i], buffers[i] = m.erase(), m.raw.values.Buffer
	}
	if err := backend.HoldOnHost(c, buffers...); err != nil {
		return nil, err
	}
	defer backend.Release(buffers...)
	s, err := batchStructure(c, parts)
	if err != nil {
		return nil, err
	}
	return restoreType[T](parts[0].derive(c, s, func(out *erased) error {
		dst, size := hostWords(&out.values), out.entryWords()
		return s.acrossBatch(c, len(parts), func(c call.Call, i int) error {
			return csr.Copy(c, dst[s.start(i*parts[0].members())*size:], hostWords(&parts[i].values))
		})
	}))
}

func batchStructure(c call.Call, parts []*erased) (structure, error) {
	first, shared, indexType := parts[0], true, element.Int32
	for i, e := range parts {
		if !e.sameOutline(&first.structure) {
			return structure{}, c.Errorf(fault.Shape, "member %d is %s, but member 0 is %s",
				i, e.outline(), first.outline())
		}
		if !e.patterns[0].narrow() {
			indexType = element.Int64
		}
		shared = shared && e.sharesPattern() && e.patterns[0].Equal(first.patterns[0])
	}
	s, err := outlineStructure(c, first.layout, append([]int{len(parts)}, first.shape...),
		len(first.denseShape()), first.blockDims())
	if err != nil {
		return structure{}, err
	}
	if shared || s.members() == 0 {
		return s.withPatterns(first.patterns[0]).withIndexType(c, indexType)
	}
	patterns, err := call.Make[*Pattern](c, s.members())
	if err != nil {
		return structure{}, err
	}
	each := first.members()
	for i := range patterns {
		patterns[i] = parts[i/each].pattern(i % each)
	}
	return s.withPatterns(patterns...).withIndexType(c, indexType)
}
