package number

import "testing"

func TestWriting(t *testing.T) {
	for _, c := range [][2]string{
		{Grouped(0), "0"}, {Grouped(999), "999"}, {Grouped(1000), "1,000"}, {Grouped(123456789), "123,456,789"},
		{Counted(1, "row", "rows"), "1 row"}, {Counted(0, "row", "rows"), "0 rows"},
		{Shape(nil), "scalar"}, {Shape([]int{2700, 3}), "2,700 × 3"},
		{Percent(1), "100%"}, {Percent(0.0001234), "0.0123%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
