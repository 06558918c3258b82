package link

import "github.com/lacuna-sparse/lacuna/internal/run/call"

// findCrowds finds the things that occur so often that their records' candidates are all
// the thing again, and show no background. It returns each record's crowd, or -1.
//
// Such records and their close candidates are connected. So are those of a dense region,
// such as numbered parts or the commonest names. But there only neighbours are alike,
// and in a crowd any two records are.
func (l *linker) findCrowds() ([]int32, error) {
	const samples, near, alike = 32, 0.55, 0.5 // The last two are shares of full agreement.
	connected, err := newForest(l.c, l.len())
	if err != nil {
		return nil, err
	}
	for record := range int32(l.len()) {
		if list := l.pairsOf(record); len(list) >= neighbours && l.pairs[list[neighbours-2]].share() >= near {
			for _, at := range list {
				if p := &l.pairs[at]; p.share() >= near {
					connected.join(p.left, p.right)
				}
			}
		}
	}
	starts, members, err := bucket(l.c, l.len(), l.len(), func(record int) (int32, int32) { return connected.root(int32(record)), -1 })
	if err != nil {
		return nil, err
	}
	crowds := connected.parents
	return crowds, l.c.Ranges(l.len(), grain, func(worker, lo, hi int) {
		for root := lo; root < hi; root++ {
			region, crowd := members[starts[root]:starts[root+1]], int32(-1)
			if len(region) > 1 {
				sum, n := float32(0), uint64(len(region))
				for i := range uint64(samples) {
					a := mix(2*i+1) % n
					sum += l.weighAny(worker, region[a], region[(a+1+mix(2*i+2)%(n-1))%n]).share()
				}
				if sum >= alike*samples {
					crowd = int32(root)
				}
			}
			for _, record := range region {
				crowds[record] = crowd
			}
		}
	})
}

// A forest holds disjoint sets of records (Tarjan, 1975).
type forest struct{ parents []int32 }

func newForest(c call.Call, n int) (forest, error) {
	parents, err := call.Raw[int32](c, n)
	for i := range parents {
		parents[i] = int32(i)
	}
	return forest{parents}, err
}

// root returns the least record of a set.
func (f forest) root(record int32) int32 {
	for f.parents[record] != record {
		f.parents[record] = f.parents[f.parents[record]]
		record = f.parents[record]
	}
	return record
}

func (f forest) join(a, b int32) {
	a, b = f.root(a), f.root(b)
	f.parents[max(a, b)] = min(a, b)
}
