package format_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
)

func TestReadPairGivesTheSameColumns(t *testing.T) {
	for _, c := range []struct {
		why, dataName, data, queryName, queries string
		wantData, wantQueries, note             string
	}{
		{
			"no 0 in either", "a.svm", "0 1:5 3:6\n", "b.svm", "0 2:7\n",
			"[1 3] [5 0 6]", "[1 3] [0 7 0]", "the width is taken to be 3, as in ",
		},
		{
			"a 0 in the data", "a.svm", "0 0:5\n", "b.svm", "0 2:7\n",
			"[1 3] [5 0 0]", "[1 3] [0 0 7]", "from 0, since a 0 appears in ",
		},
		{
			"a 0 in the queries", "a.svm", "0 1:5\n", "b.svm", "0 0:7\n",
			"[1 2] [0 5]", "[1 2] [7 0]", "from 0, since a 0 appears",
		},
		{
			"a recorded width", "a.mtx", mmClean, "b.svm", "0 1:7\n",
			cleanText, "[1 3] [7 0 0]", "from 1, since no 0 appears",
		},
		{
			"names in another order", "a.csv", "0,tea,1\n0,milk,2\n", "b.jsonl", `{"vector":{"rum":3,"tea":4}}`,
			`[1 3] [1 2 0] columns ["tea" "milk" "rum"]`, "[1 3] [4 0 3]", `1 of its 2 columns are not in the data: "rum"`,
		},
		{
			"numbers among the data's names", "a.csv", "0,x,1\n0,007,2\n0,7,3\n", "b.csv", "0,007,4\n",
			"[1 3] [1 2 3]", "[1 3] [0 4 0]", "",
		},
		{
			"numbers among the queries' names", "a.csv", "0,007,2\n0,7,3\n", "b.csv", "0,7,4\n0,x,5\n",
			`[1 3] [2 3 0] columns ["007" "7" "x"]`, "[1 3] [0 4 5]", "",
		},
	} {
		data, queries, err := format.ReadPair(t.Context(), putFile(t, c.dataName, c.data), putFile(t, c.queryName, c.queries))
		if err != nil {
			t.Fatalf("%s: %v", c.why, err)
		}
		gotData, gotQueries, notes := showText(t, data), showText(t, queries), strings.Join(queries.Notes, "\n")
		if !strings.HasPrefix(gotData, c.wantData) || !strings.HasPrefix(gotQueries, c.wantQueries) ||
			!strings.Contains(notes, c.note) {
			t.Errorf("%s: got %s and %s, with the notes %q", c.why, gotData, gotQueries, notes)
		}
	}
}

func TestAlignRefusesWhatItCannotMatch(t *testing.T) {
	data, queries := denseFile(t, []int{1, 2}, 1, 2), denseFile(t, []int{1, 1}, 3)
	wantFailure(t, format.Align(t.Context(), data, queries), lacuna.ErrShape, "2 columns", "has 1")
	data.ColumnNames, queries.ColumnNames = []string{"a", "a"}, []string{"a"}
	wantFailure(t, format.Align(t.Context(), data, queries), lacuna.ErrMalformed, `"a"`)
	if !slices.Equal(queries.Tensor.Shape(), []int{1, 1}) {
		t.Errorf("the queries changed to %v", queries.Tensor)
	}
}
