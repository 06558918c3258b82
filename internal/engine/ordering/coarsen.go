package ordering

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
)

// A level is a graph without loops whose vertices and edges each stand for some of a finer one's.
type level struct {
	graph.Graph
	vertexWeights, edgeWeights []int32
	total                      int32   // of the vertices' weights
	coarser                    []int32 // each vertex's in the next level
	sides                      []side
}

// match pairs each vertex with the free neighbour to which it has the heaviest edge. It leaves the pairs
// in s.mates, and returns how many there are. A vertex may be its own mate.
func (s *separator) match(fine *level, shuffled bool) (pairs int32) {
	n := int32(fine.Len())
	s.mates, fine.coarser = filled(s.mates, int(n), none), resized(fine.coarser, int(n))
	mates, heaviest := s.mates, 2+3*(fine.total/(2*coarsestVertices))
	var visits []int
	if shuffled { // Otherwise the given order keeps memory accesses close.
		visits = s.random.Perm(int(n))
	}
	for v := range n {
		if shuffled {
			v = int32(visits[v])
		}
		if mates[v] != none {
			continue
		}
		mate, best, room := v, int32(0), heaviest-fine.vertexWeights[v]
		weights := fine.edgeWeights[fine.Starts[v]:]
		for i, u := range fine.Of(v) {
			if mates[u] == none && weights[i] > best && fine.vertexWeights[u] <= room {
				mate, best = u, weights[i]
			}
		}
		mates[v], mates[mate] = mate, v
	}
	for v, mate := range mates {
		if int(mate) >= v {
			fine.coarser[v], fine.coarser[mate] = pairs, pairs
			pairs++
		}
	}
	return pairs
}

// contract makes a vertex of each pair.
func (s *separator) contract(fine, coarse *level, pairs int32) {
	coarse.total = fine.total
	coarse.Starts, coarse.vertexWeights = resized(coarse.Starts, int(pairs)+1), resized(coarse.vertexWeights, int(pairs))
	targets, weights := resized(coarse.Targets, len(fine.Targets)), resized(coarse.edgeWeights, len(fine.Targets))
	s.edgeTo = filled(s.edgeTo, int(pairs), none)
	edgeTo, coarser, end := s.edgeTo, fine.coarser, int32(0)
	for v, mate := range s.mates {
		if int(mate) < v {
			continue
		}
		pair, start, weight := coarser[v], end, int32(0)
		for member := int32(v); ; member = mate {
			weight += fine.vertexWeights[member]
			neighbours := fine.Of(member)
			for i, edgeWeight := range fine.edgeWeights[fine.Starts[member]:][:len(neighbours)] {
				target := coarser[neighbours[i]]
				if edge := edgeTo[target]; edge >= start {
					weights[edge] += edgeWeight
				} else if target != pair {
					targets[end], weights[end], edgeTo[target] = target, edgeWeight, end
					end++
				}
			}
			if member == mate {
				break
			}
		}
		coarse.vertexWeights[pair], coarse.Starts[pair+1] = weight, end
	}
	coarse.Targets, coarse.edgeWeights = targets[:end], weights[:end]
}
