package gpu

import (
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	warpLanes   = 32                // kWarp
	longestTask = 128               // kLongestTask
	taskClasses = longestTask/4 + 2 // that classify_rows gives
	taskWords   = 4                 // sizeof(Task) / 8
)

// A schedule balances the rows of a pattern. Its buffer has a Task for each long
// row, then one for each piece of those, then one for each other row.
type schedule struct {
	*backend.Buffer
	longRows, pieces, wholeRows int
}

// taskList is TaskList in operands.cuh.
type taskList struct {
	at                      backend.Address
	count, pieces, laneBits int
	firstBlock              int
}

// laneBits returns the log2 of the lanes, at most a warp, that take so many items at once.
func laneBits(items int) int { return bits.Len(uint(min(max(items, 1), warpLanes) - 1)) }

func (l taskList) blocks() int { return ceilDiv(l.count<<l.laneBits, blockThreads) }

// blockEntries returns the most entries that a block takes, but for the pieces of very long rows.
func (l taskList) blockEntries() int { return blockThreads >> l.laneBits * longestTask }

// tasks returns the work on p's rows, and its long rows, for 2^laneBits lanes each.
func (q *queue) tasks(p *backend.Pattern, laneBits int) (all, long taskList) {
	type key struct{}
	s := keep(q, p, key{}, func(q *queue) schedule { return q.schedule(p) })
	if !q.ok() {
		return all, long
	}
	long = taskList{s.Address(), s.longRows, s.pieces, laneBits, 0}
	return taskList{long.at + backend.Address(8*taskWords*s.longRows), s.pieces + s.wholeRows, s.pieces, laneBits, 0}, long
}

func (q *queue) schedule(p *backend.Pattern) schedule {
	rows, pointers := p.Lines, indicesIn(p.Pointers, p.IndexType)
	keys, sortedKeys, sortedRows := q.scratch(rows, 8), q.scratch(rows, 8), q.scratch(rows, 8)
	counts := q.scratch(2*rows+1, 8)
	q.launch(kernelFor("schedule", "classify_rows"), q.over(rows), keys, counts, pointers, rows)
	q.zero(element.Int64, counts+backend.Address(16*rows), 1)
	q.prefixSum(element.Int64, counts, 2*rows+1)
	q.sort(element.Int64, sortedKeys, sortedRows, keys, rows, taskClasses)

	s := schedule{pieces: q.readInt(counts, rows)}
	s.longRows = q.readInt(counts, 2*rows) - s.pieces
	s.wholeRows, s.Buffer = rows-s.longRows, q.buffer(element.Int64, (rows+s.pieces)*taskWords)
	q.launch(kernelFor("schedule", "list_tasks"), q.over(rows), s.Address(), sortedRows, counts, pointers, rows, s.longRows)
	return s
}

// readInt waits for an element of an array of i64.
func (q *queue) readInt(array backend.Address, i int) int {
	value := make([]int64, 1)
	q.download(memory.Bytes(value), array+backend.Address(8*i))
	return int(value[0])
}
