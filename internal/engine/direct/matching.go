package direct

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	absent = math.MaxInt16 // the cost of a zero; that of any other entry is minus its exponent
	// A diagonal whose entries all lie within this cost of the best matching's is kept, and any symmetry with it.
	tolerableCost = 6
	unreached     = math.MaxInt64
)

// A scaling is a power of two for each row and column.
type scaling struct{ rowScales, columnScales []float64 }

// A matcher pairs rows with columns so that the product of their entries is about the greatest (Olschowka and Neumaier, 1996;
// Duff and Koster, 2001). No entry's cost is below the sum of the prices of its row and column, and a
// pair's is equal to it. So the prices scale the pairs to about 1, and the other entries to no more.
type matcher struct {
	graph.Graph
	costs           []int16
	rowPrices       []int
	columns         []matchedColumn
	columnOf        []int32
	touched, settle []int32
	queue           []queued
}

type matchedColumn struct {
	price, distance int
	row, via        int32 // its own, and the one from which a search has reached it
}

type queued struct {
	distance int
	column   int32
}

// match returns each row's column, and the scaling.
func match[S frontal.Scalar](c call.Call, a Matrix[S]) ([]int32, scaling, error) {
	n := a.Rows()
	if err := c.Afford(40*n+len(a.Values), 2); err != nil {
		return nil, scaling{}, err
	}
	m := &matcher{
		Graph: a.graph(), costs: memory.Raw[int16](len(a.Values)),
		rowPrices: memory.Raw[int](n), columns: memory.Zeroed[matchedColumn](n), columnOf: memory.Raw[int32](n),
	}
	least, most := int16(absent), int16(-absent)
	for k, x := range a.Values {
		cost := int16(1023 - int(math.Float64bits(frontal.Size(x))>>52))
		if m.costs[k] = absent; x != 0 {
			m.costs[k], least, most = cost, min(least, cost), max(most, cost)
		}
	}
	m.equilibrate()
	plain := m.scaling()
	m.pairGreedily()
	for row := range int32(n) {
		if m.columnOf[row] != none {
			continue
		}
		if !m.augment(row) {
			return nil, plain, &Failure{Line: int(row)}
		}
		if err := c.Err(); err != nil {
			return nil, plain, err
		}
	}
	m.preferDiagonal()
	// Along a chain the prices may grow without bound, where the entries do not.
	limit := min(64+2*(int(most)-int(least)), 1000)
	if slices.ContainsFunc(m.columns, func(column matchedColumn) bool { return max(column.price, -column.price) > limit }) {
		return m.columnOf, plain, nil
	}
	return m.columnOf, m.scaling(), nil
}

// equilibrate sets the prices that scale the largest entry of each row to 1, and then that of each column.
func (m *matcher) equilibrate() {
	for j := range m.columns {
		m.columns[j] = matchedColumn{price: absent, distance: unreached, row: none}
	}
	for row := range int32(m.Len()) {
		costs, least := m.costs[m.Starts[row]:m.Starts[row+1]], int16(absent)
		for _, cost := range costs {
			least = min(least, cost)
		}
		m.rowPrices[row], m.columnOf[row] = int(least), none
		for k, j := range m.Of(row) {
			if costs[k] != absent {
				m.columns[j].price = min(m.columns[j].price, int(costs[k])-int(least))
			}
		}
	}
}

func (m *matcher) scaling() scaling {
	s := scaling{memory.Raw[float64](m.Len()), memory.Raw[float64](m.Len())}
	power := func(price int) float64 {
		return math.Float64frombits(uint64(1023+min(max(price, -1022), 1023)) << 52)
	}
	for i, price := range m.rowPrices {
		s.rowScales[i], s.columnScales[i] = power(price), power(m.columns[i].price)
	}
	return s
}

// slack returns by how much the cost of entry k, in the given row, exceeds its prices.
func (m *matcher) slack(row, k int32) int {
	return int(m.costs[k]) - m.rowPrices[row] - m.columns[m.Targets[k]].price
}

// diagonalSlack is unreached for a zero.
func (m *matcher) diagonalSlack(row int32) int {
	k, found := slices.BinarySearch(m.Of(row), row)
	if k := m.Starts[row] + int32(k); found && m.costs[k] != absent {
		return m.slack(row, k)
	}
	return unreached
}

// pairGreedily takes entries without slack, those on the diagonal first.
func (m *matcher) pairGreedily() {
	for row := range int32(m.Len()) {
		if m.diagonalSlack(row) == 0 {
			m.columnOf[row], m.columns[row].row = row, row
		}
	}
	for row := range int32(m.Len()) {
		for k := m.Starts[row]; k < m.Starts[row+1] && m.columnOf[row] == none; k++ {
			if j := m.Targets[k]; m.columns[j].row == none && m.costs[k] != absent && m.slack(row, k) == 0 {
				m.columnOf[row], m.columns[j].row = j, row
			}
		}
	}
}

func (m *matcher) preferDiagonal() {
	for row := range int32(m.Len()) {
		if m.diagonalSlack(row) > tolerableCost {
			return
		}
	}
	for row := range m.columnOf {
		m.columnOf[row] = int32(row)
	}
}

// augment pairs a row by the path of least slack to a free column, which Dijkstra's search finds.
func (m *matcher) augment(start int32) bool {
	m.touched, m.settle, m.queue = m.touched[:0], m.settle[:0], m.queue[:0]
	columns, distance, shortest, end := m.columns, 0, unreached, int32(none)
	// The columns in settle are at their final distance. Those from next on are yet to be searched from.
	for row, next := start, 0; ; next++ {
		costs, base := m.costs[m.Starts[row]:], distance-m.rowPrices[row]
		for k, j := range m.Of(row) {
			column := &columns[j]
			through := base + int(costs[k]) - column.price
			if through >= min(shortest, column.distance) || costs[k] == absent {
				continue
			}
			if column.distance == unreached {
				m.touched = append(m.touched, j)
			}
			switch column.distance, column.via = through, row; {
			case column.row == none:
				shortest, end = through, j
			case through == distance:
				m.settle = append(m.settle, j)
			default:
				m.push(queued{through, j})
			}
		}
		for next == len(m.settle) && len(m.queue) > 0 && m.queue[0].distance < shortest {
			if nearest := m.pop(); nearest.distance == columns[nearest.column].distance {
				m.settle, distance = append(m.settle, nearest.column), nearest.distance
			}
		}
		if next == len(m.settle) || distance >= shortest {
			break
		}
		row = columns[m.settle[next]].row
	}
	if end == none {
		return false
	}
	m.rowPrices[start] += shortest
	for _, j := range m.settle {
		gain := shortest - columns[j].distance
		columns[j].price -= gain
		m.rowPrices[columns[j].row] += gain
	}
	for j := end; j != none; {
		row := columns[j].via
		columns[j].row, m.columnOf[row], j = row, j, m.columnOf[row]
	}
	for _, j := range m.touched {
		columns[j].distance = unreached
	}
	return true
}

func (m *matcher) push(item queued) {
	m.queue = append(m.queue, item)
	heap, i := m.queue, len(m.queue)-1
	for ; i > 0 && heap[(i-1)/2].distance > item.distance; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = item
}

func (m *matcher) pop() queued {
	heap, n, i := m.queue, len(m.queue)-1, 0
	nearest := heap[0]
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && heap[child+1].distance < heap[child].distance {
			child++
		}
		if heap[child].distance >= heap[n].distance {
			break
		}
		heap[i] = heap[child]
	}
	heap[i], m.queue = heap[n], heap[:n]
	return nearest
}
