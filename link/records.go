package link

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// records are the distinct rows of the tables, so that a repeat costs nothing and does
// not make its values look common. Those of the left table come first. A row with no
// value to compare is in no record.
type records struct {
	fields int
	texts  []string // the cleaned values, each ended by a separator
	blocks []int32
	left   int  // the number of the left table's records
	single bool // whether there is no right table

	starts, rows []int32 // record r stands for rows[starts[r]:starts[r+1]], which rise
}

const separator = '\n'

func (r *records) len() int                    { return len(r.texts) }
func (r *records) rowsOf(record int32) []int32 { return r.rows[r.starts[record]:r.starts[record+1]] }

// values yields a record's fields and their values, but for the missing ones.
func (r *records) values(record int32) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		rest := r.texts[record]
		for field := range r.fields {
			end := strings.IndexByte(rest, separator)
			if end > 0 && !yield(field, rest[:end]) {
				return
			}
			rest = rest[end+1:]
		}
	}
}

func newRecords(c call.Call, sources []source) (*records, error) {
	r := &records{fields: len(sources[0].compared), single: len(sources) == 1, starts: []int32{0}}
	blocks := map[string]int32{}
	for side, s := range sources {
		if len(s.Rows) > math.MaxInt32/2 {
			return nil, c.Errorf(fault.TooLarge, "%s is too large: it has %d rows", s.title(), len(s.Rows))
		}
		first := r.len()
		if err := r.add(c, s, blocks); err != nil {
			return nil, err
		}
		if r.len() == first {
			return nil, c.Errorf(fault.Invalid, "%s has no value in the columns that are compared", s.title())
		}
		if side == 0 {
			r.left = r.len()
		}
	}
	if len(sources[0].blocked) > 0 && !r.sharesBlock(len(blocks)) {
		var names []string
		for _, at := range sources[0].blocked {
			names = append(names, strconv.Quote(strings.TrimSpace(sources[0].Columns[at])))
		}
		return nil, c.Errorf(fault.Invalid, "the block leaves no candidates: no two rows that could be linked are equal in %s",
			strings.Join(names, " and "))
	}
	return r, nil
}

// add appends the records of a table. Blocks numbers the values of the blocked columns.
func (r *records) add(c call.Call, s source, blocks map[string]int32) error {
	texts, err := cleanRows(c, s)
	if err != nil {
		return err
	}
	const bytesPerRow = 96 // of the map and the arrays below
	if err := c.Afford(len(texts), bytesPerRow); err != nil {
		return err
	}
	first, known := r.len(), make(map[string]int32, len(texts))
	recordOf := make([]int32, len(texts))
	for row, text := range texts {
		record, seen := known[text]
		if !seen {
			record = -1
			length := binary.LittleEndian.Uint32([]byte(text[:4]))
			if block, values := text[4:4+length], text[4+length:]; len(values) > r.fields {
				if _, seen := blocks[block]; !seen {
					blocks[block] = int32(len(blocks))
				}
				record = int32(r.len() - first)
				r.texts, r.blocks = append(r.texts, values), append(r.blocks, blocks[block])
			}
			known[text] = record
		}
		recordOf[row] = record
	}
	starts, rows, err := bucket(c, r.len()-first, len(recordOf), func(row int) (int32, int32) { return recordOf[row], -1 })
	if err != nil {
		return err
	}
	for _, end := range starts[1:] {
		r.starts = append(r.starts, int32(len(r.rows))+end)
	}
	r.rows = append(r.rows, rows...)
	return nil
}

// sharesBlock reports whether any block has rows that could be linked.
func (r *records) sharesBlock(blocks int) bool {
	leftRows := make([]int, blocks)
	for record, block := range r.blocks[:r.left] {
		leftRows[block] += len(r.rowsOf(int32(record)))
	}
	if r.single {
		return slices.Max(leftRows) > 1
	}
	return slices.ContainsFunc(r.blocks[r.left:], func(block int32) bool { return leftRows[block] > 0 })
}

// bucket lists the items of each bucket, in order. An item is in up to two; -1 is none.
func bucket(c call.Call, buckets, items int, bucketsOf func(item int) (int32, int32)) (starts, members []int32, err error) {
	if starts, err = call.Make[int32](c, buckets+2); err != nil {
		return nil, nil, err
	}
	each := func(do func(bucket, item int32)) {
		for item := range items {
			a, b := bucketsOf(item)
			if a >= 0 {
				do(a, int32(item))
			}
			if b >= 0 {
				do(b, int32(item))
			}
		}
	}
	each(func(b, _ int32) { starts[b+2]++ })
	for b := range buckets {
		starts[b+2] += starts[b+1]
	}
	if members, err = call.Raw[int32](c, int(starts[buckets+1])); err != nil {
		return nil, nil, err
	}
	each(func(b, item int32) {
		members[starts[b+1]] = item
		starts[b+1]++
	})
	return starts[:buckets+1], members, nil
}
