package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// onALine returns the points 1, 2, … n.
func onALine(n int) string {
	lines := []string{fmt.Sprint(n, 1, n)}
	for i := 1; i <= n; i++ {
		lines = append(lines, fmt.Sprint(i, 1, i))
	}
	return matrixMarket(lines...)
}

func TestKNNJoinsItsBlocks(t *testing.T) {
	const n = 700
	sh := newShell(t, files{"a.mtx": onALine(n)})
	for flags, want := range map[string]struct{ k, radius int }{"-k 3": {3, n}, "-k 3 -r 1": {3, 1}, "-r 30": {n, 30}} {
		var rows []string
		for query := range n {
			start := len(rows)
			for d := 1; d <= want.radius; d++ {
				for _, row := range []int{query - d, query + d} {
					if 0 <= row && row < n && len(rows)-start < want.k {
						rows = append(rows, fmt.Sprint(query, row, d))
					}
				}
			}
		}
		line := "knn a.mtx -m manhattan --threads 2 " + flags
		if sh.run(line).ok().stdout != hits(rows...) {
			t.Errorf("%s: the table differs", flags)
		}
		graph := sh.run(line+" --to mtx").shows(fmt.Sprintln(n, n, len(rows)), "\n1 2 1\n").stdout
		if !strings.HasSuffix(graph, fmt.Sprintln(n, n-1, 1)) {
			t.Errorf("%s: the graph ends with %q", flags, graph[len(graph)-20:])
		}
	}
}

func TestKNNWithoutRows(t *testing.T) {
	sh := newShell(t, files{"p.mtx": points, "none.mtx": matrixMarket("0 2 0")})
	for inputs, size := range map[string]string{"none.mtx": "0 0 0", "p.mtx none.mtx": "0 4 0", "none.mtx p.mtx": "4 0 0"} {
		sh.run("knn " + inputs).prints(hits())
		sh.run("knn --to mtx " + inputs).prints(matrixMarket(size))
	}
}

func TestStreamedTablesStayAligned(t *testing.T) {
	names := strings.Repeat("ab\n", 299) + "abababababab\n"
	sh := newShell(t, files{"a.mtx": onALine(300), "names.txt": names})
	sh.screen = plainScreen
	sh.run("knn a.mtx -m manhattan -k 1 --names names.txt --threads 1").
		shows("query         neighbor      distance\nab            ab            1\n", "\nabababababab  ab            1\n")
}

func TestMatchJoinsItsBlocks(t *testing.T) {
	const n = 300
	var list, want strings.Builder
	for row := range 2 * n {
		fmt.Fprintf(&list, "w%d\n", row%n)
		fmt.Fprintf(&want, "%d\tw%d\t%d\tw%[2]d\t1\n", row, row%n, (row+n)%(2*n))
	}
	sh := newShell(t, files{"a.txt": list.String() + "alone\n"})
	sh.run("match a.txt -k 5 -t 1 --threads 1").prints(matchHead + want.String()).notes("1 of 601 rows")
}

func TestLargeGraphIsRefusedEarly(t *testing.T) {
	const n, k = 3000, 100
	data, err := sparse.Identity[float32](n)
	if err != nil {
		t.Fatal(err)
	}
	index, err := distance.NewIndex(t.Context(), data, distance.Cosine)
	if err != nil {
		t.Fatal(err)
	}
	c := call.New(t.Context(), "knn", []lacuna.Option{lacuna.MemoryLimit(256 << 10)})
	for sure, most := range map[int]int{k: 0, 0: n / 2} {
		searched := 0
		_, err := gatherGraph(c, index, n, sure, func(visit func(int, [][]distance.Neighbor[float32]) error) error {
			return index.NearestSelfBlocks(t.Context(), k, visit, lacuna.Threads(1), lacuna.Progress(func(done, _ int64) { searched = int(done) }))
		})
		if !errors.Is(err, lacuna.ErrTooLarge) || searched > most {
			t.Errorf("sure of %d: %v after %d queries", sure, err, searched)
		}
	}
	newShell(t, files{"a.mtx": matrixMarket("1000000 1 1", "1 1 1")}).run("knn a.mtx -r inf -o graph.npz").fails(badData, "too large")
}
