package triplet

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Edges is a graph's edge list: triplets whose rows and columns are the same nodes.
var Edges = &codec.Format{
	Name: "edges", Extensions: []string{".edges", ".edgelist"},
	Read: func(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
		return read(c, src, table.Dialect{Usual: '\t', Edges: true}, s)
	},
}

// A graph is what an edge list says of itself, in its first comment.
type graph struct {
	base                  int
	undirected, bipartite bool
}

func (r *reader) startGraph(firstLine string) error {
	r.graph = &graph{undirected: r.s.Undirected}
	words := strings.Fields(strings.ToLower(firstLine))
	words = append(words, "", "")
	var says string
	switch {
	case strings.HasSuffix(words[0], "%matrixmarket"):
		return textio.Errorf("this is a Matrix Market file, not an edge list: read it as mtx, without %s", r.s.Option("Graph", nil))
	case words[0] == "%" && slices.Contains([]string{"sym", "asym", "bip"}, words[1]): // KONECT
		r.graph.base, r.graph.bipartite = 1, words[1] == "bip"
		if words[1] == "sym" {
			says = "undirected, so each edge counts in both directions"
		} else if r.graph.bipartite {
			says = "bipartite, so the second ends are numbered after the first, and each edge counts in both directions"
		}
	case words[0] == "#" && words[1] == "undirected": // SNAP
		says = "undirected, so each edge counts in both directions"
	}
	if says != "" {
		r.graph.undirected, r.notes = true, append(r.notes, "line 1 says that the graph is "+says)
	}
	if !r.graph.bipartite {
		r.axes[rowField] = &ids{what: "node", axes: []int{rowField, columnField}, named: r.s.IDsAsNames}
		r.axes[columnField] = r.axes[rowField]
	}
	return nil
}

// finishGraph makes the matrix square.
func (r *reader) finishGraph(shape []int) error {
	rows, columns := r.axes[rowField], r.axes[columnField]
	nodes := max(shape[rowField], shape[columnField])
	if r.graph.bipartite {
		if rows.named || columns.named || nodes > math.MaxInt32/2 {
			return fault.Errorf(fault.Unsupported, "a bipartite graph is read only where its nodes have numbers below 2^30")
		}
		for entry := range r.list.Len() {
			r.list.SetCoord(entry, columnField, shape[rowField]+r.list.Coord(entry, columnField))
		}
		nodes = shape[rowField] + shape[columnField]
	}
	if !rows.named {
		nodes = max(nodes, r.s.Columns) // The last nodes may have no edges.
	}
	if shape[rowField], shape[columnField] = nodes, nodes; r.graph.undirected {
		return r.list.MirrorUnpaired()
	}
	return nil
}

// weightAttribute finds the weight in a dictionary as Python or JSON prints it, and as NumPy 2 prints a scalar.
var weightAttribute = regexp.MustCompile(`[{,]\s*['"]weight['"]\s*:\s*(?:np\.\w+\()?([^,})\s]*)`)

// weightIn returns the weight among networkx's attributes of an edge.
func weightIn(attributes []byte) []byte {
	if match := weightAttribute.FindSubmatch(attributes); match != nil {
		return match[1]
	}
	return []byte{'1'}
}

// graphHint returns a note where a table that is read with two numberings looks like an edge list, or else "".
func (r *reader) graphHint(shape []int, delimiter byte) string {
	rows, columns := r.axes[rowField], r.axes[columnField]
	var isLikely bool
	switch {
	case !rows.named && !columns.named && shape[rowField] == shape[columnField]: // It reads alike.
	case rows.named && slices.Equal(rows.names.List, columns.names.List):
	case r.header != nil && namesEnds(table.Row{Cells: r.header}):
		isLikely = true
	case rows.named && columns.named:
		shared := 0
		for _, name := range rows.names.List {
			if columns.names.Has(name) {
				shared++
			}
		}
		isLikely = 2*shared >= min(len(rows.names.List), len(columns.names.List))
	default:
		isLikely = r.header == nil && (r.fields[valueField] == absent || delimiter == table.Blanks)
	}
	if !isLikely {
		return ""
	}
	return fmt.Sprintf("rows and columns are numbered apart; if this is the edge list of a graph, give %s", r.s.Option("Graph", nil))
}

var endName = regexp.MustCompile(`(?i)^(source|src|from|node)`)

func namesEnds(header table.Row) bool { return slices.ContainsFunc(header.Cells, endName.Match) }
