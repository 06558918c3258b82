package okapi

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sort"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/kernel/postings"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A list is the postings of one term in one segment. It is cut into windows as a Roaring
// bitmap is (Chambi, Lemire, Kaser and Godin, "Better bitmap performance with Roaring
// bitmaps", 2016), and searched where it lies.
type list struct {
	containers []container
	size       int
	overflows  []byte // the document and the count of each posting that has the count overflow
	// How many of the segment's first so many deleted documents it has: the second number above the first.
	deleted atomic.Uint64
}

// A container is the postings of one window, which has at least one.
type container struct {
	window int32
	most   byte     // of the counts
	docs   []uint16 // nil if there is a bitmap
	bitmap postings.Bitmap
	ranks  postings.Ranks
	counts []byte
}

const (
	overflow   = 255 // stands for any count from there on
	bitmapFlag = 1 << 15
	// From so many postings a bitmap is written. It takes up to twice an array's room, but
	// finds a document at once.
	leastBitmap = postings.Window / 32
)

var little = binary.LittleEndian

// A posting is a document above its count, so postings sort by document.
type posting = uint64

func windowOf(p posting) int { return int(p >> 48) }

// appendList encodes some postings, which are in order.
func appendList(dst []byte, all []posting) []byte {
	eachWindow := func(visit func(window int, own []posting)) {
		for rest := all; len(rest) > 0; {
			n := sort.Search(len(rest), func(i int) bool { return windowOf(rest[i]) > windowOf(rest[0]) })
			visit(windowOf(rest[0]), rest[:n])
			rest = rest[n:]
		}
	}
	start := len(dst)
	dst = append(dst, 0, 0)
	eachWindow(func(window int, own []posting) {
		if len(own) >= leastBitmap {
			window |= bitmapFlag
		}
		dst = little.AppendUint16(little.AppendUint16(dst, uint16(window)), uint16(len(own)-1))
	})
	little.PutUint16(dst[start:], uint16((len(dst)-start)/4))
	eachWindow(func(_ int, own []posting) { dst = appendDocs(dst, own) })
	var overflows []byte
	for _, p := range all {
		if dst = append(dst, byte(min(uint32(p), overflow))); uint32(p) >= overflow {
			overflows = little.AppendUint32(little.AppendUint32(overflows, uint32(p>>32)), uint32(p))
		}
	}
	return append(append(dst, make([]byte, len(all)%2)...), overflows...)
}

func appendDocs(dst []byte, own []posting) []byte {
	if len(own) < leastBitmap {
		for _, p := range own {
			dst = little.AppendUint16(dst, uint16(p>>32))
		}
		return dst
	}
	var bitmap [postings.BitmapBytes]byte
	for _, p := range own {
		bitmap[uint16(p>>32)>>3] |= 1 << (p >> 32 & 7)
	}
	return append(dst, bitmap[:]...)
}

// parse points the list at its encoding, which begins at an even address, in a segment of so many
// documents. It reports whether that is valid, and so fit for assembly.
func (l *list) parse(data []byte, docs int) bool {
	take := func(n int) (taken []byte) {
		if n <= len(data) {
			taken, data = data[:n:n], data[n:]
		}
		return taken
	}
	head := take(2)
	if head == nil {
		return false
	}
	directory := memory.As[uint16](take(4 * int(little.Uint16(head))))
	l.containers, l.size = resize(l.containers, len(directory)/2), 0
	for i := range l.containers {
		c, size := &l.containers[i], int(directory[2*i+1])+1
		*c = container{window: int32(directory[2*i] &^ bitmapFlag)}
		if directory[2*i]&bitmapFlag == 0 {
			c.docs = memory.As[uint16](take(2 * size))
		} else if bitmap := take(postings.BitmapBytes); bitmap != nil {
			c.bitmap, c.ranks = bitmap, make(postings.Ranks, postings.Words)
		}
		if l.size += size; !c.holds(size, docs) || i > 0 && c.window <= l.containers[i-1].window {
			return false
		}
	}
	overflows := 0
	for i := range l.containers {
		c, least := &l.containers[i], byte(0)
		c.counts = take(int(directory[2*i+1]) + 1)
		if least, c.most = postings.Extremes(c.counts); least == 0 || c.counts == nil {
			return false
		}
		if c.most == overflow {
			overflows += bytes.Count(c.counts, []byte{overflow})
		}
	}
	take(l.size % 2)
	l.overflows = data
	return l.size > 0 && len(data) == 8*overflows && l.overflowsFit()
}

// holds reports whether a container has so many different documents, in order and of the segment.
func (c *container) holds(size, docs int) bool {
	room := docs - c.first()
	if c.bitmap == nil {
		return len(c.docs) == size && postings.IsRising(c.docs) && int(c.docs[size-1]) < room
	}
	return postings.Rank(c.ranks, c.bitmap) == size && room > 0 && (room >= postings.Window || c.rank(uint16(room)) == size)
}

func (l *list) overflowsFit() bool {
	for at, last := 0, -1; at < len(l.overflows); at += 8 {
		doc := int(little.Uint32(l.overflows[at:]))
		if doc <= last || l.countOf(doc) != overflow || little.Uint32(l.overflows[at+4:]) < overflow {
			return false
		}
		last = doc
	}
	return true
}

// first returns the number of the window's first document.
func (c *container) first() int { return int(c.window) * postings.Window }

// rank returns how many documents of a bitmap come before one.
func (c *container) rank(doc uint16) int {
	return int(c.ranks[doc>>6]) + bits.OnesCount64(c.bitmap.Word(int(doc>>6))&(1<<(doc&63)-1))
}

// find returns which of some documents, in order, the container has. The room must be longer than they are.
func (c *container) find(room []postings.Match, docs []uint16) []postings.Match {
	if c.bitmap != nil {
		return postings.LookUp(room, docs, c.bitmap, c.ranks)
	}
	return postings.Intersect(room, docs, c.docs)
}

// documents returns the container's documents, in room if it must decode them.
func (c *container) documents(room *[]uint16) []uint16 {
	if c.bitmap == nil {
		return c.docs
	}
	docs, n := resize(*room, len(c.counts)), 0
	for i := range postings.Words {
		for word := c.bitmap.Word(i); word != 0; word &= word - 1 {
			docs[n], n = uint16(i<<6+bits.TrailingZeros64(word)), n+1
		}
	}
	*room = docs
	return docs
}

// countOf returns the byte that a document has for its count, or 0.
func (l *list) countOf(doc int) byte {
	i := sort.Search(len(l.containers), func(i int) bool { return l.containers[i].first()+postings.Window > doc })
	if i == len(l.containers) || l.containers[i].first() > doc {
		return 0
	}
	var room [2]postings.Match
	if found := l.containers[i].find(room[:], []uint16{uint16(doc)}); len(found) > 0 {
		return l.containers[i].counts[found[0].B]
	}
	return 0
}

// whole returns the count that a document's byte stands for.
func (l *list) whole(doc int, count byte) uint32 {
	if count < overflow {
		return uint32(count)
	}
	i := sort.Search(len(l.overflows)/8, func(i int) bool { return int(little.Uint32(l.overflows[8*i:])) >= doc })
	return little.Uint32(l.overflows[8*i+4:])
}
