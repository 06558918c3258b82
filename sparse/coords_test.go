package sparse_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// mustRefuse checks an error's kind and a part of its text.
func mustRefuse(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q with %q", err, kind, text)
	}
}

func errorOnly[V any](_ V, err error) error { return err }

func indexRows(x *sparse.Coords) [][]int {
	rows := make([][]int, x.Len())
	for i := range rows {
		rows[i] = x.At(i)
	}
	return rows
}

func sameIndexRows(a, b [][]int) bool { return slices.EqualFunc(a, b, slices.Equal) }

func TestCoordsValidate(t *testing.T) {
	for _, c := range []struct {
		rank        int
		flat, shape []int
		kind        error
		text        string
	}{
		{1, []int{7}, []int{3}, lacuna.ErrInvalid, "index [7] of entry 0 is out of range for shape [3]"},
		{1, []int{-1}, []int{3}, lacuna.ErrInvalid, "index [-1] of entry 0 is out of range"},
		{1, []int{0, 1, 2}, []int{3}, nil, ""},
		{2, []int{0, 1 << 40, 1 << 40, 0}, []int{1 << 41, 1 << 41}, nil, ""},
		{2, nil, []int{0, 3}, nil, ""},
		{1, []int{0}, []int{3, 3}, lacuna.ErrShape, "rank 1 do not fit shape [3 3]"},
		{1, []int{0}, []int{-3}, lacuna.ErrShape, "negative"},
		{1, []int{0, 1, 2, 2}, []int{3}, lacuna.ErrInvalid, "4 indices are too many for shape [3]"},
		{2, []int{1, 1, 1, 0, 9, 9}, []int{3, 3}, lacuna.ErrInvalid,
			"[1 0] of entry 1 is out of order: it follows [1 1]"},
		{2, []int{1, 1, 1, 1}, []int{3, 3}, lacuna.ErrInvalid, "[1 1] of entry 1 is repeated"},
		{2, []int{0, 5, 4, 0, 0, 0}, []int{3, 3}, lacuna.ErrInvalid, "[0 5] of entry 0 is out of range"},
	} {
		err := sparsetest.Must(sparse.NewCoords(c.rank, c.flat))(t).Validate(c.shape)
		if c.kind != nil {
			mustRefuse(t, err, c.kind, c.text)
		} else if err != nil {
			t.Errorf("%v in %v: %v", c.flat, c.shape, err)
		}
	}
}

func TestCoordsRefuseBadInput(t *testing.T) {
	full := sparsetest.Must(sparse.NewCoords(1, []int32{0, 1}, sparse.MaxLen(2)))(t)
	if n, limited := full.MaxLen(); n != 2 || !limited || full.Validate([]int{2}) != nil {
		t.Errorf("a full list has the limit %d, %v, or is not valid", n, limited)
	}
	mustRefuse(t, full.Append(1<<40), lacuna.ErrInvalid, "3 indices are too many for a list of at most 2")
	mustRefuse(t, full.Resize(3), lacuna.ErrInvalid, "at most 2")
	mustRefuse(t, full.Resize(-1), lacuna.ErrInvalid, "-1 is negative")
	mustRefuse(t, full.Set(0, 1, 2), lacuna.ErrShape, "index [1 2] has rank 2, not 1")
	mustRefuse(t, sparse.SortCoords(t.Context(), full, []int{1, 2, 3}), lacuna.ErrShape, "3 values")
	if !sameIndexRows(indexRows(full), [][]int{{0}, {1}}) || full.IndexBits() != 32 {
		t.Errorf("failed calls left %v", indexRows(full))
	}
	mustRefuse(t, errorOnly(sparse.NewCoords(2, []int{1, 2, 3})), lacuna.ErrShape, "3 coordinates")
	mustRefuse(t, errorOnly(sparse.NewCoords(-1, []int{})), lacuna.ErrShape, "negative")
	mustRefuse(t, errorOnly(sparse.NewCoords(1, []int{1}, sparse.MaxLen(0))), lacuna.ErrInvalid, "at most 0")
	mustRefuse(t, errorOnly(sparse.CoordsFromRows(2, [][]int{{1, 2}, {3}})), lacuna.ErrShape, "[3] of entry 1")
	open := sparsetest.Must(sparse.NewCoords(3, []int{1, 2, 3}))(t)
	mustRefuse(t, open.Resize(math.MaxInt), lacuna.ErrTooLarge, "too large")
	mustRefuse(t, open.Resize(1<<45), lacuna.ErrTooLarge, "too large")
}

func TestCoordsFollowAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		rank, sizes := random.IntN(5), []int{63, 44, 0}[:1+random.IntN(3)]
		draw := func() []int {
			index := make([]int, rank)
			for axis := range index {
				index[axis] = int(random.Uint64()) >> sizes[random.IntN(len(sizes))]
			}
			return index
		}
		var model [][]int
		x := sparsetest.Must(sparse.NewCoords(rank, []int(nil)))(t)
		for range 20 {
			var err error
			switch n := random.IntN(70); random.IntN(4) {
			case 0:
				for range n {
					model = append(model, draw())
					err = errors.Join(err, x.Append(model[len(model)-1]...))
				}
			case 1:
				if n < len(model) {
					model[n] = draw()
					err = x.Set(n, model[n]...)
				}
			case 2:
				for model = model[:min(n, len(model))]; len(model) < n; {
					model = append(model, make([]int, rank))
				}
				err = x.Resize(n)
			default:
				carried := slices.Clone(model)
				slices.SortFunc(model, slices.Compare)
				if err = sparse.SortCoords(t.Context(), x, carried); !sameIndexRows(carried, model) {
					t.Fatalf("the values became %v, want %v", carried, model)
				}
			}
			if err != nil || !sameIndexRows(indexRows(x), model) {
				t.Fatalf("got %v, %v; want %v", indexRows(x), err, model)
			}
		}
	}
}

func TestCoordsCannotDamageACOO(t *testing.T) {
	rows := [][]int{{2, 1}, {0, 0}}
	for name, change := range map[string]func(*sparse.Coords) error{
		"set":    func(x *sparse.Coords) error { return x.Set(0, 99, 99) },
		"sort":   func(x *sparse.Coords) error { return x.Sort(t.Context()) },
		"refill": func(x *sparse.Coords) error { x.Reset(); return x.Append(99, 99) },
		"regrow": func(x *sparse.Coords) error { return errors.Join(x.Resize(0), x.Resize(2)) },
	} {
		given := sparsetest.Must(sparse.CoordsFromRows(2, rows))(t)
		m := sparsetest.Must(sparse.NewCOO([]int{3, 3}, given, []int32{1, 2}))(t)
		taken := m.Coords()
		if err := errors.Join(change(given), change(taken)); err != nil {
			t.Fatal(err)
		}
		if got := indexRows(m.Coords()); !sameIndexRows(got, rows) || sameIndexRows(indexRows(taken), rows) {
			t.Errorf("%s: the tensor has %v and the changed list %v", name, got, indexRows(taken))
		}
	}
}
