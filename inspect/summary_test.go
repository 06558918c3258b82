package inspect_test

import (
	"context"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// matrix reads Matrix Market text of a field, with semicolons between its lines.
func matrix(t *testing.T, field, lines string) format.Tensor {
	t.Helper()
	text := "%%MatrixMarket matrix coordinate " + field + " general\n" + strings.ReplaceAll(lines, ";", "\n") + "\n"
	return sparsetest.Must(format.Decode(t.Context(), strings.NewReader(text), "test.mtx"))(t).Tensor
}

func summarize(t *testing.T, m format.Tensor) *inspect.Summary {
	t.Helper()
	return sparsetest.Must(inspect.Summarize(t.Context(), m))(t)
}

func TestSummaryAgreesWithCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for seed := range uint64(100) {
		rows, columns := 1+random.IntN(30), 1+random.IntN(1<<random.IntN(12))
		entries := random.IntN(min(rows*columns, 1<<random.IntN(9)) + 1)
		m := sparsetest.Must(sparse.Random[float64](rows, columns, entries, seed))(t)
		lengths, occupied := make([]int, rows), map[int]bool{}
		for index := range m.All() {
			lengths[index[0]]++
			occupied[index[1]] = true
		}
		slices.Sort(lengths)
		within := func(least, most int) int {
			start, _ := slices.BinarySearch(lengths, least)
			end, _ := slices.BinarySearch(lengths, most+1)
			return end - start
		}

		s := summarize(t, m)
		r, binned := s.RowLengths, 0
		for _, bin := range r.Histogram {
			if binned += bin.Rows; bin.Rows != within(bin.Min, bin.Max) {
				t.Errorf("seed %d: the bin %v of the lengths %v", seed, bin, lengths)
			}
		}
		got := []int{s.Entries, s.EmptyRows, s.EmptyColumns, r.Min, r.Median, r.Max, binned}
		want := []int{entries, within(0, 0), columns - len(occupied), lengths[0], lengths[(rows-1)/2], lengths[rows-1], rows}
		if !slices.Equal(got, want) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
		for _, form := range []format.Tensor{
			sparsetest.Must(m.ToLayout(t.Context(), sparse.CSC))(t), sparsetest.Must(m.ToIndexBits(64))(t),
			sparsetest.Must(m.ToDense(t.Context()))(t),
		} {
			if other := summarize(t, form); !reflect.DeepEqual(other, s) {
				t.Errorf("seed %d: a %T gives %+v, want %+v", seed, form, other, s)
			}
		}
	}
}

func TestSymmetry(t *testing.T) {
	for _, c := range [][3]string{
		{"real", "2 2 0", "symmetric"},
		{"real", "2 2 3;1 2 5;2 1 2;2 1 3", "symmetric"},
		{"real", "2 2 1;1 2 0", "symmetric"},
		{"real", "2 2 2;1 2 nan;2 1 nan", "symmetric"},
		{"real", "2 2 2;1 2 nan;2 1 1", "pattern"},
		{"real", "2 2 2;1 2 5;2 1 -5", "skew-symmetric"},
		{"real", "2 2 3;1 2 5;2 1 -5;2 2 1", "pattern"},
		{"real", "2 2 1;2 1 5", "none"},
		{"real", "2 3 0", "none"},
		{"complex", "2 2 2;1 2 1 2;2 1 1 2", "symmetric"},
		{"complex", "2 2 2;1 2 1 2;2 1 1 -2", "hermitian"},
		{"integer", "2 2 2;1 2 9007199254740993;2 1 9007199254740992", "pattern"},
	} {
		// So many rows are not compressed.
		for _, lines := range []string{c[1], regexp.MustCompile("^2 2").ReplaceAllString(c[1], "9000000000 9000000000")} {
			if got := summarize(t, matrix(t, c[0], lines)).Symmetry; got != c[2] {
				t.Errorf("%s: got %s, want %s", lines, got, c[2])
			}
		}
	}
}

func TestCSRIsSummarizedWithoutACopy(t *testing.T) {
	m := sparsetest.Must(sparse.Random[float64](500, 500, 50_000, 1))(t)
	if _, err := inspect.Summarize(t.Context(), m, lacuna.MemoryLimit(16<<10)); err != nil {
		t.Error(err)
	}
}

func TestValues(t *testing.T) {
	s := summarize(t, matrix(t, "real", "1 6 6;1 1 nan;1 2 inf;1 3 -inf;1 4 -0;1 5 -2;1 6 7"))
	if s.NaNs != 1 || s.Infs != 2 || s.StoredZeros != 1 || *s.Values != (inspect.Range{Min: -2, Max: 7}) {
		t.Errorf("got %+v with the values %v", s, s.Values)
	}
	if s := summarize(t, matrix(t, "complex", "1 1 1;1 1 3 -4")); *s.Values != (inspect.Range{Min: 5, Max: 5}) {
		t.Errorf("the moduli are %v, want 5", s.Values)
	}
	if s := summarize(t, matrix(t, "real", "1 1 1;1 1 nan")); s.Values != nil {
		t.Errorf("NaN has the range %v", s.Values)
	}
}

func TestAnyShapeIsInspected(t *testing.T) {
	dense := func(values []int32, shape ...int) format.Tensor {
		return sparsetest.Must(tensor.FromValues(shape, values))(t)
	}
	const vast = "900000000000000000 900000000000000000"
	for _, c := range []struct {
		m                                format.Tensor
		entries, emptyRows, emptyColumns int
	}{
		{dense([]int32{7}), 1, 0, 0},
		{dense([]int32{0, 7, 0}, 3), 1, 0, 2},
		{dense([]int32{1, 1, 0, 0}, 2, 1, 2), 2, 1, 0},
		{dense(nil, 0, 3), 0, 0, 3},
		{dense(nil, 3, 0), 0, 3, 0},
		{matrix(t, "real", vast+" 2;1 1 1;"+vast+" 1"), 2, 9e17 - 2, 9e17 - 2},
	} {
		if s := summarize(t, c.m); s.Entries != c.entries || s.EmptyRows != c.emptyRows || s.EmptyColumns != c.emptyColumns {
			t.Errorf("shape %v: got %+v", c.m.Shape(), s)
		}
		if text := sparsetest.Must(inspect.SpyText(t.Context(), c.m, 4, 8))(t); strings.Contains(text, "█") != (c.entries > 0) {
			t.Errorf("shape %v is drawn as\n%s", c.m.Shape(), text)
		}
		sparsetest.Must(inspect.SpyImage(t.Context(), c.m, 200))(t)
	}
}

func TestErrors(t *testing.T) {
	m := matrix(t, "real", "2 2 1;1 1 1")
	_, err := inspect.Summarize(t.Context(), nil)
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "inspect.Summarize", "nil")
	_, err = inspect.SpyText(t.Context(), m, 0, 5)
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "0 × 5")
	_, err = inspect.SpyImage(t.Context(), m, inspect.MaxSide+1)
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "8193")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = inspect.Summarize(ended, m)
	sparsetest.CheckError(t, err, context.Canceled)
}
